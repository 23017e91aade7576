//! Files outlive the program that wrote them.

use std::cell::RefCell;
use std::rc::Rc;

use checkpoint::{Checkpointable, Error, Snapshot};

use crate::{file_of, load};

mod old {
    use super::*;

    #[derive(Checkpointable)]
    pub struct Config {
        pub port: u16,
        pub hosts: Vec<Rc<RefCell<Host>>>,
        pub mode: Mode,
    }

    #[derive(Checkpointable)]
    pub struct Host {
        pub name: String,
        pub next: Option<Box<Host>>,
    }

    #[derive(Checkpointable)]
    pub enum Mode {
        Off,
        On { level: u8 },
    }

    pub fn file(chain: usize) -> Vec<u8> {
        let host = |next, n: usize| {
            Some(Box::new(Host {
                name: n.to_string(),
                next,
            }))
        };
        let shared = Rc::new(RefCell::new(*(0..=chain).fold(None, host).unwrap()));
        let (port, mode) = (80, Mode::On { level: 3 });
        file_of(&Config {
            port,
            hosts: vec![shared; 2],
            mode,
        })
    }
}

#[test]
fn declared_changes_load() {
    #[derive(Checkpointable)]
    #[checkpoint(renamed_from = "Config")]
    struct Settings {
        mode: Mode,
        #[checkpoint(default = retries)]
        retries: Vec<Box<u8>>,
        hosts: Vec<Rc<RefCell<Host>>>,
        #[checkpoint(renamed_from = "port")]
        listen: u16,
        #[checkpoint(skip)]
        cache: u8,
    }
    #[derive(Checkpointable)]
    struct Host {
        next: Option<Box<Host>>,
        #[checkpoint(default)]
        large: [[u8; 32]; 32],
        name: String,
    }
    #[derive(Checkpointable, Debug, PartialEq)]
    enum Mode {
        #[checkpoint(added)]
        Auto,
        #[checkpoint(renamed_from = "On")]
        Fixed {
            level: u8,
        },
        Off,
    }
    fn retries() -> Vec<Box<u8>> {
        vec![Box::new(5)]
    }

    let new: Settings = load(&old::file(1000)).unwrap();
    assert_eq!((new.listen, new.retries, new.cache), (80, retries(), 0));
    assert_eq!(new.mode, Mode::Fixed { level: 3 });
    assert!(Rc::ptr_eq(&new.hosts[0], &new.hosts[1]));
    let first = new.hosts[0].borrow();
    let names = std::iter::successors(Some(&*first), |host| host.next.as_deref());
    assert!(
        names
            .map(|host| host.name.clone())
            .eq((0..=1000).rev().map(|n| n.to_string()))
    );
}

#[test]
fn elements_that_took_no_bytes_can_gain_a_field() {
    #[derive(Checkpointable)]
    struct Marker;
    #[derive(Checkpointable, Debug, PartialEq)]
    #[checkpoint(name = "Marker")]
    struct Counted(#[checkpoint(default)] u16);
    assert_eq!(
        load::<Vec<Counted>>(&file_of(&vec![Marker, Marker])).unwrap(),
        [Counted(0), Counted(0)]
    );
}

#[test]
fn other_changes_are_refused_by_name() {
    macro_rules! refused {
        ($path:literal, $change:literal, { $($fields:tt)* } $($items:item)*) => {{
            #[allow(unused_imports)]
            use old::*;
            type Hosts = Vec<Rc<RefCell<old::Host>>>;
            #[derive(Checkpointable)]
            struct Config { hosts: Hosts, $($fields)* }
            $($items)*
            match Snapshot::<Config>::read_from(&old::file(1)[..]) {
                Err(Error::Changed { path, change }) => {
                    assert!(path == $path && change.contains($change), "{path}: {change}");
                }
                other => panic!("{other:?}"),
            }
        }};
    }
    refused!("Config.port", "was `u16`, and is `i16`", { port: i16, mode: Mode });
    refused!("Config.port", "removed", { mode: Mode });
    refused!("Config.port", "`listen` is new", { listen: u16, mode: Mode });
    refused!("Config.extra", "default", { port: u16, mode: Mode, extra: u8 });
    refused!("Config.mode::Off", "removed", { port: u16, mode: Mode }
        #[derive(Checkpointable)] enum Mode { On { level: u8 } });
    refused!("Config.mode::Auto", "added", { port: u16, mode: Mode }
        #[derive(Checkpointable)] enum Mode { Off, On { level: u8 }, Auto });
    refused!("Config.mode::On.level", "`Option`", { port: u16, mode: Mode }
        #[derive(Checkpointable)] enum Mode { Off, On { level: Option<u8> } });
    assert!(matches!(
        load::<[u8; 3]>(&file_of(&[0u8; 2])),
        Err(Error::Changed { .. })
    ));
}

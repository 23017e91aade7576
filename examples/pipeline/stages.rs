//! Builds the stages, and makes one of them panic on request.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use checkpoint::Checkpointable;
use clap::ValueEnum;
use pipeline::functions::{Firewall, Function, MacSwap, Maglev, Nat, Router, Ttl, Verdict};
use pipeline::headers::Unhandled;
use pipeline::rules::{Acl, Routes};
use pipeline::{Chain, Error, Packet, Stage, State};

use crate::options::{Name, Options};

const DEFAULT_RULES: &str = "
    @0.0.0.0/0  0.0.0.0/0  0 : 65535  23 : 23    0x06/0xFF  deny
    @::/0       ::/0       0 : 65535  23 : 23    0x06/0xFF  deny
    @0.0.0.0/0  0.0.0.0/0  0 : 65535  0 : 65535  0x00/0x00  allow
    @::/0       ::/0       0 : 65535  0 : 65535  0x00/0x00  allow
";
const DEFAULT_ROUTES: &str = "0.0.0.0/0 0 \n ::/0 0";

/// While it is set, the next packet to reach the faulty stage makes it panic.
pub type Fuse = Arc<AtomicBool>;

pub fn build(options: &Options, fuse: &Fuse) -> Result<Vec<Stage>, Box<dyn std::error::Error>> {
    let rules = match &options.rules {
        Some(path) => Acl::load(path)?,
        None => DEFAULT_RULES.parse()?,
    };
    let routes = match &options.routes {
        Some(path) => Routes::load(path)?,
        None => DEFAULT_ROUTES.parse()?,
    };
    for (option, file, name) in [
        ("--rules", &options.rules, Name::Firewall),
        ("--routes", &options.routes, Name::Router),
    ] {
        if file.is_some() && !options.chain.contains(&name) {
            eprintln!("warning: nothing in --chain uses {option}");
        }
    }
    let faulty = options
        .chain
        .iter()
        .position(|&name| name == Name::Firewall)
        .unwrap_or(0);
    let mut stages = Vec::new();
    for (index, name) in options.chain.iter().enumerate() {
        let label = name.to_possible_value().unwrap_or_default();
        let site = Site {
            name: label.get_name(),
            fuse: (index == faulty && options.panic_every > 0).then_some(fuse),
        };
        stages.push(match name {
            Name::Macswap => site.stage(MacSwap, |_| ()),
            Name::Ttl => site.stage(Ttl, |_| ()),
            // It loses its rules on the way down. The checkpoint brings them back.
            Name::Firewall => site.stage(Firewall::new(rules.clone()), |firewall| {
                firewall.set_rules(Acl::default())
            }),
            Name::Router => site.stage(Router::new(routes.clone()), |_| ()),
            Name::Nat => site.stage(Nat::new(options.public), |_| ()),
            Name::Maglev => {
                let (ipv4, ipv6) = (
                    Ipv4Addr::new(192, 0, 2, 254),
                    Ipv6Addr::new(0x2001, 0xdb8, 0xb, 0, 0, 0, 0, 0xfe),
                );
                site.stage(Maglev::new(ipv4, ipv6, &options.backends), |_| ())
            }
            Name::Null => site.stage(Null, |_| ()),
        }?);
    }
    Ok(stages)
}

/// A place in the chain.
struct Site<'a> {
    name: &'a str,
    fuse: Option<&'a Fuse>,
}

impl Site<'_> {
    fn stage<F: Function>(self, function: F, damage: fn(&mut F)) -> Result<Stage, Error> {
        let Some(fuse) = self.fuse.cloned() else {
            return Stage::function(self.name, function);
        };
        Stage::with_state(self.name, &State::new(function), move |chain, function| {
            let (fuse, victim) = (Arc::clone(&fuse), function.clone());
            let bug = move |_: &Packet| {
                if fuse.load(Ordering::Relaxed) {
                    fuse.store(false, Ordering::Relaxed);
                    victim.with(damage);
                    panic!("injected by --panic-every");
                }
            };
            chain.map(bug).apply(function)
        })
    }
}

#[derive(Checkpointable)]
struct Null;

impl Function for Null {
    fn process(&mut self, _: &mut Packet) -> Result<Verdict, Unhandled> {
        Ok(Verdict::Pass)
    }
}

//! Stand-ins for the functions through which std meets the outside world.

use std::ffi::OsString;
use std::hash::RandomState;
use std::io::{self, IoSlice};
use std::mem::transmute;
use std::net::SocketAddr;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Output};
use std::{env, fmt};

use crate::__replace;
use crate::world::{self, PROCESS, STDERR, STDOUT, Sink, maybe, outcome, unknown};

fn print<const DESCRIPTOR: i32>(mut sink: Sink<DESCRIPTOR>, text: fmt::Arguments) {
    if fmt::write(&mut sink, text).is_err() | maybe() {
        panic!("failed printing");
    }
}

/// How many of so many bytes one `write` takes.
fn some_of(length: usize) -> usize {
    let count = unknown();
    if count < length { count } else { length }
}

macro_rules! streams {
    ($($descriptor:literal: $($stream:literal)*;)*) => {$($(
        __replace! {
            ["<", $stream, " as std::io::Write>::write"]
            fn(_stream: &mut (), bytes: &[u8]) -> io::Result<usize> {
                world::output($descriptor, bytes);
                outcome(some_of(bytes.len()))
            }
            ["<", $stream, " as std::io::Write>::write_vectored"]
            fn(_stream: &mut (), parts: &[IoSlice]) -> io::Result<usize> {
                let mut length = 0usize;
                for part in parts {
                    world::output($descriptor, part);
                    length = length.wrapping_add(part.len());
                }
                outcome(some_of(length))
            }
            ["<", $stream, " as std::io::Write>::write_all"]
            fn(_stream: &mut (), bytes: &[u8]) -> io::Result<()> {
                world::output($descriptor, bytes);
                outcome(())
            }
            ["<", $stream, " as std::io::Write>::write_fmt"]
            fn(_stream: &mut (), text: fmt::Arguments) -> io::Result<()> {
                if fmt::write(&mut Sink::<$descriptor>, text).is_err() {
                    panic!("a formatting trait implementation returned an error");
                }
                outcome(())
            }
            ["<", $stream, " as std::io::Write>::flush"]
            fn(_stream: &mut ()) -> io::Result<()> {
                outcome(())
            }
        }
    )*)*};
}

streams! {
    1: "std::io::stdio::Stdout" "&std::io::stdio::Stdout" "std::io::stdio::StdoutLock";
    2: "std::io::stdio::Stderr" "&std::io::stdio::Stderr" "std::io::stdio::StderrLock";
}

fn arguments() -> std::vec::IntoIter<OsString> {
    let mut arguments = Vec::new();
    while maybe() {
        arguments.push(OsString::from_vec(world::unknown_bytes()));
    }
    arguments.into_iter()
}

type Addresses = io::Result<std::vec::IntoIter<SocketAddr>>;

fn look_up(host: &str, port: Option<u16>) -> Addresses {
    world::transmit(host.as_bytes());
    let mut addresses = Vec::new();
    while maybe() {
        let port = port.unwrap_or(unknown() as u16);
        addresses.push(if maybe() {
            SocketAddr::from((unsafe { world::unknown_value::<[u8; 4]>() }, port))
        } else {
            SocketAddr::from((unsafe { world::unknown_value::<[u8; 16]>() }, port))
        });
    }
    outcome(addresses.into_iter())
}

fn status() -> ExitStatus {
    ExitStatus::from_raw(
        world::input()
            .pop()
            .map_or(0, |byte| i32::from(byte) ^ unknown() as i32),
    )
}

unsafe extern "C" {
    safe fn a_closure_that_runs_between_fork_and_exec();
}

__replace! {
    ["std::io::stdio::_print"]
    fn(text: fmt::Arguments) {
        print(STDOUT, text)
    }
    ["std::io::stdio::_eprint"]
    fn(text: fmt::Arguments) {
        print(STDERR, text)
    }
    ["std::io::stdio::attempt_print_to_stderr"]
    fn(text: fmt::Arguments) {
        let _ = fmt::write(&mut STDERR, text);
    }
    ["ifc::hook::report"]
    fn() {}

    ["std::env::args"]
    fn() -> env::Args {
        unsafe { transmute(arguments()) }
    }
    ["std::env::args_os"]
    fn() -> env::ArgsOs {
        unsafe { transmute(arguments()) }
    }

    ["<str as std::net::socket_addr::ToSocketAddrs>::to_socket_addrs"]
    fn(name: &str) -> Addresses {
        look_up(name, None)
    }
    ["<alloc::string::String as std::net::socket_addr::ToSocketAddrs>::to_socket_addrs"]
    fn(name: &String) -> Addresses {
        look_up(name, None)
    }
    ["<(&str, u16) as std::net::socket_addr::ToSocketAddrs>::to_socket_addrs"]
    fn(name: &(&str, u16)) -> Addresses {
        look_up(name.0, Some(name.1))
    }
    ["<(alloc::string::String, u16) as std::net::socket_addr::ToSocketAddrs>::to_socket_addrs"]
    fn(name: &(String, u16)) -> Addresses {
        look_up(&name.0, Some(name.1))
    }

    // The real one counts its calls, which would tie each map to all those made before it.
    ["<std::hash::random::RandomState>::new"]
    fn() -> RandomState {
        unsafe { transmute([unknown(), unknown()]) }
    }
    ["<std::hash::random::RandomState as core::default::Default>::default"]
    fn() -> RandomState {
        unsafe { transmute([unknown(), unknown()]) }
    }

    ["<std::process::Command>::spawn"]
    fn(command: &mut Command) -> io::Result<Child> {
        world::emit::<PROCESS, _>(command);
        outcome(unsafe { world::unknown_value() })
    }
    ["<std::process::Command>::status"]
    fn(command: &mut Command) -> io::Result<ExitStatus> {
        world::emit::<PROCESS, _>(command);
        outcome(status())
    }
    ["<std::process::Command>::output"]
    fn(command: &mut Command) -> io::Result<Output> {
        world::emit::<PROCESS, _>(command);
        outcome(Output { status: status(), stdout: world::input(), stderr: world::input() })
    }
    ["<std::process::Command as std::os::unix::process::CommandExt>::exec"]
    fn(command: &mut Command) -> io::Error {
        world::emit::<PROCESS, _>(command);
        io::Error::from_raw_os_error(unknown() as i32)
    }
    ["<std::sys::process::unix::common::Command>::pre_exec"]
    fn(_command: &mut (), _closure: Box<dyn FnMut()>) {
        a_closure_that_runs_between_fork_and_exec()
    }
}

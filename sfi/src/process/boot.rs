//! Turns a process into a child before its `main` runs, so that any executable can be one.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::fs::{self, File};
use std::os::fd::{AsFd, OwnedFd};
use std::{env, io, mem, process, ptr};

use rustix::process::{Resource, Rlimit, Signal};

use super::image::{Constructor, Image};
use super::protocol::{Entry, VARIABLE, VERSION};
use super::session::{self, Session};

/// Runs before the program's own constructors, which thus find a process that is already detached.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static BOOT: Constructor = boot;

/// The value of [`VARIABLE`] for a child of this process.
pub(super) fn summons(same_executable: bool) -> String {
    let copy = this_copy().filter(|_| same_executable).unwrap_or(0);
    format!("{VERSION} {} {copy}", process::id())
}

/// Tells apart the versions of this crate that one executable may hold.
fn this_copy() -> Option<usize> {
    Image::current().offset_of(ptr::from_ref(&BOOT).cast())
}

impl Entry {
    /// Describes the call `run(session, argument)` to another run of this executable.
    pub(super) fn new<A>(run: fn(Session, fn(&mut A)) -> !, argument: fn(&mut A)) -> Option<Self> {
        let image = Image::current();
        this_copy()?;
        Some(Self {
            run: image.offset_of(run as *const ())?,
            argument: image.offset_of(argument as *const ())?,
        })
    }
}

extern "C" fn boot(count: c_int, args: *const *const c_char, variables: *const *const c_char) {
    let Ok(summons) = env::var(VARIABLE) else {
        return;
    };
    let numbers: Vec<usize> = summons.split(' ').flat_map(str::parse).collect();
    let [VERSION, parent, copy] = numbers[..] else {
        quit("its parent uses another version of the protocol");
    };
    if copy != 0 && Some(copy) != this_copy() {
        return;
    }
    let socket = detach(parent).unwrap_or_else(|error| quit(error));

    // `main` never runs, but the statics of C++ libraries and `export!` need these.
    let constructors = Image::current().constructors().iter().flatten();
    for later in constructors
        .skip_while(|&&each| !ptr::fn_addr_eq(each, BOOT))
        .skip(1)
    {
        later(count, args, variables);
    }
    let Err(error) = session::start(socket, enter);
    quit(error);
}

fn enter(entry: Entry, session: Session) -> ! {
    let image = Image::current();
    // SAFETY: the parent, which this process trusts as it trusts its own executable, runs the same
    // file and made these offsets with `Entry::new`. All function pointers are passed alike, so the
    // type of the argument need not be known.
    let run: fn(Session, fn()) -> ! = unsafe { mem::transmute(image.address_of::<()>(entry.run)) };
    // SAFETY: as above. It is called only by `run`, which knows its type.
    let argument: fn() = unsafe { mem::transmute(image.address_of::<()>(entry.argument)) };
    run(session, argument)
}

/// Ties this process's life to its parent's, and drops what it inherited. Returns the socket.
fn detach(parent: usize) -> io::Result<OwnedFd> {
    // SAFETY: `getauxval` has no preconditions.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        return Err(io::Error::other(
            "it would have more privileges than its parent",
        ));
    }
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if std::os::unix::process::parent_id() as usize != parent {
        return Err(io::Error::other("its parent is gone"));
    }
    // SAFETY: `main` has not begun, so the program has started no thread to read the environment.
    unsafe { env::remove_var(VARIABLE) };
    // SAFETY: ignoring a signal has no preconditions. Rust does the same before `main`.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };

    let no_cores = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    rustix::process::setrlimit(Resource::Core, no_cores)?;
    // If the machine runs out of memory, the kernel should choose this process over its parent.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");

    for entry in fs::read_dir("/proc/self/fd")? {
        if let Ok(file @ 3..) = entry?.file_name().to_string_lossy().parse() {
            // SAFETY: a descriptor that survives `exec` and is open before `main` was inherited by
            // accident, and has no owner in this process.
            unsafe {
                if libc::fcntl(file, libc::F_GETFD) == 0 {
                    libc::close(file);
                }
            }
        }
    }
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(socket)
}

fn quit(reason: impl std::fmt::Display) -> ! {
    eprintln!("sfi: {VARIABLE} is set, but this process cannot serve a domain: {reason}");
    process::exit(70)
}

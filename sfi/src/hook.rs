//! The panic hook, which keeps contained panics quiet and notes where they happened.

use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::Write;
use std::panic::{self, PanicHookInfo};
use std::sync::{Mutex, Once, PoisonError};

use crate::context::Context;
use crate::fault::Location;

/// Panics nest when a destructor makes a call. Deeper than this, the oldest loses its location.
const KEPT: usize = 8;

thread_local! {
    static NOTES: RefCell<Notes> = const { RefCell::new(Notes { notes: Vec::new(), file: "" }) };
}

struct Notes {
    /// The panics of this thread that no domain has caught yet.
    notes: Vec<Note>,
    /// The file of the last one.
    file: &'static str,
}

struct Note {
    payload: TypeId,
    message: Cow<'static, str>,
    location: Location,
}

/// Puts this crate's panic hook in front of the current one.
///
/// The first [`Domain`](crate::Domain) does this. Call it again after you replace the hook with
/// [`std::panic::set_hook`]. Without it panics are still contained, but they reach your hook and
/// their errors have no location.
///
/// ```
/// std::panic::set_hook(Box::new(|info| eprintln!("fatal: {info}")));
/// sfi::chain_panic_hook();
///
/// let error = sfi::Domain::new().execute(|| panic!("quiet")).unwrap_err();
/// assert!(error.fault().unwrap().location.is_some());
/// ```
///
/// # Panics
///
/// If the thread is panicking, as `set_hook` does.
pub fn chain_panic_hook() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !Context::current().is_in_domain() {
            previous(info);
        } else if will_abort(info) {
            print_notes();
            previous(info);
        } else {
            note(info);
        }
    }));
}

pub(crate) fn install_once() {
    static INSTALLED: Once = Once::new();
    if !cfg!(loom) && !std::thread::panicking() {
        INSTALLED.call_once(chain_panic_hook);
    }
}

fn text(payload: &(dyn Any + Send)) -> &str {
    match payload.downcast_ref::<&str>() {
        Some(text) => text,
        None => payload.downcast_ref::<String>().map_or("", String::as_str),
    }
}

/// `PanicHookInfo::can_unwind` is unstable, but `Debug` shows it. That is too slow for every
/// panic, so a release build goes by the messages that std gives such panics.
fn will_abort(info: &PanicHookInfo<'_>) -> bool {
    const ABORTING: [&str; 7] = [
        "panic in a destructor during cleanup",
        "panic in a function that cannot unwind",
        "unsafe precondition(s) violated",
        "misaligned pointer dereference",
        "null pointer dereference",
        "trying to construct an enum from an invalid value",
        "attempted to ",
    ];
    let message = text(info.payload());
    (cfg!(debug_assertions) || ABORTING.iter().any(|start| message.starts_with(start)))
        && !format!("{info:?}").contains("can_unwind: true")
}

/// Does nothing once the thread's locals are gone.
fn with_notes<R>(work: impl FnOnce(&mut Notes) -> Option<R>) -> Option<R> {
    (NOTES.try_with(|notes| work(&mut *notes.try_borrow_mut().ok()?))).ok()?
}

/// The hook is only lent the file's name. A program has few files, so each name is kept for good.
fn intern(file: &str) -> &'static str {
    static FILES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
    let file = files
        .get(file)
        .copied()
        .unwrap_or_else(|| file.to_owned().leak());
    files.insert(file);
    file
}

fn note(info: &PanicHookInfo<'_>) {
    with_notes(|Notes { notes, file }| {
        let (location, payload) = (info.location()?, info.payload());
        if *file != location.file() {
            *file = intern(location.file());
        }
        if notes.len() == KEPT {
            notes.remove(0);
        }
        notes.push(Note {
            payload: payload.type_id(),
            message: match payload.downcast_ref::<&'static str>() {
                Some(text) => Cow::Borrowed(text),
                None => Cow::Owned(text(payload).to_owned()),
            },
            location: Location {
                file: Cow::Borrowed(file),
                line: location.line(),
                column: location.column(),
            },
        });
        Some(())
    });
}

/// Prints the silenced panics that led to an abort.
fn print_notes() {
    with_notes(|Notes { notes, .. }| {
        notes.drain(..).try_for_each(
            |Note {
                 message, location, ..
             }| {
                writeln!(
                    std::io::stderr(),
                    "\na domain panicked at {location}:\n{message}"
                )
                .ok()
            },
        )
    });
}

/// Where the panic with this payload began, if the hook saw it.
pub(crate) fn take_location(payload: &(dyn Any + Send)) -> Option<Location> {
    let (kind, message) = (payload.type_id(), text(payload));
    with_notes(|Notes { notes, .. }| {
        let is_it = |note: &Note| note.payload == kind && note.message == message;
        // Any later notes are of panics that the domain's own code caught.
        notes.truncate(notes.iter().rposition(is_it)? + 1);
        notes.pop().map(|note| note.location)
    })
}

//! In an ordinary build. Labels and assertions do nothing, unless a leak is being replayed.
//!
//! `cargo ifc prove` gives a leak's tape as `IFC_REPLAY=3,0,7@2`: what each `any()` gives, and
//! which assertion then fails.

use std::any::type_name;
use std::cell::RefCell;
use std::fmt::Arguments;
use std::panic::Location;

use super::any::Notation;

const VARIABLE: &str = "IFC_REPLAY";

struct Tape {
    inputs: std::vec::IntoIter<u128>,
    /// How many more assertions there are, up to the one that fails.
    assertions: Option<usize>,
}

thread_local! {
    static TAPE: RefCell<Option<Tape>> = const { RefCell::new(None) };
}

impl Tape {
    fn parse(text: &str) -> Option<Self> {
        let (inputs, assertions) = match text.split_once('@') {
            Some((inputs, count)) => (inputs, Some(count.parse().ok()?)),
            None => (text, None),
        };
        let inputs: Result<Vec<_>, _> = inputs.split_terminator(',').map(str::parse).collect();
        Some(Self {
            inputs: inputs.ok()?.into_iter(),
            assertions,
        })
    }
}

/// Runs a harness on the tape in the environment, if there is one.
pub fn replay(harness: fn()) {
    let Ok(text) = std::env::var(VARIABLE) else {
        return eprintln!("nothing to replay: `cargo ifc prove` gives {VARIABLE} for each leak");
    };
    let tape = Tape::parse(&text);
    assert!(
        tape.is_some(),
        "{VARIABLE} is `{text}`, where a tape such as `3,0,7@2` was expected"
    );
    TAPE.set(tape);
    harness();
    let unreached = TAPE.take().and_then(|tape| tape.assertions);
    assert!(
        unreached.is_none(),
        "the replay ended before the leak; has the code changed?"
    );
}

#[track_caller]
fn tell(event: Arguments<'_>) {
    if TAPE.with_borrow(Option::is_some) {
        eprintln!("{}: {event}", Location::caller());
    }
}

#[track_caller]
fn next_input() -> u128 {
    match TAPE.with_borrow_mut(|tape| tape.as_mut().map(|tape| tape.inputs.next())) {
        Some(Some(value)) => value,
        Some(None) => panic!("the replay has no value for this `ifc::any()`"),
        None => panic!("`ifc::any()` has values only under `cargo ifc prove`, or in a replay"),
    }
}

#[track_caller]
pub(super) fn variant(_bits: u32, names: &str) -> u128 {
    let value = next_input();
    tell(format_args!(
        "any() gives {}",
        names.split(' ').nth(value as usize).unwrap_or("no variant")
    ));
    value
}

#[track_caller]
pub(super) fn input(bits: u32, notation: Notation) -> u128 {
    let (value, unused) = (next_input(), 128 - bits);
    match (notation, char::from_u32(value as u32)) {
        (Notation::Signed, _) => tell(format_args!(
            "any() gives {}",
            (value << unused) as i128 >> unused
        )),
        (Notation::Bool, _) => tell(format_args!("any() gives {}", value == 1)),
        (Notation::Char, Some(character)) => tell(format_args!("any() gives {character:?}")),
        _ => tell(format_args!("any() gives {value}")),
    }
    value
}

#[track_caller]
pub(super) fn assume(condition: bool) {
    assert!(condition, "an `ifc::assume` does not hold");
}

#[track_caller]
pub(super) fn with_level<T>(_: &mut T, _size: usize, level: u8) {
    tell(format_args!("a {} gets level {level}", type_name::<T>()));
}

#[track_caller]
pub(super) fn with_label<T>(_: &mut T, _size: usize, label: &str) {
    tell(format_args!(
        "a {} gets the label `{label}`",
        type_name::<T>()
    ));
}

#[track_caller]
pub(super) fn flows_to_level<T>(_: &T, _size: usize, level: u8) {
    show::<T>(format_args!("level {level}"));
}

#[track_caller]
pub(super) fn flows_to_label<T>(_: &T, _size: usize, bound: &str) {
    show::<T>(format_args!("`{bound}`"));
}

#[track_caller]
fn show<T>(observer: Arguments<'_>) {
    let name = type_name::<T>().strip_prefix('&').unwrap_or_default();
    let remaining = TAPE.with_borrow_mut(|tape| {
        let remaining = tape.as_mut()?.assertions.as_mut()?;
        *remaining = remaining.saturating_sub(1);
        Some(*remaining)
    });
    assert!(
        remaining != Some(0),
        "leak: this {name} does not flow to {observer}"
    );
    tell(format_args!("a {name} is shown to {observer}"));
}

/// Puts a test beside a harness, for replaying its leaks.
#[doc(hidden)]
#[macro_export]
macro_rules! __proof {
    ($harness:ident, $replay:ident, $run:expr) => {
        #[test]
        #[ignore = "replays a leak that `cargo ifc prove` has found"]
        fn $replay() {
            $crate::__replay($run);
        }
    };
}

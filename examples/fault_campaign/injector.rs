//! Points in the services' code, one of which panics when a countdown ends.

use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Point {
    Entry,
    ReadOnly,
    InsideUpdate,
    BetweenUpdates,
    AfterCall,
    AfterDefer,
    Destructor,
    AfterIo,
    Exit,
}

impl Point {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Entry => "before any change",
            Self::ReadOnly => "in a read-only method",
            Self::InsideUpdate => "inside a map's update",
            Self::BetweenUpdates => "between two updates",
            Self::AfterCall => "after calling a service",
            Self::AfterDefer => "after deferring an effect",
            Self::Destructor => "in a destructor",
            Self::AfterIo => "after I/O",
            Self::Exit => "just before returning",
        }
    }
}

thread_local! {
    static COUNTDOWN: Cell<Option<u32>> = const { Cell::new(None) };
    static FIRED: Cell<Option<Point>> = const { Cell::new(None) };
}

/// Lets this many points pass, and has the next one panic.
pub fn arm(points: u32) {
    COUNTDOWN.set(Some(points));
    FIRED.set(None);
}

pub fn fired() -> Option<Point> {
    FIRED.get()
}

#[track_caller]
pub fn pass(point: Point) {
    let Some(left) = COUNTDOWN.get() else { return };
    COUNTDOWN.set(left.checked_sub(1));
    if left == 0 {
        FIRED.set(Some(point));
        panic!("injected");
    }
}

/// Stands for a local whose destructor has work to do.
pub struct Scratch;

impl Drop for Scratch {
    fn drop(&mut self) {
        pass(Point::Destructor);
    }
}

use super::Chain;
use crate::headers::Unhandled;
use crate::{Error, Frame, Packet, Report, UnhandledCounts};

/// Where a chain runs: [`Inside`] a stage or [`Outside`].
pub trait Place: 'static {
    /// Whether another packet may follow one that was dropped.
    #[doc(hidden)]
    const HOLDS_MANY: bool;
    #[doc(hidden)]
    fn filtered(&mut self);
    #[doc(hidden)]
    fn unhandled(&mut self, why: Unhandled);
    #[doc(hidden)]
    fn outside(&mut self) -> &mut Outside;
}

/// The place of a chain that starts at a port, and may isolate stages and send.
///
/// A panic in one of its operators costs that packet and is printed as usual, but nothing is
/// rebuilt or undone. Operators that keep state belong in a [`Stage`](crate::Stage).
#[derive(Debug)]
pub struct Outside {
    pub(crate) filtered: u64,
    pub(crate) lost: u64,
    pub(crate) unhandled: UnhandledCounts,
    /// Cleared before each round, and set by whatever still has packets or may get some.
    pub(crate) active: bool,
    /// Ports are left alone, so that the packets in flight drain.
    pub(crate) stopping: bool,
    pub(crate) error: Option<Error>,
}

impl Outside {
    pub(crate) fn new() -> Self {
        Self {
            filtered: 0,
            lost: 0,
            unhandled: UnhandledCounts::default(),
            active: false,
            stopping: false,
            error: None,
        }
    }

    #[cold]
    pub(crate) fn fail(&mut self, error: Error) {
        self.stopping = true;
        self.error.get_or_insert(error);
    }
}

impl Place for Outside {
    const HOLDS_MANY: bool = true;

    #[inline]
    fn filtered(&mut self) {
        self.filtered += 1;
    }

    #[inline]
    fn unhandled(&mut self, why: Unhandled) {
        self.unhandled.count(why);
    }

    #[inline]
    fn outside(&mut self) -> &mut Outside {
        self
    }
}

/// The place of a chain that starts at a stage's [`Entry`].
///
/// Such a chain is given one packet, and finishes it before it gets the next.
#[derive(Debug)]
pub struct Inside {
    pub(crate) packet: Option<Packet>,
    pub(crate) unhandled: Option<Unhandled>,
}

impl Place for Inside {
    const HOLDS_MANY: bool = false;

    /// The stage counts what does not come out.
    #[inline]
    fn filtered(&mut self) {}

    #[inline]
    fn unhandled(&mut self, why: Unhandled) {
        self.unhandled = Some(why);
    }

    fn outside(&mut self) -> &mut Outside {
        unreachable!("only `isolate` and `send` pull batches, and neither exists inside a stage")
    }
}

/// The start of a stage's chain.
#[derive(Debug)]
pub struct Entry(pub(crate) ());

impl Chain for Entry {
    type Place = Inside;
    type Layers = Frame;
    type Metadata = ();

    #[inline]
    fn next(&mut self, place: &mut Inside) -> Option<Packet> {
        place.packet.take()
    }

    fn refill(&mut self, _: &mut Outside) {}

    fn report(&self, _: &mut Report) {}
}

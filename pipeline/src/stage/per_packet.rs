//! The object in the domain of a stage that is made of per-packet operators.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use checkpoint::Checkpointable;

use super::{Process, StateRef};
use crate::{Batch, Chain, Inside, UnhandledCounts};

/// What the object leaves for its [`Stage`](super::Stage). Operators cannot reach it.
pub(super) struct Mailbox<B> {
    /// The batch that a fault interrupted, without the packet at fault.
    pub interrupted: Cell<Option<B>>,
    pub unhandled: RefCell<UnhandledCounts>,
}

impl<B> Mailbox<B> {
    pub fn new() -> Rc<Self> {
        Rc::new(Self {
            interrupted: Cell::new(None),
            unhandled: RefCell::default(),
        })
    }
}

pub(super) struct PerPacket<C, S> {
    pub chain: C,
    pub state: StateRef<S>,
    pub mailbox: Rc<Mailbox<Batch>>,
}

/// Hands the batch back if the call unwinds, marked to go on after the packet at fault.
struct Rescue<'a> {
    batch: Option<Batch>,
    started: usize,
    mailbox: &'a Mailbox<Batch>,
}

impl Drop for Rescue<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(mut batch) = self.batch.take() {
            batch.0.next = self.started;
            self.mailbox.interrupted.set(Some(batch));
        }
    }
}

impl<C: Chain<Place = Inside>, S: Checkpointable> Process<Batch> for PerPacket<C, S> {
    fn process(&mut self, mut batch: Batch) -> Batch {
        let first = std::mem::take(&mut batch.0.next);
        let mut has_holes = first > 0;
        let mut rescue = Rescue {
            batch: None,
            started: first,
            mailbox: &self.mailbox,
        };
        for slot in &mut rescue.batch.insert(batch).0.packets[first..] {
            rescue.started += 1;
            let Some(packet) = slot.take() else { continue };
            let mut place = Inside {
                packet: Some(packet),
                unhandled: None,
            };
            let output = self.chain.next(&mut place).map(|packet| packet.reset());
            if let Some(why) = place.unhandled {
                self.mailbox.unhandled.borrow_mut().count(why);
            }
            self.state.commit();
            has_holes |= output.is_none();
            // The slot is empty, which the compiler cannot see.
            std::mem::forget(std::mem::replace(slot, output));
        }
        let mut batch = rescue.batch.take().unwrap_or_default();
        if has_holes {
            batch.0.packets.retain(Option::is_some);
        }
        batch
    }
}

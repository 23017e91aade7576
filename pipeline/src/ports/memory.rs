use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::{Port, Supply};
use crate::{Batch, Error, Packet};

/// A port that takes every packet and drops it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Discard;

impl Port for Discard {
    #[inline]
    fn send(&mut self, batch: &mut Batch) -> Result<(), Error> {
        batch.clear();
        Ok(())
    }
}

/// A queue in memory, shared by its clones: for tests. Receiving ends when it is empty.
///
/// ```
/// use pipeline::{Chain, Pool, ports::Loopback, receive};
///
/// let input: Loopback = [Pool::new().packet(&[7; 60])].into_iter().collect();
/// let output = Loopback::new();
/// receive(input).send(output.clone()).run()?;
/// assert_eq!(output.take()[0].bytes(), [7; 60]);
/// # Ok::<(), pipeline::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Loopback(Rc<RefCell<VecDeque<Packet>>>);

impl Loopback {
    /// Makes an empty queue.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes out all the packets, in order.
    pub fn take(&self) -> Vec<Packet> {
        self.0.take().into()
    }
}

impl FromIterator<Packet> for Loopback {
    fn from_iter<I: IntoIterator<Item = Packet>>(packets: I) -> Self {
        Self(Rc::new(RefCell::new(packets.into_iter().collect())))
    }
}

impl Port for Loopback {
    fn receive(&mut self, batch: &mut Batch, limit: usize) -> Result<Supply, Error> {
        let mut queue = self.0.borrow_mut();
        let count = limit.min(queue.len());
        batch.extend(queue.drain(..count));
        Ok(if queue.is_empty() {
            Supply::Ended
        } else {
            Supply::Open
        })
    }

    fn send(&mut self, batch: &mut Batch) -> Result<(), Error> {
        self.0.borrow_mut().extend(batch.drain());
        Ok(())
    }
}

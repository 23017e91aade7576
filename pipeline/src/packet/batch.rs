use std::fmt;

use super::Packet;

/// Packets that move through a pipeline together. It is one word wide, to travel in a register.
///
/// ```
/// let pool = pipeline::Pool::new();
/// let mut batch: pipeline::Batch = [60, 1500].map(|len| pool.packet(&vec![0; len])).into_iter().collect();
/// batch.retain(|packet| packet.bytes().len() < 100);
/// assert_eq!((batch.len(), pool.in_use()), (1, 1));
/// ```
#[derive(Default)]
pub struct Batch(pub(crate) Box<Slots>);

#[derive(Default)]
pub(crate) struct Slots {
    /// An operator that is at work leaves holes. User code never sees a batch with one.
    pub packets: Vec<Option<Packet>>,
    /// The first slot that the operator at work has not started on.
    pub next: usize,
}

impl Batch {
    /// Makes an empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of packets.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.packets.len()
    }

    /// Whether there is no packet.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.packets.is_empty()
    }

    /// Adds a packet at the end.
    #[inline]
    pub fn push(&mut self, packet: Packet) {
        self.0.packets.push(Some(packet));
    }

    /// The packets, in order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Packet> {
        self.0.packets.iter().flatten()
    }

    /// The packets, in order, to change.
    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Packet> {
        self.0.packets.iter_mut().flatten()
    }

    /// Takes all the packets out, in order.
    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = Packet> {
        self.0.packets.drain(..).flatten()
    }

    /// Drops the packets for which `keep` is false.
    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(&mut Packet) -> bool) {
        self.0
            .packets
            .retain_mut(|slot| slot.as_mut().is_some_and(&mut keep));
    }

    /// Drops all the packets.
    #[inline]
    pub fn clear(&mut self) {
        self.0.packets.clear();
        self.0.next = 0;
    }

    /// Takes the next packet, leaving a hole. The batch is empty once this returns `None`.
    #[inline]
    pub(crate) fn take_next(&mut self) -> Option<Packet> {
        let slots = &mut *self.0;
        if let Some(slot) = slots.packets.get_mut(slots.next) {
            slots.next += 1;
            return slot.take();
        }
        self.clear();
        None
    }
}

impl Extend<Packet> for Batch {
    fn extend<I: IntoIterator<Item = Packet>>(&mut self, packets: I) {
        self.0.packets.extend(packets.into_iter().map(Some));
    }
}

impl FromIterator<Packet> for Batch {
    fn from_iter<I: IntoIterator<Item = Packet>>(packets: I) -> Self {
        let mut batch = Self::new();
        batch.extend(packets);
        batch
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

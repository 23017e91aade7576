//! Finds a shared allocation's number by its address.

use std::any::TypeId;
use std::hash::{Hash, Hasher};

use crate::encoding::UNOWNED;
use crate::raw::{Pin, prefetch};

#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// Zero if the slot is free.
    pub address: usize,
    /// A hash of the pointer's type. A collision is caught when the value is read.
    pub kind: u32,
    /// The node's number, with [`WEAK_ONLY`] while no strong pointer to it has been met.
    pub node: u32,
}

const FREE: Slot = Slot {
    address: 0,
    kind: 0,
    node: 0,
};
pub(super) const WEAK_ONLY: u32 = 1 << 31;

/// An open-addressed table from addresses to nodes.
pub(super) struct Table {
    pub slots: Vec<Slot>,
    /// The number of nodes last time, which sizes the table next time.
    expected: usize,
}

#[inline]
fn home(address: usize, slots: usize) -> usize {
    let hash = (address as u64 >> 3).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((u128::from(hash) * slots as u128) >> 64) as usize
}

/// What to prefetch for a shared pointer: its counts, and its slot if there is a table.
#[derive(Clone, Copy)]
pub struct Lookup(pub(super) *const [Slot]);

impl Lookup {
    pub(crate) const NONE: Self = Self(&[]);

    #[inline]
    pub(crate) fn prefetch(self, target: *const ()) {
        prefetch(target.wrapping_byte_sub(2 * size_of::<usize>()));
        if !self.0.is_empty() {
            prefetch(
                self.0
                    .cast::<Slot>()
                    .wrapping_add(home(target.addr(), self.0.len())),
            );
        }
    }
}

impl Table {
    pub const fn new() -> Self {
        Self {
            slots: Vec::new(),
            expected: 0,
        }
    }

    pub fn clear(&mut self, nodes: usize) {
        self.slots.clear();
        self.expected = nodes;
    }

    /// The first slot for this address that is free or that `wanted` accepts, if there are slots.
    #[inline]
    pub fn probe(&self, address: usize, mut wanted: impl FnMut(Slot) -> bool) -> Option<usize> {
        let mut index = home(address, self.slots.len());
        loop {
            let slot = *self.slots.get(index)?;
            if (slot.address == address && wanted(slot)) || slot.address == 0 {
                return Some(index);
            }
            index = if index + 1 == self.slots.len() {
                0
            } else {
                index + 1
            };
        }
    }

    pub fn contains(&self, address: usize) -> bool {
        let index = self.probe(address, |_| true);
        index.is_some_and(|index| self.slots[index].address != 0)
    }

    /// Adds the last of `pins`.
    #[inline]
    pub fn insert(&mut self, slot: Slot, pins: &[Pin], offsets: &[u64]) {
        if pins.len() * 2 > self.slots.len() {
            return self.grow(pins, offsets);
        }
        self.place(slot);
    }

    #[inline]
    fn place(&mut self, slot: Slot) {
        if let Some(index) = self.probe(slot.address, |_| false) {
            self.slots[index] = slot;
        }
    }

    #[cold]
    fn grow(&mut self, pins: &[Pin], offsets: &[u64]) {
        let len = (pins.len() * 3).max(self.expected * 3).max(16);
        self.slots.clear();
        self.slots.reserve_exact(len);
        self.slots.resize(len, FREE);
        for (node, (pin, &offset)) in (0..).zip(pins.iter().zip(offsets)) {
            let Some((address, type_id)) = pin.identity() else {
                continue;
            };
            self.place(Slot {
                address,
                kind: hash(type_id),
                node: node | if offset == UNOWNED { WEAK_ONLY } else { 0 },
            });
        }
    }
}

#[inline]
pub(super) fn hash(id: TypeId) -> u32 {
    struct Fold(u64);
    impl Hasher for Fold {
        #[inline]
        fn write(&mut self, bytes: &[u8]) {
            for &byte in bytes {
                self.0 = self.0.rotate_left(8) ^ u64::from(byte);
            }
        }
        #[inline]
        fn write_u64(&mut self, word: u64) {
            self.0 ^= word;
        }
        #[inline]
        fn finish(&self) -> u64 {
            self.0
        }
    }
    let mut fold = Fold(0);
    id.hash(&mut fold);
    fold.finish() as u32
}

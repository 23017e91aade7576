//! Gives each shared allocation one number.

use std::any::TypeId;
use std::hash::{Hash, Hasher};

use super::Saver;
use crate::Error;
use crate::encoding::UNOWNED;
use crate::raw::{AHEAD, Counted, Job, Pin, prefetch, prefetch_start};
use crate::walk::{Access, Pointee, Step};

/// The offset of a node that is owned but not yet written.
pub(super) const UNWRITTEN: u64 = u64::MAX - 1;

#[derive(Clone, Copy)]
struct Slot {
    /// Zero if the slot is free.
    address: usize,
    /// A hash of the pointer's type. A collision is caught when the value is read.
    kind: u32,
    /// The node's number, with [`WEAK_ONLY`] while no strong pointer to it has been met.
    node: u32,
}

const FREE: Slot = Slot {
    address: 0,
    kind: 0,
    node: 0,
};
const WEAK_ONLY: u32 = 1 << 31;

/// An open-addressed table from addresses to nodes.
pub(super) struct Table {
    slots: Vec<Slot>,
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
pub struct Lookup(*const [Slot]);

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
    fn probe(&self, address: usize, mut wanted: impl FnMut(Slot) -> bool) -> Option<usize> {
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
    fn insert(&mut self, slot: Slot, pins: &[Pin], offsets: &[u64]) {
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
fn hash(id: TypeId) -> u32 {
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

impl Saver {
    #[inline]
    pub(super) fn lookup(&self) -> Lookup {
        Lookup(if self.sharing {
            &self.table.slots[..]
        } else {
            &[]
        })
    }

    /// Appends an `Rc` or an `Arc`.
    #[inline]
    pub(crate) fn strong<F: Counted, T: Pointee + ?Sized>(&mut self, this: &F::Strong<T>) -> Step {
        let address = F::as_ptr(this).addr();
        // Where pointers tend to be shared, the table spares a look at their counts, and the
        // other way round.
        if self.sharing
            && let Some(index) = self.find::<F, T>(address)
            && self.table.slots[index].node & WEAK_ONLY == 0
        {
            return self.flat(&(self.table.slots[index].node + 1));
        }
        self.sharing = !F::is_unique(this) || self.pins_all;
        if !self.sharing {
            if F::ATOMIC && !self.in_proxy {
                self.lone.push(address);
                self.unsettled = true;
            }
            self.flat(&0u32)?;
            return self.indirect(&**this, T::Via::WEIGHT, T::Via::save);
        }
        let node = match self.find::<F, T>(address) {
            Some(index) if self.table.slots[index].node & WEAK_ONLY == 0 => {
                self.table.slots[index].node
            }
            Some(index) => self.own(index, Pin::strong::<F, T>(F::clone(this))),
            None => self.add_strong::<F, T>(this)?,
        };
        self.flat(&(node + 1))
    }

    /// Appends a `Weak`. Its target is stored only if the value also owns it.
    #[inline]
    pub(crate) fn weak<F: Counted, T: Pointee + ?Sized>(&mut self, this: &F::Weak<T>) -> Step {
        let address = F::weak_as_ptr(this).addr();
        if address == F::weak_as_ptr(&F::weak_new::<()>()).addr() {
            return self.flat(&0u32);
        }
        let node = match self.find::<F, T>(address) {
            Some(index) => self.table.slots[index].node & !WEAK_ONLY,
            None => self.add::<F, T>(address, Pin::weak::<F, T>(this.clone()), WEAK_ONLY)?,
        };
        self.flat(&(node + 1))
    }

    /// Keeps a pointer until the walk ends, in case it has become the last.
    pub(crate) fn keep(&mut self, pin: Pin) {
        self.upgraded.push(pin);
        self.unsettled = true;
    }

    #[inline]
    fn find<F: Counted, T: Pointee + ?Sized>(&mut self, address: usize) -> Option<usize> {
        let kind = hash(TypeId::of::<F::Strong<T>>());
        let index = self.table.probe(address, |slot| slot.kind == kind)?;
        (self.table.slots[index].address != 0 && !self.in_proxy).then_some(index)
    }

    fn add_strong<F: Counted, T: Pointee + ?Sized>(&mut self, this: &F::Strong<T>) -> Step<u32> {
        let address = F::as_ptr(this).addr();
        // Empty values of different types may share an address, and lose nothing by parting. An
        // empty `CStr` has one byte.
        let empty = size_of_val::<T>(this) <= usize::from(T::Via::SIMPLE);
        if !empty && !self.in_proxy && self.table.contains(address) {
            let reason = "one allocation is held as two types, such as an array and a slice";
            return Err(self.fail(Error::unsupported(reason)));
        }
        self.add::<F, T>(address, Pin::strong::<F, T>(F::clone(this)), 0)
    }

    #[inline]
    fn add<F: Counted, T: Pointee + ?Sized>(
        &mut self,
        address: usize,
        pin: Pin,
        flag: u32,
    ) -> Step<u32> {
        let node = self.image.pins.len() - self.frame.nodes;
        if self.in_proxy || node >= WEAK_ONLY as usize - 1 {
            return Err(self.fail(Error::unsupported(match self.in_proxy {
                true => "a custom function or a default gave a pointer that is shared",
                false => "there are too many shared nodes",
            })));
        }
        self.unsettled = true;
        self.image.pins.push(pin);
        self.image
            .offsets
            .push(if flag == 0 { UNWRITTEN } else { UNOWNED });
        let slot = Slot {
            address,
            kind: hash(TypeId::of::<F::Strong<T>>()),
            node: node as u32 | flag,
        };
        let first = self.frame.nodes;
        (self.table).insert(
            slot,
            &self.image.pins[first..],
            &self.image.offsets[first..],
        );
        Ok(node as u32)
    }

    /// Records the first strong pointer to a node that a `Weak` introduced.
    fn own(&mut self, index: usize, pin: Pin) -> u32 {
        let slot = &mut self.table.slots[index];
        slot.node &= !WEAK_ONLY;
        let node = self.frame.nodes + slot.node as usize;
        self.image.pins[node] = pin;
        self.image.offsets[node] = UNWRITTEN;
        if node < self.next_node {
            self.passed_over.push(node);
        }
        slot.node
    }

    /// Starts the record of the next node that is owned but not yet written.
    #[inline]
    pub(super) fn next_node(&mut self) -> Option<Job<super::Run>> {
        let node = self.passed_over.pop().or_else(|| {
            let offsets = &self.image.offsets[self.next_node..];
            let skipped = offsets.iter().position(|&offset| offset == UNWRITTEN);
            self.next_node += skipped.map_or(offsets.len(), |skipped| skipped + 1);
            skipped.map(|_| self.next_node - 1)
        })?;
        if let Some((ahead, _)) = self.image.pins.get(node + AHEAD).and_then(Pin::parts) {
            prefetch_start(ahead.address());
        }
        self.image.offsets[node] = (self.position() - self.frame.bytes) as u64;
        let (target, ops) = self.image.pins[node].parts()?;
        let (at, run) = (0, ops.save);
        Some(Job { target, at, run })
    }
}

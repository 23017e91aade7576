//! Gives each shared allocation one number.

use std::any::TypeId;

use super::Saver;
use super::table::{Lookup, Slot, WEAK_ONLY, hash};
use crate::Error;
use crate::encoding::UNOWNED;
use crate::raw::{AHEAD, Counted, Job, Pin, prefetch_start};
use crate::walk::{Access, Pointee, Step};

/// The offset of a node that is owned but not yet written.
pub(super) const UNWRITTEN: u64 = u64::MAX - 1;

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

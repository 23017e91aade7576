//! Statics, constants and the objects that threads share. Each holds all that it ever may, so the
//! program is analysed again until none of them grows.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Object, mix};
use crate::check::domain::{Kind, Obj};

/// How writes to an object count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// There are none.
    Constant,
    /// They carry no label: the object is a cache or a counter whose value nothing reveals.
    Harmless,
    Mutable,
}

struct Stored {
    object: Rc<Object>,
    sharing: Sharing,
    read: bool,
}

/// Which objects some work has read, as a Bloom filter.
#[derive(Clone, Copy, Default)]
pub struct Reads([u64; 8]);

impl Reads {
    /// Nearly all work reads the same few statics. The objects that threads share are many, and often
    /// change, so they have bits of their own.
    fn bit(obj: Obj) -> usize {
        match obj.kind() {
            Kind::Shared => 128 + obj.index() % 384,
            kind => mix(obj.index() as u64, kind as u64) as usize % 128,
        }
    }

    pub fn add(&mut self, other: Self) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(own, other)| *own |= other);
    }
}

#[derive(Default)]
pub struct Store {
    objects: FxHashMap<Obj, Stored>,
    births: FxHashMap<u64, Obj>,
    /// For each write, the births that it has shared objects under.
    ways: FxHashMap<u64, Vec<u64>>,
    /// What the call being analysed has read so far.
    pub reads: Reads,
    /// When the objects of each bit last changed.
    changed: FxHashMap<usize, u64>,
    /// When something last changed that all work depends on.
    upheaval: u64,
    pub clock: u64,
}

impl Store {
    /// Whether what a write shares may keep its own birth.
    pub fn admits(&mut self, write: u64, birth: u64) -> bool {
        const WAYS: usize = 8;
        let ways = self.ways.entry(write).or_default();
        if !ways.contains(&birth) && ways.len() < WAYS {
            ways.push(birth);
        }
        ways.contains(&birth)
    }

    /// The shared object for those of this birth.
    pub fn named(&mut self, birth: u64) -> Obj {
        let next = Obj::new(Kind::Shared, self.births.len());
        *self.births.entry(birth).or_insert(next)
    }

    pub fn sharing(&self, obj: Obj) -> Option<Sharing> {
        self.objects.get(&obj).map(|stored| stored.sharing)
    }

    pub fn create(&mut self, obj: Obj, object: Rc<Object>, sharing: Sharing) {
        self.objects.insert(
            obj,
            Stored {
                object,
                sharing,
                read: false,
            },
        );
    }

    pub fn read(&mut self, obj: Obj) -> Option<Rc<Object>> {
        let stored = self.objects.get_mut(&obj)?;
        if stored.sharing != Sharing::Constant {
            let bit = Reads::bit(obj);
            self.reads.0[bit / 64] |= 1 << (bit % 64);
        }
        stored.read = true;
        Some(stored.object.clone())
    }

    /// Changes an object, which must only grow by it.
    pub fn update(&mut self, obj: Obj, change: impl FnOnce(&mut Rc<Object>)) {
        let Some(stored) = self.objects.get_mut(&obj) else {
            return;
        };
        let mut object = stored.object.clone();
        change(&mut object);
        if stored.sharing == Sharing::Harmless {
            for piece in Rc::make_mut(&mut object)
                .bytes
                .vals_mut()
                .flat_map(|val| &mut val.pieces)
            {
                (piece.label, piece.choice) = (0, 0);
            }
        }
        if object == stored.object {
            return;
        }
        stored.object = object;
        if stored.sharing == Sharing::Constant {
            self.invalidate_all();
        } else if stored.read {
            self.clock += 1;
            self.changed.insert(Reads::bit(obj), self.clock);
        }
    }

    pub fn invalidate_all(&mut self) {
        self.clock += 1;
        self.upheaval = self.clock;
    }

    /// Whether all that some work has read is still as it was when the work began.
    pub fn is_current(&self, reads: Reads, began: u64) -> bool {
        let stale =
            |(&bit, &at): (&usize, &u64)| at > began && reads.0[bit / 64] >> (bit % 64) & 1 == 1;
        self.upheaval <= began
            && (reads.0 == [0; 8] || self.clock == began || !self.changed.iter().any(stale))
    }
}

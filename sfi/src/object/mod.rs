//! An entry of a domain's reference table: a state behind a gate.
//!
//! Whatever happens to an object from outside (a revocation, a fault in its domain) only raises a
//! flag. The flag sends calls to the slow path, and whoever next holds the gate with no call in
//! progress acts on it. That is why a state is never dropped under a call.

mod access;
mod burial;
mod hold;
#[cfg(feature = "checkpoint")]
mod journaled;
mod keeper;
mod loans;
mod view;

use std::cell::{Cell, UnsafeCell};
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

pub use access::Interface;
pub(crate) use burial::bury;
pub(crate) use hold::{Hold, Parked};
#[cfg(feature = "checkpoint")]
pub(crate) use journaled::Journaled;
pub(crate) use keeper::{Keeper, Kept, Recovery, Undone};
pub(crate) use loans::Loans;
#[cfg(feature = "checkpoint")]
pub(crate) use view::Replacement;
pub(crate) use view::View;

use crate::context::OwnedSite;
use crate::domain::Core;
use crate::gate::{Gate, Gated};
use crate::primitive::Mutex;

/// The flags of an object's gate.
pub(crate) mod flag {
    pub(crate) const REVOKED: u32 = 1 << 0;
    pub(crate) const DESTROYED: u32 = 1 << 1;
    /// A fault took the state, and nothing can rebuild it.
    pub(crate) const LOST: u32 = 1 << 2;
    /// Any of these is final.
    pub(crate) const ENDED: u32 = REVOKED | DESTROYED | LOST;

    /// The state is to be dropped.
    pub(crate) const CONDEMNED: u32 = 1 << 3;
    /// The state is to go back to its checkpoint.
    pub(crate) const RESTORE: u32 = 1 << 4;
    /// The fallback is to take over.
    pub(crate) const FALL_BACK: u32 = 1 << 5;
    /// Work for the next holder.
    pub(crate) const ORDERS: u32 = CONDEMNED | RESTORE | FALL_BACK;

    /// There is no state until the recovery function has run.
    pub(crate) const EMPTY: u32 = 1 << 6;
    /// A suspended async call borrows the state.
    pub(crate) const LENT: u32 = 1 << 7;
    /// The domain has a policy or a deadline, or takes no calls.
    pub(crate) const WATCHED: u32 = 1 << 8;
    /// A fallback took over, and some rrefs still have the old type.
    pub(crate) const ORPHANS: u32 = 1 << 9;
    pub(crate) const TRANSACTIONAL: u32 = 1 << 10;

    /// Whether there are orders that can be carried out.
    #[inline]
    pub(crate) fn is_due(flags: u32) -> bool {
        flags & ORDERS != 0 && flags & LENT == 0
    }
}

/// Identifies an object for as long as the process runs, across recoveries and upgrades.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(u64);

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "object {}", self.0)
    }
}

/// What the thread that has locked an object is doing with it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tenure {
    Using,
    /// Keeping it for an unfinished transaction, which may call it again.
    Parked,
    Rebuilding,
}

#[repr(C)] // The site comes first, so that its address is the object's.
pub(crate) struct Object {
    pub(crate) site: OwnedSite,
    pub(crate) gate: Gate,
    pub(crate) core: Arc<Core>,
    pub(crate) id: ObjectId,
    pub(crate) transactional: bool,
    /// Touched only by the thread that has locked the gate.
    tenure: Cell<Tenure>,
    /// Touched only through a [`Hold`]. `None` once the object has ended.
    keeper: UnsafeCell<Option<Box<dyn Keeper>>>,
    views: Mutex<view::Views>,
    loans: OnceLock<Box<Loans>>,
}

impl Object {
    /// Enters a state in the domain's table.
    pub(crate) fn new(core: Arc<Core>, keeper: Box<dyn Keeper>, transactional: bool) -> Arc<Self> {
        static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
        let object = Arc::new(Self {
            site: OwnedSite::new(core.clone()),
            gate: Gate::new(core.threaded),
            core,
            id: ObjectId(NEXT.fetch_add(1, Relaxed)),
            transactional,
            tenure: Cell::new(Tenure::Using),
            keeper: UnsafeCell::new(Some(keeper)),
            views: Mutex::default(),
            loans: OnceLock::new(),
        });
        if transactional {
            object.gate.raise(flag::TRANSACTIONAL);
        }
        object.core.enrol(&object);
        object
    }

    pub(crate) fn loans(&self) -> &Loans {
        self.loans.get_or_init(Box::default)
    }

    /// Whether this thread is inside the object's recovery function.
    pub(crate) fn is_rebuilding_here(&self) -> bool {
        self.gate.is_mine() && self.tenure.get() == Tenure::Rebuilding
    }
}

impl Gated for Object {
    #[inline]
    fn gate(&self) -> &Gate {
        &self.gate
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        self.core.strike(self);
        self.bury_fallback();
        if let Some(keeper) = self.keeper.get_mut().take() {
            bury(&self.core, keeper);
        }
    }
}

//! Drops a state inside its domain, however long the chain of rrefs that hangs from it.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::Keeper;
use crate::domain::Core;
use crate::fault::Method;
use crate::primitive::local;

/// States nested deeper than this wait until the stack has unwound.
const DEPTH_LIMIT: u32 = 32;

pub(super) const DROP: Method = Method::builtin("Drop", "drop");

type Queue = Vec<(Arc<Core>, Box<dyn Keeper>)>;

local! {
    static DEPTH: Cell<u32> = Cell::new(0);
}
local! {
    /// Empty between burials. It has no destructor, so it works while the thread's locals go.
    static WAITING: RefCell<ManuallyDrop<Queue>> = RefCell::new(ManuallyDrop::new(Vec::new()));
}

pub(crate) fn bury(core: &Arc<Core>, keeper: Box<dyn Keeper>) {
    let depth = DEPTH.with(Cell::get);
    if depth == DEPTH_LIMIT {
        return WAITING.with(|waiting| waiting.borrow_mut().push((core.clone(), keeper)));
    }
    DEPTH.with(|cell| cell.set(depth + 1));
    bury_now(core, keeper);
    if depth == 0 {
        let take = || WAITING.with(|waiting| std::mem::take(&mut **waiting.borrow_mut()));
        let batches = std::iter::repeat_with(take).take_while(|batch| !batch.is_empty());
        for (core, keeper) in batches.flatten() {
            bury_now(&core, keeper);
        }
    }
    DEPTH.with(|cell| cell.set(depth));
}

/// Two steps, so that a panic in each is not a panic during unwinding.
fn bury_now(core: &Arc<Core>, mut keeper: Box<dyn Keeper>) {
    core.contain(&DROP, || keeper.clear());
    core.contain(&DROP, || drop(keeper));
}

//! The checks before a call that has left the fast path.

use crate::Error;
use crate::context::Context;
use crate::domain::Damage;
use crate::fault::Method;
use crate::gate::Rank;
use crate::mode::{Mode, RRef};
use crate::object::{Hold, Object, flag};

/// Holds the object with a state that the call may borrow, or returns `None` if async calls are in
/// the way.
#[inline(always)]
pub(super) fn admit<'a, T: ?Sized, M: Mode>(
    rref: &'a RRef<T, M>,
    method: &'static Method,
    exclusive: bool,
) -> Result<Option<Hold<'a>>, Error> {
    const UNUSUAL: u32 =
        flag::ENDED | flag::ORDERS | flag::EMPTY | flag::LENT | flag::WATCHED | flag::ORPHANS;
    let hold = hold(rref, method)?;
    if rref.view.object.gate.flags() & UNUSUAL == 0 && rref.permit.is_none() {
        return Ok(Some(hold));
    }
    inspect(rref, hold, method, exclusive)
}

/// Waits for the object, unless the reference is known to be dead.
#[inline(always)]
pub(super) fn hold<'a, T: ?Sized, M: Mode>(
    rref: &'a RRef<T, M>,
    method: &'static Method,
) -> Result<Hold<'a>, Error> {
    let object = &rref.view.object;
    let flags = object.gate.flags();
    if flags & (flag::ENDED | flag::ORDERS) != 0 || rref.permit.is_some() {
        // A fast call that backed out of the gate may have been left with the orders.
        object.attend();
        check_alive(object, flags, RRef::is_withdrawn(rref), method)?;
    }
    Context::current().safe_point();
    (object.hold(Rank::Call)).map_err(|blocked| object.core.blocked(method, blocked))
}

#[inline(never)]
fn inspect<'a, T: ?Sized, M: Mode>(
    rref: &RRef<T, M>,
    mut hold: Hold<'a>,
    method: &'static Method,
    exclusive: bool,
) -> Result<Option<Hold<'a>>, Error> {
    let mut flags = hold.settle();
    if rref.view.is_orphaned(&hold) {
        flags |= flag::LOST;
    }
    check_alive(hold.object(), flags, RRef::is_withdrawn(rref), method)?;
    make_ready(hold, flags, method, exclusive)
}

pub(super) fn check_alive(
    object: &Object,
    flags: u32,
    withdrawn: bool,
    method: &Method,
) -> Result<(), Error> {
    let call = || Box::new(object.core.call(method));
    if withdrawn || flags & flag::REVOKED != 0 {
        Err(Error::Revoked(call()))
    } else if flags & flag::DESTROYED != 0 {
        Err(Error::Destroyed(call()))
    } else if flags & flag::LOST != 0 {
        Err(object
            .core
            .last_word(method)
            .unwrap_or_else(|| Error::Lost(call())))
    } else {
        Ok(())
    }
}

fn make_ready<'a>(
    mut hold: Hold<'a>,
    flags: u32,
    method: &'static Method,
    exclusive: bool,
) -> Result<Option<Hold<'a>>, Error> {
    let object = hold.object();
    if flags & flag::WATCHED != 0 {
        object.core.admit(method, Some(object.id))?;
    }
    if flags & flag::LENT != 0 {
        let has_room = flags & flag::ORDERS == 0 && object.loans().has_room(exclusive);
        return Ok(has_room.then_some(hold));
    }
    if flags & flag::EMPTY != 0 {
        match hold.rebuild() {
            Ok(true) => {}
            Ok(false) => return Err(Error::Busy(Box::new(object.core.call(method)))),
            Err(fault) => return Err(object.core.fail(fault, Damage::Unrepaired, Some(hold))),
        }
    }
    Ok(Some(hold))
}

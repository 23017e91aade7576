//! Serves an object in a child.

use std::fmt::Display;
use std::mem::ManuallyDrop;

use checkpoint::{Checkpointable, Snapshot};

use super::codec::Coded;
use super::interface::{ServedBy, Signatures, signatures};
use super::message::Incoming;
use super::protocol::{self, Setup};
use super::session::{self, Session};

/// Lets process domains be started from, or upgraded to, this executable.
///
/// `export!(State as dyn Trait)` takes over any state that loads as a `State`, so fields may have
/// been added, renamed or reordered. `export!(State as dyn Trait, from Old)` also takes over an
/// `Old`, through `From` or `TryFrom`. It may stand in any module, and `main` is never run.
///
/// ```
/// # use checkpoint::Checkpointable;
/// #[sfi::interface]
/// trait Tally {
///     fn add(&mut self, amount: u32) -> u32;
/// }
///
/// #[derive(Checkpointable)]
/// struct Counter {
///     total: u32,
/// }
///
/// impl Tally for Counter {
///     fn add(&mut self, amount: u32) -> u32 {
///         self.total = self.total.saturating_add(amount);
///         self.total
///     }
/// }
///
/// sfi::process::export!(Counter as dyn Tally);
/// # fn main() {}
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __export_process_domain {
    ($state:ty as $interface:ty) => {
        $crate::process::export!($state as $interface, from $state);
    };
    ($state:ty as $interface:ty, from $old:ty) => {
        $crate::process::__private::inventory::submit! {
            $crate::process::__private::Export::new::<$interface, $state, $old>()
        }
    };
}

/// What `export!` registers.
pub struct Export {
    interface: &'static str,
    signatures: fn() -> Signatures,
    run: fn(&mut Session) -> Coded,
}

inventory::collect!(Export);

impl Export {
    /// Describes a `T` that serves `I`, and can be made from an `Old`.
    pub const fn new<I, T, Old>() -> Self
    where
        I: ServedBy<T> + ?Sized,
        T: Checkpointable + TryFrom<Old, Error: Display>,
        Old: Checkpointable,
    {
        Self {
            interface: I::NAME,
            signatures: signatures::<I, T>,
            run: serve::<I, T, Old>,
        }
    }

    fn offers(&self, wanted: &Signatures) -> Result<(), String> {
        let offered = (self.signatures)();
        wanted.iter().try_for_each(|(name, types)| {
            match offered.iter().find(|own| own.0 == *name) {
                Some(own) if own.1 == *types => Ok(()),
                Some(_) => Err(format!("its `{name}` takes or returns other types")),
                None => Err(format!("it has no method `{name}`")),
            }
        })
    }
}

/// The entry of a child that runs its parent's executable.
pub(super) fn own<I: ServedBy<T> + ?Sized, T: Checkpointable>(
    session: Session,
    _: fn(&mut ()),
) -> ! {
    session::conclude(session, |session| session, serve::<I, T, T>)
}

/// The entry of a child that runs another executable.
pub(super) fn exported(session: Session) -> ! {
    let work = |session: &mut Session| (find_export(&session.setup)?.run)(session);
    session::conclude(session, |session| session, work)
}

fn find_export(setup: &Setup) -> Result<&'static Export, String> {
    let name = &setup.interface;
    let mut found = Err(format!("it has no `export!` of `dyn {name}`"));
    for export in inventory::iter::<Export>().filter(|export| export.interface == name) {
        found = match (found, export.offers(&setup.methods)) {
            (Ok(_), Ok(())) => {
                return Err(format!("it has more than one `export!` of `dyn {name}`"));
            }
            (Ok(earlier), Err(_)) => Ok(earlier),
            (Err(_), fits) => fits.map(|()| export),
        };
    }
    found
}

fn serve<I, T, Old>(session: &mut Session) -> Coded
where
    I: ServedBy<T> + ?Sized,
    T: Checkpointable + TryFrom<Old, Error: Display>,
    Old: Checkpointable,
{
    // A panic must reach the parent without running the destructor of a half-updated state.
    let mut state = ManuallyDrop::new(match session.receive() {
        protocol::LOAD => session.incoming.take()?,
        _ => import::<T, Old>(session.incoming.rest())?,
    });
    // Takes the room for the next checkpoint while the memory limit is still loose.
    let size = std::mem::replace(&mut session.incoming, Incoming::new())
        .start()
        .len();
    session.outgoing.usual = size;
    session.outgoing.bytes.reserve_exact(size + size / 8);
    loop {
        session.send(protocol::DONE);
        let tag = session.receive();
        let (request, reply) = (&session.incoming, &mut session.outgoing);
        if let protocol::CALL | protocol::CALL_AND_SAVE = tag {
            let found = I::dispatch(&mut state, request.take()?, request, reply)?;
            assert!(found, "the parent calls only the methods that it announced");
        }
        match tag {
            protocol::CALL_AND_SAVE | protocol::SAVE => {
                reply.put(&*state)?;
                reply.usual = reply.bytes.len();
            }
            protocol::EXPORT => state.checkpoint()?.write_to(&mut reply.bytes)?,
            _ => {}
        }
    }
}

fn import<T, Old>(file: &[u8]) -> Coded<T>
where
    T: Checkpointable + TryFrom<Old, Error: Display>,
    Old: Checkpointable,
{
    match Snapshot::<Old>::read_from(file) {
        Ok(old) => T::try_from(old.rebuild()?)
            .map_err(|error| format!("the state could not be converted: {error}").into()),
        Err(_) => Ok(Snapshot::<T>::read_from(file)?.rebuild()?),
    }
}

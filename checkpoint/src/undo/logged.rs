//! What the three collections share: contents, and a log while a transaction is open.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::Arc;

use super::log::{Ledger, Log, Orphan, Pass, Task};
use super::tape::Tape;
use crate::encoding::{COPIED, MARKED};
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Kind, Schema, Type};
use crate::walk::{Step, Stop, Walk};
use crate::{Error, Result, discard};

/// The change that ends each entry of a tape. Collections number their own from 1.
const REPLACED: u8 = 0;
/// The height past which a log asks whether anyone still wants it.
const TALL: usize = 1 << 16;

/// Undoes one change of a collection's own, whose number was just popped.
pub(super) type Undo<D> = fn(&mut D, u8, &mut Tape) -> Result<()>;

pub(super) struct Logged<D> {
    /// `None` in a stand-in, which a rollback replaces.
    contents: Option<D>,
    log: Option<Box<Log>>,
    /// The log knows the contents by their exact type, so they must not pass for a supertype.
    invariant: PhantomData<fn(D) -> D>,
}

// SAFETY: besides bytes, the log has only pointers and handles that were parts of the contents.
unsafe impl<D: Send> Send for Logged<D> {}
// SAFETY: a shared log is only asked for its marks.
unsafe impl<D: Sync> Sync for Logged<D> {}

impl<D: std::panic::UnwindSafe> std::panic::UnwindSafe for Logged<D> {}
impl<D: std::panic::RefUnwindSafe> std::panic::RefUnwindSafe for Logged<D> {}

const LOST: &str = "the contents were moved away during a transaction that was rolled back";

impl<D> Logged<D> {
    pub const fn new(contents: D) -> Self {
        Self {
            contents: Some(contents),
            log: None,
            invariant: PhantomData,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get(&self) -> &D {
        self.contents.as_ref().expect(LOST)
    }

    /// For what no rollback needs to undo, such as reserving memory.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn unlogged(&mut self) -> &mut D {
        self.contents.as_mut().expect(LOST)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn open_log(&self) -> Option<&Log> {
        self.log.as_deref().filter(|log| log.is_open())
    }

    /// The contents, and the tape if a change must be logged.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn parts(&mut self) -> (&mut D, Option<&mut Tape>) {
        let log = self.log.as_deref_mut().filter(|log| log.is_open());
        let tape = log.and_then(|log| {
            (log.tape.height() < TALL || still_wanted(log)).then_some(&mut log.tape)
        });
        (self.contents.as_mut().expect(LOST), tape)
    }
}

#[cold]
fn still_wanted(log: &mut Log) -> bool {
    if log.is_forsaken() {
        log.unmark(1, false);
    }
    log.is_open()
}

impl<D: Walk> Logged<D> {
    /// Logs the whole contents, which may then be changed in any way.
    #[inline]
    pub fn whole(&mut self) -> &mut D {
        let (contents, tape) = self.parts();
        if let Some(tape) = tape {
            tape.push(contents);
            tape.push(&REPLACED);
        }
        contents
    }

    /// As `whole`, for contents that are only ever logged whole: once per transaction is enough.
    #[inline]
    pub fn whole_once(&mut self) -> &mut D {
        match self.open_log() {
            Some(log) if log.tape.height() == log.top.height => self.whole(),
            _ => self.unlogged(),
        }
    }

    pub fn into_inner(mut self) -> D {
        if self.open_log().is_none() {
            return self.contents.take().expect(LOST);
        }
        // The journal gets an orphan whose log has all that it takes to make the contents again.
        self.whole();
        let contents = self.contents.take().expect(LOST);
        self.orphan();
        contents
    }

    fn log(&mut self) -> &mut Log {
        self.log.get_or_insert_with(|| {
            let is_mutable = !D::LEAF && Schema::of::<D>().is_mutable;
            // SAFETY: `orphan` gives it the contents of the collection that the log is in.
            let erase = |raw: *mut ()| unsafe { Box::new((*raw.cast::<Option<D>>()).take()) as _ };
            Box::new(Log::new(is_mutable, erase))
        })
    }

    pub fn describe(name: &'static str, schema: &mut Builder) -> Type {
        Type::new(Kind::Logged, name, crate::walk::Facts::opaque(1)).around(&[schema.of::<D>()])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn save(&self, saver: &mut Saver) -> Step {
        match &self.log {
            Some(log) if log.top.ticket >= saver.tickets.first && log.is_of(saver.tickets.home) => {
                saver.flat(&(MARKED, log.top.ticket))
            }
            _ => self.save_whole(saver),
        }
    }

    #[inline(never)]
    fn save_whole(&self, saver: &mut Saver) -> Step {
        let Some(contents) = &self.contents else {
            return Err(saver.fail(Error::MovedAway));
        };
        saver.flat(&COPIED)?;
        D::save(contents, saver)
    }

    pub fn build(reader: &mut Reader<'_>) -> Step<Self> {
        match reader.input.byte()? {
            COPIED => D::build(reader).map(Self::new),
            MARKED if reader.is_trusted() => {
                let mut stand_in = Self {
                    contents: None,
                    log: None,
                    invariant: PhantomData,
                };
                stand_in.log().wanted = Some(reader.input.u64()?);
                Ok(stand_in)
            }
            _ => Err(Stop),
        }
    }

    /// Restores the contents in place, if it can. If not, nothing is read.
    pub fn reuse(&mut self, reader: &mut Reader<'_>) -> Step<bool> {
        if self.contents.is_none() || reader.input.rest().first() != Some(&COPIED) {
            return Ok(false);
        }
        reader.input.byte()?;
        D::overwrite(self.whole(), reader).map(|()| true)
    }

    pub fn claim(&self, reader: &mut Reader<'_>) -> Step {
        reader.input.byte()?;
        D::claim(self.get(), reader)
    }

    /// The contents, unless a journal may yet want them intact.
    pub fn if_unmarked(&mut self) -> Option<&mut D> {
        let open = self.open_log().is_some();
        self.contents.as_mut().filter(|_| !open)
    }

    pub fn dispose(mut self, load: usize) {
        if self.open_log().is_none() {
            discard::part(self.contents.take(), load);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn serve(&mut self, pass: &mut Pass<'_>, undo: Undo<D>, empty: fn() -> Option<D>) {
        let ours = self
            .log
            .as_deref_mut()
            .filter(|log| log.is_of(pass.ledger.home_address()));
        match (pass.task, ours) {
            (Task::Mark, Some(log)) => {
                pass.found += 1;
                log.mark(pass.ledger.take_ticket());
            }
            (Task::Mark, None) => pass.found += u64::from(self.join(pass.ledger)),
            (Task::Unmark, Some(log)) if log.top.ticket >= pass.first => {
                pass.found += 1;
                log.unmark(pass.first, D::LEAF);
            }
            (Task::Unmark, _) => {}
            (Task::Undo, _) => {
                if let Err(error) = self.undo(pass.ledger, undo) {
                    self.contents = self.contents.take().or_else(empty);
                    pass.ledger.fail(error);
                }
            }
        }
    }

    /// Marks a collection for the first time, unless it must be copied.
    #[cold]
    fn join(&mut self, ledger: &mut Ledger) -> bool {
        let has_contents = self.contents.is_some();
        let log = self.log();
        let free = has_contents && !log.is_mutable && (!log.is_open() || log.is_forsaken());
        if free {
            log.unmark(1, false);
            log.home = Some(Arc::clone(ledger.home()));
            log.mark(ledger.take_ticket());
        }
        free
    }

    /// If this is a stand-in, takes back the collection that it stands for, as that was.
    fn undo(&mut self, ledger: &mut Ledger, undo: Undo<D>) -> Result<()> {
        let Some(ticket) = self.log.as_mut().and_then(|log| log.wanted.take()) else {
            return Ok(());
        };
        let orphan = ledger.home().release(ticket).and_then(Orphan::into_parts);
        let (contents, log) = orphan.ok_or(Error::MovedAway)?;
        self.contents = contents;
        let log = self.log.insert(log);
        let height = log.find(ticket).map_or(0, |mark| mark.height);
        log.tape.rewind(height, |tape| {
            match (tape.pop::<u8>()?, &mut self.contents) {
                (REPLACED, Some(contents)) => tape.pop_into(contents),
                (REPLACED, none) => tape.pop().map(|contents| *none = Some(contents)),
                (change, Some(contents)) => undo(contents, change, tape),
                (_, None) => Err(Error::MovedAway),
            }
        })
    }
}

impl<D> Logged<D> {
    /// Hands the contents and the log to the journal.
    #[cold]
    fn orphan(&mut self) {
        let Some(log) = self.log.take() else { return };
        let Some(home) = log.home.clone() else { return };
        // SAFETY: the function was made for these contents.
        let contents = unsafe { (log.erase)((&raw mut self.contents).cast()) };
        home.adopt(Orphan { contents, log });
    }
}

impl<D> Drop for Logged<D> {
    #[inline]
    fn drop(&mut self) {
        if self.open_log().is_some() {
            self.orphan();
        }
    }
}

/// Implements `Walk` for a newtype of [`Logged`].
macro_rules! logged {
    ([$($generics:tt)*] $ty:ty, $name:literal, $D:ty, undo: $undo:expr, empty: $empty:expr) => {
        #[allow(unsafe_code)]
        const _: () = {
            use $crate::read::Reader;
            use $crate::walk::{Facts, Step, Tour, Walk};

            // SAFETY: each function reads or writes a marker, and then the contents or a ticket.
            unsafe impl<$($generics)*> Walk for $ty {
                const FACTS: Facts = Facts::opaque(1);
                const LEAF: bool = false;

                fn describe(schema: &mut $crate::schema::Builder) -> $crate::schema::Type {
                    Logged::<$D>::describe($name, schema)
                }

                #[cfg_attr(not(debug_assertions), inline(always))]
                fn save(this: &Self, saver: &mut $crate::save::Saver) -> Step {
                    this.0.save(saver)
                }

                fn build(reader: &mut Reader<'_>) -> Step<Self> {
                    Logged::build(reader).map(Self)
                }

                fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
                    if this.0.reuse(reader)? { Ok(()) } else { reader.replace(this) }
                }

                fn claim(this: &Self, reader: &mut Reader<'_>) -> Step {
                    this.0.claim(reader)
                }

                #[cfg_attr(not(debug_assertions), inline(always))]
                fn tour(this: &mut Self, tour: &mut Tour<'_>) {
                    match &mut tour.pass {
                        Some(pass) => this.0.serve(pass, $undo, $empty),
                        None => this.0.if_unmarked().into_iter().for_each(|all| tour.part(all)),
                    }
                }

                fn dispose(this: Self, load: usize) {
                    this.0.dispose(load);
                }
            }
        };
    };
}
pub(super) use logged;

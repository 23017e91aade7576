use std::io::{Read, Write};
use std::marker::PhantomData;
use std::path::Path;
use std::{fmt, mem};

use crate::image::{Frame, Image, View};
use crate::raw::{Hold, Pin};
use crate::save::Saver;
use crate::schema::Schema;
use crate::walk::Walk;
use crate::{Result, Summary, file, inspect, read};

/// A type whose values can be snapshotted, with their sharing, and restored.
///
/// Get it from `#[derive(Checkpointable)]`, on a struct or an enum whose fields have it.
///
/// # Types that have it
///
/// | Kind | Types |
/// |---|---|
/// | scalars | integers, floats, `bool`, `char`, `()`, `NonZero`, `Wrapping`, `Saturating`, `PhantomData` |
/// | text | `String`, `PathBuf`, `OsString`, `CString` |
/// | time and addresses | `Duration`, `SystemTime`, `IpAddr`, `SocketAddr` and their variants |
/// | composites | tuples of up to 12, arrays, `Option`, `Result`, ranges, `Bound`, `Reverse`, `Cow<'static, _>` |
/// | collections | all of `std::collections`, with any hasher that is `Default`, and those of [`undo`](crate::undo) |
/// | cells | `Cell`, `RefCell`, `OnceCell`, `OnceLock`, `Mutex`, `RwLock`, atomics |
/// | pointers | `Box`, `Rc`, `Arc` and both `Weak`s, also of `str`, `Path`, slices and [trait objects](crate::trait_object) |
/// | by feature | those of `indexmap`, `smallvec`, `bytes`, `hashbrown` and `parking_lot` |
///
/// # Attributes
///
/// | `#[checkpoint(...)]` | On | Meaning |
/// |---|---|---|
/// | `skip` | field | Not stored. A restore leaves it as it is, and a new value gets the default. |
/// | `default`, `default = function` | field | The default, which older files may rely on. |
/// | `with = module` | field | Stored as what `module::save(&field)` returns, and made by `module::load(stored)`, which returns a `Result`. |
/// | `serde` | field | Stored through serde. Needs the `serde` feature. |
/// | `identity` | field, type | A clone is kept, and put back. Such a snapshot cannot be saved. |
/// | `renamed_from = "old"` | field, variant, type | A name that older files may use. |
/// | `added` | variant | Older files may lack it. |
/// | `name = "Name"` | type | The name in files, if not the type's own. |
/// | `bound = "T: Trait"` | type | The impl's bounds, instead of the inferred ones. |
/// | `crate = path` | type | Where this crate is, if it is not a direct dependency. |
///
/// ```
/// use checkpoint::Checkpointable;
///
/// #[derive(Checkpointable)]
/// struct Session {
///     user: String,
///     #[checkpoint(skip)]
///     requests: u64,
/// }
///
/// let mut session = Session { user: "a".into(), requests: 0 };
/// let snapshot = session.checkpoint()?;
/// session = Session { user: "b".into(), requests: 7 };
/// session.restore(&snapshot)?;
/// assert_eq!((session.user.as_str(), session.requests), ("a", 7));
/// # Ok::<(), checkpoint::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be checkpointed",
    note = "add `#[derive(Checkpointable)]` to it"
)]
pub trait Checkpointable: Walk {
    /// Takes a snapshot. What locks protect is seen as it was at one instant.
    ///
    /// # Errors
    ///
    /// If a `RefCell` is mutably borrowed, a lock stays held, or a custom function fails.
    fn checkpoint(&self) -> Result<Snapshot<Self>>;

    /// Takes a snapshot in the memory of an old one. Once that is large enough, nothing is
    /// allocated.
    ///
    /// # Errors
    ///
    /// As for [`checkpoint`](Self::checkpoint). The old snapshot is then left as it was.
    fn checkpoint_into(&self, snapshot: &mut Snapshot<Self>) -> Result<()>;

    /// Makes this value what the snapshot's was, reusing its memory.
    ///
    /// A cell that was shared when the snapshot was taken is the same cell afterwards, so that
    /// handles held elsewhere see the restored contents. Locks are no longer poisoned.
    ///
    /// # Errors
    ///
    /// If such a cell is borrowed, such a lock stays held, or a custom function fails. Nothing has
    /// changed then.
    fn restore(&mut self, snapshot: &Snapshot<Self>) -> Result<()>;
}

impl<T: Walk> Checkpointable for T {
    fn checkpoint(&self) -> Result<Snapshot<T>> {
        let mut snapshot = Snapshot::of(Image::new());
        self.checkpoint_into(&mut snapshot).map(|()| snapshot)
    }

    #[inline]
    fn checkpoint_into(&self, snapshot: &mut Snapshot<T>) -> Result<()> {
        let Inner { saver, previous } = &mut *snapshot.inner;
        if T::LEAF {
            // This cannot fail, so the old bytes need not be kept.
            saver.image.bytes.clear();
            return saver.record(self).map(drop);
        }
        mem::swap(&mut saver.image, previous);
        saver.image.bytes.reserve_exact(previous.bytes.capacity());
        let mut undo = SwapBack(Some(&mut *snapshot.inner));
        if let Some(Inner { saver, previous }) = &mut undo.0 {
            let finish = |image: &mut Image, locked| loosen(image, previous, locked);
            saver.record_with(|saver| T::save(self, saver), Schema::of::<T>, finish)?;
        }
        undo.0 = None;
        drop(undo);
        snapshot.inner.previous.truncate(Frame::START);
        Ok(())
    }

    #[inline]
    fn restore(&mut self, snapshot: &Snapshot<T>) -> Result<()> {
        read::restore(self, snapshot.view())
    }
}

/// Lets go of the previous snapshot's pins, which make nodes look shared, and then of those new
/// ones that are not needed.
fn loosen(image: &mut Image, previous: &mut Image, locked: bool) {
    Pin::each(&mut previous.pins, |pin| {
        // A node's `Drop` might want a lock that is held.
        if !locked || pin.hold() == Hold::Weak {
            *pin = Pin::EMPTY;
        }
    });
    Pin::each(&mut image.pins, Pin::loosen);
}

/// Puts the previous snapshot back, if the new one fails or panics.
struct SwapBack<'a>(Option<&'a mut Inner>);

impl Drop for SwapBack<'_> {
    fn drop(&mut self) {
        if let Some(inner) = &mut self.0 {
            mem::swap(&mut inner.saver.image, &mut inner.previous);
        }
    }
}

/// The state of a `T` at one moment.
///
/// It remembers which allocation each shared `Rc` or `Arc` had. So `get_mut` fails on those while
/// the snapshot lives, and those that had a `Weak` are kept alive. Unique ones are not affected.
///
/// ```
/// use checkpoint::{Checkpointable, Snapshot};
///
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("ports");
/// vec![80u16, 443].checkpoint()?.save(&path)?;
/// assert_eq!(Snapshot::<Vec<u16>>::load(&path)?.rebuild()?, [80, 443]);
/// # Ok::<(), checkpoint::Error>(())
/// ```
pub struct Snapshot<T> {
    inner: Box<Inner>,
    of: PhantomData<fn(T) -> T>,
}

struct Inner {
    /// Its image is the snapshot.
    saver: Saver,
    /// Empty, but for the duration of a `checkpoint_into`.
    previous: Image,
}

// A panic leaves a snapshot as it was.
impl<T> std::panic::UnwindSafe for Snapshot<T> {}
impl<T> std::panic::RefUnwindSafe for Snapshot<T> {}

impl<T> Snapshot<T> {
    fn of(image: Image) -> Self {
        let (mut saver, previous) = (Saver::new(), Image::new());
        saver.image = image;
        Self {
            inner: Box::new(Inner { saver, previous }),
            of: PhantomData,
        }
    }

    #[inline]
    fn view(&self) -> View<'_> {
        self.inner.saver.image.view(Frame::START)
    }

    /// The size of the stored value in bytes. A file adds a header and a schema.
    pub fn size(&self) -> usize {
        self.view().bytes.len() + size_of_val(self.view().offsets)
    }
}

impl<T: Checkpointable> Snapshot<T> {
    /// Makes a value that has the same sharing within it, and shares nothing with the original.
    ///
    /// # Errors
    ///
    /// If a key leads back to its own collection, two keys have become equal, or a custom function
    /// fails.
    #[inline]
    pub fn rebuild(&self) -> Result<T> {
        read::build(self.view(), true)
    }

    /// Writes a file, atomically and durably: whatever happens, `path` has the old file or the new.
    ///
    /// # Errors
    ///
    /// If writing fails, or the snapshot keeps a handle by identity.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.view().check_saveable()?;
        file::replace(path.as_ref(), |file| self.write_to(file))
    }

    /// Reads a file that [`save`](Self::save) wrote, in this version of the program or an earlier.
    ///
    /// # Errors
    ///
    /// If reading fails, or the file is foreign, truncated, damaged or of another type.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::load(path.as_ref(), Schema::of::<T>()).map(Self::of)
    }

    /// Reads a file of this type, or else one of the type `Old`, whose value `migrate` converts.
    ///
    /// ```
    /// use checkpoint::{Checkpointable, Snapshot};
    ///
    /// #[derive(Checkpointable)]
    /// #[checkpoint(name = "Limit")]
    /// struct OldLimit { seconds: u32 }
    ///
    /// #[derive(Checkpointable)]
    /// struct Limit { millis: u64 }
    ///
    /// # let dir = tempfile::tempdir()?;
    /// # let path = dir.path().join("limit");
    /// OldLimit { seconds: 2 }.checkpoint()?.save(&path)?;
    /// let migrate = |old: OldLimit| Limit { millis: u64::from(old.seconds) * 1000 };
    /// assert_eq!(Snapshot::load_or_migrate(&path, migrate)?.rebuild()?.millis, 2000);
    /// # Ok::<(), checkpoint::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load). If the file is of neither type, the error is about `T`.
    pub fn load_or_migrate<Old: Checkpointable>(
        path: impl AsRef<Path>,
        migrate: impl FnOnce(Old) -> T,
    ) -> Result<Self> {
        use crate::Error::{Changed, WrongType};
        let mismatch = match Self::load(&path) {
            Err(mismatch @ (WrongType { .. } | Changed { .. })) => mismatch,
            other => return other,
        };
        let value = match Snapshot::<Old>::load(path) {
            Err(WrongType { .. } | Changed { .. }) => return Err(mismatch),
            old => migrate(old?.rebuild()?),
        };
        let snapshot = value.checkpoint();
        crate::discard::now(value);
        let mut snapshot = snapshot?;
        // As in any loaded snapshot, the nodes are nobody's.
        snapshot.inner.saver.image.pins.fill_with(|| Pin::EMPTY);
        Ok(snapshot)
    }

    /// Writes what [`save`](Self::save) would put in a file, and flushes.
    ///
    /// # Errors
    ///
    /// If writing fails, or the snapshot keeps a handle by identity.
    pub fn write_to(&self, mut writer: impl Write) -> Result<()> {
        file::write(&mut writer, Schema::of::<T>(), self.view())
    }

    /// Reads what [`write_to`](Self::write_to) wrote, and not a byte more.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub fn read_from(mut reader: impl Read) -> Result<Self> {
        file::read(&mut reader, 0, Schema::of::<T>()).map(Self::of)
    }

    /// Counts what is stored.
    pub fn summary(&self) -> Summary {
        inspect::count(Schema::of::<T>(), self.view(), self.size())
    }

    /// Draws the shared nodes and the pointers to them, in the DOT language of Graphviz.
    ///
    /// An edge is labelled with its field, and is dashed if it is weak.
    pub fn to_dot(&self) -> String {
        inspect::draw(Schema::of::<T>(), self.view())
    }
}

impl<T> fmt::Debug for Snapshot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut snapshot = f.debug_struct("Snapshot");
        snapshot.field("size", &self.size()).finish_non_exhaustive()
    }
}

//! One file or socket that may receive labelled data.

use std::fmt;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;

/// Gives one open file or socket a bound: it accepts data up to that label, and what is read from
/// it carries that label.
///
/// ```
/// use std::io::Write;
///
/// #[ifc::track]
/// fn save(vault: std::fs::File, #[label(secret)] key: &[u8]) -> std::io::Result<()> {
///     ifc::bounded!(vault, secret).write_all(key)
/// }
/// ```
///
/// `bounded!(type Vault: secret)` declares a [`Bound`], for a field or a signature that has to
/// name the type.
///
/// ```
/// ifc::bounded!(type Vault: secret);
///
/// let vault: ifc::Bounded<Vec<u8>, Vault> = ifc::Bounded::new(Vec::new());
/// assert!(vault.into_inner().is_empty());
/// ```
#[macro_export]
macro_rules! bounded {
    ($visibility:vis type $bound:ident: $($names:tt)+) => {
        #[doc = ::core::concat!("The bound `", $crate::__names!($($names)+), "`.")]
        $visibility enum $bound {}

        impl $crate::Bound for $bound {
            const NAMES: &'static str = $crate::__names!($($names)+);
        }
    };
    ($stream:expr, $($names:tt)+) => {{
        $crate::bounded!(type Anonymous: $($names)+);
        $crate::Bounded::<_, Anonymous>::new($stream)
    }};
}

/// The bound of a [`Bounded`] stream. Declare one with [`bounded!`].
pub trait Bound {
    #[doc(hidden)]
    const NAMES: &'static str;
}

/// A file or socket with a bound. See [`bounded!`].
pub struct Bounded<S, B> {
    stream: S,
    bound: PhantomData<fn() -> B>,
}

impl<S, B: Bound> Bounded<S, B> {
    /// Gives a stream the bound `B`.
    pub fn new(stream: S) -> Self {
        Self {
            stream,
            bound: PhantomData,
        }
    }

    /// The stream itself, which has no bound of its own.
    pub fn get_ref(&self) -> &S {
        &self.stream
    }

    /// Gives the stream back.
    pub fn into_inner(self) -> S {
        self.stream
    }
}

impl<S: Write, B: Bound> Write for Bounded<S, B> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        __mark!(emit, B::NAMES, bytes);
        __mark!(permit, B::NAMES, bytes);
        self.stream.write(bytes)
    }

    /// Whether this succeeds is taken not to depend on the data.
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        __mark!(emit, B::NAMES, bytes);
        __mark!(permit, B::NAMES, bytes);
        __value!(declassify, "public", self.stream.write_all(bytes))
    }

    /// Whether this succeeds is taken not to depend on the data.
    fn write_fmt(&mut self, text: fmt::Arguments<'_>) -> io::Result<()> {
        self.write_all(fmt::format(text).as_bytes())
    }

    fn flush(&mut self) -> io::Result<()> {
        __mark!(permit, B::NAMES, self);
        __value!(declassify, "public", self.stream.flush())
    }
}

impl<S: Read, B: Bound> Read for Bounded<S, B> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        __mark!(permit, B::NAMES, self);
        let result = self.stream.read(buffer);
        __mark!(read_back, B::NAMES, buffer);
        __value!(read_back, B::NAMES, result)
    }
}

impl<S: Seek, B: Bound> Seek for Bounded<S, B> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        __mark!(permit, B::NAMES, self);
        __value!(read_back, B::NAMES, self.stream.seek(to))
    }
}

impl<S: fmt::Debug, B: Bound> fmt::Debug for Bounded<S, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Bounded")
            .field(&self.stream)
            .field(&B::NAMES)
            .finish()
    }
}

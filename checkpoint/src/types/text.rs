//! Strings and paths: a length and so many bytes.

use std::borrow::Cow;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::encoding::Cursor;
use crate::raw::{Family, SHORT, copy_short, prefetch};
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Kind, Type, TypeRef};
use crate::walk::{Access, Facts, Pointee, Reach, Step, Stop, Walk};

/// A borrowed string type.
pub(super) trait Text: 'static {
    fn bytes(&self) -> &[u8];

    /// # Safety
    ///
    /// If `trusted`, the bytes are those of a value.
    unsafe fn parse(bytes: &[u8], trusted: bool) -> Option<&Self>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn read<'a>(input: &mut Cursor<'a>, trusted: bool) -> Step<&'a Self> {
        // SAFETY: a reader is trusted only with bytes that were saved from a value, or validated.
        unsafe { Self::parse(input.text()?, trusted) }.ok_or(Stop)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn next<'a>(reader: &mut Reader<'a>) -> Step<&'a Self> {
        let trusted = reader.is_trusted();
        Self::read(&mut reader.input, trusted)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_next(&self, reader: &mut Reader<'_>) -> bool {
        reader.input.text().is_ok_and(|next| next == self.bytes())
    }
}

impl Text for [u8] {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bytes(&self) -> &[u8] {
        self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn parse(bytes: &[u8], _trusted: bool) -> Option<&Self> {
        Some(bytes)
    }
}

impl Text for str {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bytes(&self) -> &[u8] {
        self.as_bytes()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn parse(bytes: &[u8], trusted: bool) -> Option<&Self> {
        match trusted {
            // SAFETY: the caller's promise.
            true => Some(unsafe { str::from_utf8_unchecked(bytes) }),
            false => str::from_utf8(bytes).ok(),
        }
    }
}

impl Text for OsStr {
    fn bytes(&self) -> &[u8] {
        self.as_encoded_bytes()
    }

    #[cfg(unix)]
    unsafe fn parse(bytes: &[u8], _trusted: bool) -> Option<&Self> {
        Some(std::os::unix::ffi::OsStrExt::from_bytes(bytes))
    }

    #[cfg(not(unix))]
    unsafe fn parse(bytes: &[u8], trusted: bool) -> Option<&Self> {
        match trusted {
            // SAFETY: the caller's promise.
            true => Some(unsafe { Self::from_encoded_bytes_unchecked(bytes) }),
            false => str::from_utf8(bytes).ok().map(Self::new),
        }
    }
}

impl Text for Path {
    fn bytes(&self) -> &[u8] {
        self.as_os_str().bytes()
    }

    unsafe fn parse(bytes: &[u8], trusted: bool) -> Option<&Self> {
        // SAFETY: the caller's promise.
        unsafe { OsStr::parse(bytes, trusted) }.map(Self::new)
    }
}

impl Text for CStr {
    fn bytes(&self) -> &[u8] {
        self.to_bytes_with_nul()
    }

    unsafe fn parse(bytes: &[u8], _trusted: bool) -> Option<&Self> {
        Self::from_bytes_with_nul(bytes).ok()
    }
}

/// Implements `Walk` for a type that derefs to `$text`, and that `$assign` sets to one.
macro_rules! owned_text {
    ($ty:ty, $name:literal, $text:ty, $new:expr $(, $assign:expr)?) => {
        $crate::walk::by_value!([] $ty);

        // SAFETY: every function reads or writes one text.
        unsafe impl Walk for $ty {
            const FACTS: Facts = Facts::TEXT;
            const LEAF: bool = true;

            fn describe(_schema: &mut Builder) -> Type {
                Type::leaf::<Self>(Kind::Text, $name)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn save(this: &Self, saver: &mut Saver) -> Step {
                saver.text(<$text as Text>::bytes(this))
            }

            #[inline]
            fn build(reader: &mut Reader<'_>) -> Step<Self> {
                <$text as Text>::next(reader).map($new)
            }

            #[inline]
            fn overwrite(this: &mut Self, reader: &mut Reader<'_>) -> Step {
                let text = <$text as Text>::next(reader)?;
                #[allow(unused_variables)]
                let assign = |this: &mut Self, text: &$text| {
                    if <$text as Text>::bytes(this) != Text::bytes(text) {
                        *this = $new(text);
                    }
                };
                $(let assign = $assign;)?
                assign(this, text);
                Ok(())
            }

            #[inline]
            fn skip(reader: &mut Reader<'_>) -> Step {
                reader.input.text().map(drop)
            }

            #[inline]
            fn matches(this: &Self, reader: &mut Reader<'_>) -> bool {
                <$text as Text>::is_next(this, reader)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn prefetch(this: &Self, reach: Reach) {
                if let Reach::Near(_) = reach {
                    prefetch(<$text as Text>::bytes(this));
                }
            }
        }
    };
}
#[cfg(feature = "bytes")]
pub(super) use owned_text;

#[cfg_attr(not(debug_assertions), inline(always))]
fn assign(string: &mut String, text: &str) {
    string.clear();
    if text.len() > SHORT.min(string.capacity()) {
        return string.push_str(text);
    }
    // SAFETY: there is room for the text, which is UTF-8.
    unsafe {
        let bytes = string.as_mut_vec();
        copy_short(text.as_bytes(), bytes.as_mut_ptr());
        bytes.set_len(text.len());
    }
}

fn owned<T: ToOwned + ?Sized>(text: &T) -> Cow<'static, T> {
    Cow::Owned(text.to_owned())
}

owned_text!(String, "String", str, str::to_owned, assign);
owned_text!(OsString, "OsString", OsStr, OsStr::to_owned);
owned_text!(PathBuf, "PathBuf", Path, Path::to_owned);
owned_text!(CString, "CString", CStr, CStr::to_owned);
owned_text!(Cow<'static, str>, "String", str, owned);
owned_text!(Cow<'static, OsStr>, "OsString", OsStr, owned);
owned_text!(Cow<'static, Path>, "PathBuf", Path, owned);
owned_text!(Cow<'static, CStr>, "CString", CStr, owned);

/// The [`Access`] to string types.
pub enum Characters {}

macro_rules! text_pointee {
    ($text:ty, $owned:ty, $empty:expr, $allocate:ident) => {
        impl Pointee for $text {
            type Via = Characters;
        }

        // SAFETY: `reserve` makes the whole value, so `fill` only passes over it.
        unsafe impl Access<$text> for Characters {
            const SIMPLE: bool = true;
            const LEAF: bool = true;
            const WEIGHT: usize = 0;

            fn describe(schema: &mut Builder) -> TypeRef {
                schema.of::<$owned>()
            }

            #[inline]
            fn save(this: &$text, saver: &mut Saver) -> Step {
                saver.text(Text::bytes(this))
            }

            #[inline]
            fn reserve<F: Family>(
                mut body: Cursor<'_>,
                reader: &mut Reader<'_>,
            ) -> Step<*mut $text> {
                <$text>::read(&mut body, reader.is_trusted()).map($allocate::<F, _>)
            }

            fn vacant<F: Family>() -> *mut $text {
                $allocate::<F, _>($empty)
            }

            #[inline]
            unsafe fn fill(_place: *mut $text, reader: &mut Reader<'_>) -> Step {
                reader.input.text().map(drop)
            }

            #[inline]
            fn fits(this: &$text, mut body: Cursor<'_>) -> bool {
                body.text().is_ok_and(|text| text == Text::bytes(this))
            }

            #[inline]
            fn overwrite(_this: &mut $text, reader: &mut Reader<'_>) -> Step {
                reader.input.text().map(drop)
            }

            #[inline]
            fn claim(_this: &$text, reader: &mut Reader<'_>) -> Step {
                reader.input.text().map(drop)
            }

            #[inline]
            fn matches(this: &$text, reader: &mut Reader<'_>) -> bool {
                this.is_next(reader)
            }
        }
    };
}

#[inline]
fn copied<F: Family, T: AsRef<str> + ?Sized>(text: &T) -> *mut str {
    let text = text.as_ref();
    let bytes = F::new_uninit_slice::<u8>(text.len());
    // SAFETY: the new allocation has the text's length.
    unsafe {
        text.as_ptr()
            .copy_to_nonoverlapping(bytes.cast(), text.len())
    };
    bytes as *mut str
}

fn through_box<F: Family, T: ?Sized + 'static>(text: &T) -> *mut T
where
    for<'a> Box<T>: From<&'a T>,
{
    F::into_raw(F::Strong::<T>::from(Box::from(text)))
}

text_pointee!(str, String, "", copied);
text_pointee!(OsStr, OsString, OsStr::new(""), through_box);
text_pointee!(Path, PathBuf, Path::new(""), through_box);
text_pointee!(CStr, CString, c"", through_box);

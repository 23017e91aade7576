use bytes::{Bytes, BytesMut};

use super::text::{Text, owned_text};
use crate::raw::prefetch;
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Kind, Type};
use crate::walk::{Facts, Reach, Step, Walk};

owned_text!(Bytes, "Bytes", [u8], Bytes::copy_from_slice);
owned_text!(BytesMut, "BytesMut", [u8], BytesMut::from);

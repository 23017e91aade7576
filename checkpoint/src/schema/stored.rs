//! A schema as a file has it.

use super::{Type, TypeRef};
use crate::encoding::{Cursor, write_len};
use crate::walk::{Step, Stop};

/// See [`Type`].
pub(crate) struct StoredType<'a> {
    pub kind: u8,
    pub name: &'a str,
    pub size: usize,
    pub variants: Vec<StoredVariant<'a>>,
}

pub(crate) struct StoredVariant<'a> {
    pub name: &'a str,
    pub fields: Vec<(&'a str, TypeRef)>,
}

pub(super) fn encode(types: &[Type]) -> Vec<u8> {
    fn name(out: &mut Vec<u8>, name: &str) {
        write_len(out, name.len());
        out.extend(name.bytes());
    }
    let mut out = Vec::new();
    write_len(&mut out, types.len());
    for ty in types {
        out.push(ty.kind as u8);
        name(&mut out, ty.name);
        write_len(&mut out, ty.size);
        write_len(&mut out, ty.variants.len());
        for variant in &ty.variants {
            name(&mut out, variant.name);
            write_len(&mut out, variant.fields.len());
            for field in &variant.fields {
                name(&mut out, field.name);
                write_len(&mut out, field.ty);
            }
        }
    }
    out
}

/// Reads a schema that has a root, and in which every field's type exists.
pub(crate) fn decode(bytes: &[u8]) -> Step<Vec<StoredType<'_>>> {
    fn name<'a>(input: &mut Cursor<'a>) -> Step<&'a str> {
        str::from_utf8(input.text()?).map_err(|_| Stop)
    }
    fn list<'a, T>(
        input: &mut Cursor<'a>,
        mut item: impl FnMut(&mut Cursor<'a>) -> Step<T>,
    ) -> Step<Vec<T>> {
        (0..input.count()?).map(|_| item(input)).collect()
    }
    let mut input = Cursor::new(bytes);
    let count = { input }.count()?;
    let types = list(&mut input, |input| {
        Ok(StoredType {
            kind: input.byte()?,
            name: name(input)?,
            size: input.number()?,
            variants: list(input, |input| {
                Ok(StoredVariant {
                    name: name(input)?,
                    fields: list(input, |input| {
                        let field = (name(input)?, input.number()?);
                        (field.1 < count).then_some(field).ok_or(Stop)
                    })?,
                })
            })?,
        })
    })?;
    let whole = count > 0 && input.rest().is_empty();
    whole.then_some(types).ok_or(Stop)
}

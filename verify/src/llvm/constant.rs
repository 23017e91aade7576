//! Types and constants.

use super::Loader;
use super::api::{self, DataLayout, Ty, Value, kind, op, shape};
use super::link::without_alias;
use crate::ir::{Address, Data, Module, OperandKind, Type};

pub(super) fn lower_type(layout: DataLayout, ty: Ty) -> Type {
    let bits = |ty| api::bits_of(layout, ty) as u32;
    match api::type_kind(ty) {
        shape::VOID | shape::LABEL | shape::METADATA => Type::Void,
        shape::INT => Type::Int(bits(ty)),
        shape::POINTER => Type::Ptr,
        shape::STRUCT | shape::ARRAY => Type::Aggregate(api::size_of(layout, ty) as u32),
        shape::VECTOR => Type::Vector {
            lanes: api::vector_length(ty),
            bits: bits(api::element_type(ty)),
        },
        _ => Type::Float(bits(ty)),
    }
}

/// The offset and type of one part of a struct or array.
pub(super) fn part(layout: DataLayout, ty: Ty, index: u32) -> (u64, Ty) {
    if api::type_kind(ty) == shape::STRUCT {
        (
            api::offset_of(layout, ty, index),
            api::field_type(ty, index),
        )
    } else {
        let element = api::element_type(ty);
        (u64::from(index) * api::size_of(layout, element), element)
    }
}

/// The bits of an integer constant.
pub(super) fn integer(value: Value) -> u128 {
    let bits = api::int_width(api::type_of(value));
    if bits <= 64 {
        return api::small_int(value).into();
    }
    // The C API gives a wider number only as text, such as `i128 -1`.
    let text = api::print(value);
    let number = text
        .rsplit(' ')
        .next()
        .and_then(|digits| digits.parse::<i128>().ok());
    number.unwrap_or_default() as u128 & (u128::MAX >> 128u32.saturating_sub(bits))
}

/// Splits a `getelementptr` into a constant offset, and the other indices with their scales.
pub(super) fn offsets(layout: DataLayout, gep: Value) -> (i64, Vec<(Value, i64)>) {
    let mut ty = api::indexed_type(gep);
    let (mut offset, mut indices) = (0i64, Vec::new());
    for position in 1..api::count_operands(gep) as u32 {
        let index = api::operand(gep, position);
        if position > 1 && api::type_kind(ty) == shape::STRUCT {
            let (start, field) = part(layout, ty, api::small_int(index) as u32);
            (offset, ty) = (offset.wrapping_add(start as i64), field);
            continue;
        }
        if position > 1 {
            ty = api::element_type(ty);
        }
        let scale = api::size_of(layout, ty) as i64;
        if api::value_kind(index) == kind::INT {
            let unused = 128 - api::bits_of(layout, api::type_of(index));
            let index = (integer(index) << unused) as i128 >> unused;
            offset = offset.wrapping_add((index as i64).wrapping_mul(scale));
        } else {
            indices.push((index, scale));
        }
    }
    (offset, indices)
}

impl Loader {
    /// A constant number or address, unless it is an expression that we do not know.
    pub(super) fn scalar(&mut self, module: &Module, value: Value) -> Option<OperandKind> {
        let layout = self.layout;
        Some(match api::value_kind(value) {
            kind::INT => OperandKind::Int(integer(value)),
            kind::NULL => OperandKind::Int(0),
            kind::UNDEF | kind::POISON => OperandKind::Undef,
            kind::FLOAT => {
                let bits = api::bits_of(layout, api::type_of(value)) as u32;
                let same = api::const_cast(value, api::int_type(self.linker.session.context, bits));
                return self.scalar(module, same);
            }
            kind::FUNCTION => OperandKind::Function(self.function_id(module, value)),
            kind::VARIABLE => OperandKind::Global(self.global_id(module, value), 0),
            kind::ALIAS => return self.scalar(module, without_alias(value)),
            kind::EXPRESSION => {
                let base = self.scalar(module, api::operand(value, 0))?;
                let offset = match api::const_opcode(value) {
                    op::PTR_TO_INT | op::INT_TO_PTR | op::BIT_CAST | op::PTR_TO_ADDR => {
                        return Some(base);
                    }
                    op::GEP => {
                        Some(offsets(layout, value))
                            .filter(|parts| parts.1.is_empty())?
                            .0
                    }
                    op::ADD if api::value_kind(api::operand(value, 1)) == kind::INT => {
                        integer(api::operand(value, 1)) as i64
                    }
                    _ => return None,
                };
                match base {
                    OperandKind::Global(id, start) => {
                        OperandKind::Global(id, start.wrapping_add(offset))
                    }
                    OperandKind::Int(start) => {
                        OperandKind::Int((start as u64).wrapping_add_signed(offset).into())
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// A constant's bytes.
    pub(super) fn data(&mut self, module: &Module, value: Value) -> Option<Data> {
        let size = api::size_of(self.layout, api::type_of(value));
        let mut data = Data {
            bytes: vec![0; size as usize],
            relocations: Vec::new(),
        };
        self.write(module, value, 0, &mut data)?;
        Some(data)
    }

    fn write(&mut self, module: &Module, value: Value, at: u64, data: &mut Data) -> Option<()> {
        let (layout, ty) = (self.layout, api::type_of(value));
        let mut put =
            |bytes: &[u8]| data.bytes[at as usize..][..bytes.len()].copy_from_slice(bytes);
        let parts = match (api::value_kind(value), api::type_kind(ty)) {
            (kind::ZERO | kind::UNDEF | kind::POISON, _) => 0,
            (kind::DATA_ARRAY, _) if api::is_string(value) != 0 => {
                put(&api::string(value));
                0
            }
            (_, shape::STRUCT) => api::count_fields(ty),
            (_, shape::ARRAY) => api::array_length(ty) as u32,
            (_, shape::VECTOR) if api::bits_of(layout, api::element_type(ty)) < 8 => {
                for lane in 0..api::vector_length(ty) {
                    let set = self.scalar(module, api::element(value, lane).some()?)?
                        == OperandKind::Int(1);
                    data.bytes[at as usize + lane as usize / 8] |= u8::from(set) << (lane % 8);
                }
                0
            }
            (_, shape::VECTOR) => api::vector_length(ty),
            _ => {
                match self.scalar(module, value)? {
                    OperandKind::Int(bits) => put(bits
                        .to_le_bytes()
                        .get(..lower_type(layout, ty).size() as usize)?),
                    OperandKind::Global(id, offset) => {
                        data.relocations.push((at, Address::Global(id, offset)))
                    }
                    OperandKind::Function(id) => data.relocations.push((at, Address::Function(id))),
                    _ => {}
                }
                0
            }
        };
        for index in 0..parts {
            self.write(
                module,
                api::element(value, index).some()?,
                at + part(layout, ty, index).0,
                data,
            )?;
        }
        Some(())
    }
}

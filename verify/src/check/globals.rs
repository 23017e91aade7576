//! The first contents of statics and constants, and of the objects that models stand in for.

use std::rc::Rc;

use super::Analysis;
use super::domain::{Cell, END, Kind, Obj, Piece, Record, Taint, Val};
use super::models::Special;
use super::state::{Flow, Object, Sharing};
use super::trusted;
use crate::ir::{Address, Data, FuncId, GlobalId};

/// A table of more bytes than this is taken as unknown, which costs less than reading it.
const LARGEST_TABLE: usize = 4096;

pub fn function_pointer(function: FuncId) -> Val {
    Piece::pointer(Obj::new(Kind::Function, function.index()), 0, 1).into()
}

/// Unknown bytes, and pointers to more of the same.
pub fn opaque(obj: Obj, taint: Taint) -> Val {
    Val::blend(
        [
            &Val::from(Piece::pointer(obj, 0, 1).anywhere()),
            &Val::unknown(8, taint),
        ],
        8,
    )
}

impl Analysis<'_> {
    pub(super) fn global_pointer(&mut self, id: GlobalId, offset: i64) -> Val {
        self.notice_destructor(id);
        Piece::pointer(
            Obj::new(Kind::Global, id.index()),
            offset,
            self.module.global(id).align,
        )
        .into()
    }

    /// Constant data, in cells of at most `width` bytes.
    pub(super) fn record_of(&mut self, data: &Data, width: usize) -> Record {
        let size = data.bytes.len();
        if data.relocations.is_empty() && size > LARGEST_TABLE {
            let zero = data.bytes.iter().all(|&byte| byte == 0);
            let val = if zero {
                Val::exact(0)
            } else {
                Val::unknown(8, Taint::NONE)
            };
            return Record::of(val, size.min(END as usize) as u32);
        }
        let mut relocations = data.relocations.iter().peekable();
        let (mut cells, mut at) = (Vec::new(), 0);
        while at < size {
            let (val, length) = match relocations.next_if(|(offset, _)| *offset as usize == at) {
                Some(&(_, Address::Function(id))) => (function_pointer(id), 8),
                Some(&(_, Address::Global(id, offset))) => (self.global_pointer(id, offset), 8),
                None => {
                    let limit = relocations
                        .peek()
                        .map_or(size, |(offset, _)| *offset as usize);
                    let bytes = &data.bytes[at..limit.min(at + width)];
                    (
                        Val::exact(
                            bytes
                                .iter()
                                .rev()
                                .fold(0, |value, &byte| value << 8 | u64::from(byte)),
                        ),
                        bytes.len(),
                    )
                }
            };
            cells.push(Cell {
                at: at as u32,
                size: length as u32,
                val,
            });
            at += length;
        }
        cells.into()
    }

    /// What an object holds. Reading a shared one makes the work depend on it.
    pub(super) fn object(&mut self, flow: &Flow, obj: Obj) -> Option<Rc<Object>> {
        if obj.is_local() {
            return flow.object(obj).cloned();
        }
        self.store.read(obj).or_else(|| {
            self.sharing(obj)?;
            self.store.read(obj)
        })
    }

    /// How writes to an object of the store count. It is created on first use.
    pub(super) fn sharing(&mut self, obj: Obj) -> Option<Sharing> {
        if let Some(sharing) = self.store.sharing(obj) {
            return Some(sharing);
        }
        let (record, size, sharing) = match obj.kind() {
            Kind::Global => self.initial(GlobalId(obj.index() as u32)),
            Kind::Special => Special::of(obj).contents()?,
            Kind::Code => (
                Record::of(opaque(obj, Taint::NONE), END),
                END,
                Sharing::Constant,
            ),
            _ => return None,
        };
        let object = Object {
            bytes: record.into(),
            size,
            stack: false,
            many: true,
            released: true,
            guarded: false,
            declared: Taint::NONE,
        };
        self.store.create(obj, Rc::new(object), sharing);
        Some(sharing)
    }

    fn initial(&mut self, id: GlobalId) -> (Record, u32, Sharing) {
        let global = self.module.global(id);
        let sharing = match global.constant {
            true => Sharing::Constant,
            false if trusted::is_harmless_static(&global.name) => Sharing::Harmless,
            false => Sharing::Mutable,
        };
        if global.name.ends_with("::GLOBAL_PANIC_COUNT") {
            return (Record::of(Val::unknown(8, Taint::NONE), 8), 8, sharing);
        }
        let Some(data) = &global.init else {
            return (
                Record::of(opaque(Special::Foreign.obj(), Taint::NONE), END),
                END,
                sharing,
            );
        };
        // Text goes in whole words. Anything else is likely to have fields as wide as it is aligned.
        let width = if global.align == 1 && global.size > 4 {
            8
        } else {
            global.align.clamp(1, 8)
        };
        (
            self.record_of(data, width as usize),
            global.size.min(END.into()) as u32,
            sharing,
        )
    }
}

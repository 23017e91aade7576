//! Finds the definition of each symbol among a program's object files and libraries.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use object::read::archive::{ArchiveFile, ArchiveMember};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use rustc_hash::FxHashMap;

use super::api::{self, Mapped, Session, Unit, Value, kind};

const BITCODE: &[u8] = b"BC\xc0\xde";

/// `LLVMLinkage`.
pub(super) const EXTERNAL: u32 = 0;
const AVAILABLE_EXTERNALLY: u32 = 1;
const INTERNAL: u32 = 8;
const PRIVATE: u32 = 9;

pub(super) struct Linker {
    pub(super) session: Session,
    defined: FxHashMap<String, Value>,
    /// The symbols of std, whose members are read only when one is needed.
    unread: FxHashMap<Box<[u8]>, (Mapped, Range<usize>)>,
}

impl Linker {
    pub(super) fn new() -> Self {
        Self {
            session: Session::new(),
            defined: FxHashMap::default(),
            unread: FxHashMap::default(),
        }
    }

    /// Reads an object file, or each member of a library. Machine code, as from C, is left out.
    pub(super) fn add(&mut self, path: &Path) -> Result<Vec<Unit>> {
        let file = self.session.map(path)?;
        let bytes = self.session.bytes(file);
        let mut members = Vec::new();
        match ArchiveFile::parse(bytes) {
            Ok(archive) => {
                for member in archive.members() {
                    members.push(range(
                        &member.with_context(|| format!("{} is damaged", path.display()))?,
                    ));
                }
            }
            Err(_) => members.push(0..bytes.len()),
        }
        let bitcode: Vec<_> = members
            .into_iter()
            .filter_map(|member| bitcode(bytes, member))
            .collect();
        let unreadable = || {
            format!(
                "the toolchain's LLVM cannot read the bitcode in {}",
                path.display()
            )
        };
        bitcode
            .into_iter()
            .map(|range| self.read(file, range).with_context(unreadable))
            .collect()
    }

    /// Notes the symbols that a library defines.
    pub(super) fn offer(&mut self, path: &Path) -> Result<()> {
        let file = self.session.map(path)?;
        let mut index = || {
            let archive = ArchiveFile::parse(self.session.bytes(file))?;
            for symbol in archive.symbols()?.into_iter().flatten() {
                let symbol = symbol?;
                let member = range(&archive.member(symbol.offset())?);
                self.unread
                    .entry(symbol.name().into())
                    .or_insert((file, member));
            }
            Ok(())
        };
        index().map_err(|error: object::Error| {
            anyhow::anyhow!("{} is damaged: {error}", path.display())
        })
    }

    fn read(&mut self, file: Mapped, bitcode: Range<usize>) -> Option<Unit> {
        let unit = self.session.read(file, bitcode)?;
        for value in api::functions(unit)
            .chain(api::globals(unit))
            .chain(api::aliases(unit))
        {
            if is_definition(value) && !is_local(value) {
                self.defined.entry(api::name(value)).or_insert(value);
            }
        }
        Some(unit)
    }

    /// The symbols that one unit can refer to in another.
    pub(super) fn symbols(&self) -> impl Iterator<Item = &str> {
        let unread = self
            .unread
            .keys()
            .filter_map(|symbol| str::from_utf8(symbol).ok());
        self.defined.keys().map(String::as_str).chain(unread)
    }

    /// The definition of a symbol, if the program has it as bitcode.
    pub(super) fn find(&mut self, symbol: &str) -> Option<Value> {
        if !self.defined.contains_key(symbol) {
            let (file, member) = self.unread.remove(symbol.as_bytes())?;
            let bitcode = bitcode(self.session.bytes(file), member)?;
            self.read(file, bitcode);
        }
        self.defined.get(symbol).copied().map(without_alias)
    }

    /// The definition of a function or global, or else its declaration.
    pub(super) fn resolve(&mut self, value: Value) -> Value {
        let found = if is_local(value) {
            None
        } else {
            self.find(&api::name(value))
        };
        found.unwrap_or_else(|| without_alias(value))
    }
}

pub(super) fn is_definition(value: Value) -> bool {
    api::is_declaration(value) == 0 && api::linkage(value) != AVAILABLE_EXTERNALLY
}

/// Whether other units cannot name it.
pub(super) fn is_local(value: Value) -> bool {
    matches!(api::linkage(value), INTERNAL | PRIVATE)
}

pub(super) fn without_alias(mut value: Value) -> Value {
    while api::value_kind(value) == kind::ALIAS {
        value = api::aliasee(value);
    }
    value
}

fn range(member: &ArchiveMember) -> Range<usize> {
    let (start, length) = member.file_range();
    start as usize..(start + length) as usize
}

/// The bitcode in an object file: all of it, or the section in which std's objects carry theirs.
fn bitcode(file: &[u8], member: Range<usize>) -> Option<Range<usize>> {
    let bytes = file.get(member.clone())?;
    if bytes.starts_with(BITCODE) {
        return Some(member);
    }
    let object = ElfFile64::<Endianness>::parse(bytes).ok()?;
    let (start, length) = object.section_by_name(".llvmbc")?.file_range()?;
    let start = member.start + start as usize;
    Some(start..start + length as usize)
}

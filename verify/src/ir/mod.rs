//! A whole program as plain data: what both engines read.
//!
//! Everything is named by a small index. Sizes and offsets are in bytes, pointers are 64 bits
//! wide and little-endian. Most of std is never reached, so a [`Module`] asks its [`Source`] for
//! a function, body or global only when an engine first asks for it.

mod body;
mod cfg;
mod edit;
mod layout;
mod location;
mod operands;
mod print;

use std::cell::{OnceCell, RefCell};

use elsa::FrozenVec;

pub use body::*;
pub(crate) use cfg::post_order;
pub use cfg::{Cfg, Dominators, Loop, Loops};
pub use layout::{Field, Layout, Shape, Variant};
pub use location::{File, Location, Origin, Position};

use crate::policy::External;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// The number, for indexing a table.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A function of the [`Module`].
    FuncId,
    /// A static or constant of the [`Module`].
    GlobalId,
    /// A source [`Location`] of the [`Module`].
    LocId,
    /// A source [`File`] of the [`Module`].
    FileId,
    /// A type's [`Layout`] in the [`Module`].
    LayoutId,
    /// A block of one [`Body`].
    BlockId,
    /// A parameter or an instruction's result in one [`Body`]. Parameters come first.
    ValueId,
    /// An aggregate or vector constant of one [`Body`].
    DataId,
}

/// A function's name and signature. Its code is [`Module::body`].
#[derive(Clone, Debug)]
pub struct Function {
    /// The linker's name.
    pub symbol: String,
    /// The demangled name, with generic arguments: `<alloc::vec::Vec<u8>>::push`.
    pub name: String,
    /// The name without generic arguments: `<alloc::vec::Vec>::push`, `core::mem::swap`,
    /// `<alloc::string::String as core::fmt::Write>::write_str`.
    pub path: String,
    /// The parameters.
    pub params: Vec<Param>,
    /// The type of the result.
    pub result: Type,
    /// Whether it is declared never to return (it may still unwind).
    pub no_return: bool,
    /// Whether it is declared never to unwind.
    pub no_unwind: bool,
    /// What it does, if the table of external functions knows it. It then has no body.
    pub external: Option<External>,
}

/// A parameter of a [`Function`].
#[derive(Clone, Copy, Debug)]
pub struct Param {
    /// Its type.
    pub ty: Type,
    /// The size of the result, if this points to where the result is written.
    pub sret: Option<u64>,
    /// The size of the pointee, if the callee gets a copy of it (the C ABI only).
    pub byval: Option<u64>,
    /// How many bytes it is known to point to. Unoptimised code leaves this at zero.
    pub dereferenceable: u64,
    /// Whether the callee is known not to write through it.
    pub read_only: bool,
}

/// A static, a constant or a vtable.
#[derive(Debug)]
pub struct Global {
    /// The demangled name.
    pub name: String,
    /// Its size.
    pub size: u64,
    /// Its alignment.
    pub align: u64,
    /// Whether it is never written.
    pub constant: bool,
    /// Whether each thread has its own.
    pub thread_local: bool,
    /// What it holds when `main` starts. `None` means unknown: it is defined outside the program,
    /// or set before `main` as std's `ARGC` and `ARGV` are.
    pub init: Option<Data>,
}

/// Constant bytes with addresses among them. Undefined bytes read as zero.
#[derive(Clone, Debug, Default)]
pub struct Data {
    /// The bytes, which are zero under each relocation.
    pub bytes: Vec<u8>,
    /// The addresses, by ascending offset. Each is eight bytes wide.
    pub relocations: Vec<(u64, Address)>,
}

/// An address that the linker fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// A global, and an offset into it.
    Global(GlobalId, i64),
    /// A function.
    Function(FuncId),
}

/// Where an analysis starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The function.
    pub function: FuncId,
    /// How it is called.
    pub kind: EntryKind,
}

/// How an [`Entry`] is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// Called once, on fresh statics, with public arguments if it has any. What it returns is the
    /// exit code. For Rust's `main` this is std's closure that calls it and reports its result.
    Main,
    /// A library's function. Its arguments are unknown and public, and so is all that they reach.
    /// A program may call the entries of this kind any number of times, in any order.
    Public,
}

/// What a [`Module`] is read from.
pub trait Source {
    /// Reads a function's name and signature.
    fn function(&mut self, module: &Module, id: FuncId) -> Function;
    /// Reads a function's code, if the program has it.
    fn body(&mut self, module: &Module, id: FuncId) -> Option<Body>;
    /// Reads a global.
    fn global(&mut self, module: &Module, id: GlobalId) -> Global;
    /// Finds an exported function by its path.
    fn find(&mut self, module: &Module, path: &str) -> Option<FuncId>;
    /// Reads a type's layout.
    fn layout(&mut self, module: &Module, id: LayoutId) -> Layout;
    /// Reads a function's generic type arguments.
    fn type_arguments(&mut self, module: &Module, id: FuncId) -> Vec<LayoutId>;
}

#[derive(Default)]
struct FunctionSlot {
    function: OnceCell<Function>,
    body: OnceCell<Option<Body>>,
}

/// One program: a crate, its dependencies and std.
///
/// Indices are dense, and are handed out as code is read, so tables keyed by them must grow.
#[derive(Default)]
pub struct Module {
    /// Where `check` starts.
    pub entries: Vec<Entry>,
    /// The `#[used]` statics of the crate being checked, which nothing need refer to.
    pub used: Vec<GlobalId>,
    functions: FrozenVec<Box<FunctionSlot>>,
    globals: FrozenVec<Box<OnceCell<Global>>>,
    layouts: FrozenVec<Box<OnceCell<Layout>>>,
    locations: RefCell<Vec<Location>>,
    files: FrozenVec<Box<File>>,
    source: OnceCell<RefCell<Box<dyn Source>>>,
}

impl Module {
    /// A function's name and signature.
    pub fn function(&self, id: FuncId) -> &Function {
        let slot = &self.functions[id.index()].function;
        slot.get_or_init(|| self.source().function(self, id))
    }

    /// A function's code. There is none for an external function, known or not.
    pub fn body(&self, id: FuncId) -> Option<&Body> {
        if self.function(id).external.is_some() {
            return None;
        }
        let slot = &self.functions[id.index()].body;
        slot.get_or_init(|| self.source().body(self, id)).as_ref()
    }

    /// The function of std with this [path](Function::path), if that is exported and not generic.
    pub fn find(&self, path: &str) -> Option<FuncId> {
        self.source().find(self, path)
    }

    /// A static or constant.
    pub fn global(&self, id: GlobalId) -> &Global {
        self.globals[id.index()].get_or_init(|| self.source().global(self, id))
    }

    /// The text of a `&'static str` that points `offset` bytes into a constant.
    pub fn text(&self, id: GlobalId, offset: u64, length: u64) -> Option<&str> {
        let bytes = &self.global(id).init.as_ref()?.bytes;
        str::from_utf8(bytes.get(offset as usize..)?.get(..length as usize)?).ok()
    }

    pub(crate) fn set_source(&mut self, source: Box<dyn Source>) {
        self.source = OnceCell::from(RefCell::new(source));
    }

    pub(crate) fn add_function(&self) -> FuncId {
        self.functions.push(Box::default());
        FuncId(self.functions.len() as u32 - 1)
    }

    pub(crate) fn add_global(&self) -> GlobalId {
        self.globals.push(Box::default());
        GlobalId(self.globals.len() as u32 - 1)
    }

    fn source(&self) -> std::cell::RefMut<'_, Box<dyn Source>> {
        let source = self.source.get().expect("indices come from a source");
        source.borrow_mut()
    }
}

//! Rust types as debug information describes them. Only the user's own crates have it in full.

use super::{FuncId, LayoutId, Module};

/// How a Rust type lies in memory.
#[derive(Debug)]
pub struct Layout {
    /// Its path, with generic arguments: `alloc::vec::Vec<u8, alloc::alloc::Global>`, `&str`.
    pub name: String,
    /// Its size.
    pub size: u64,
    /// Its parts.
    pub shape: Shape,
    /// Its generic type arguments, such as the element type of a `Vec`.
    pub arguments: Vec<LayoutId>,
}

/// The parts of a [`Layout`].
#[derive(Debug)]
pub enum Shape {
    /// A number, `bool`, `char`, `()`, or an enum without fields.
    Scalar,
    /// A thin reference, `Box` or raw pointer. A function pointer has no pointee.
    Pointer(Option<LayoutId>),
    /// A struct, tuple or closure. A slice pointer has the fields `data_ptr` and `length`, and a
    /// trait object `pointer` and `vtable`. A tuple's fields are `__0`, `__1` and so on.
    Struct(Vec<Field>),
    /// A union.
    Union(Vec<Field>),
    /// As many elements of this type as fit.
    Array(LayoutId),
    /// An enum or a future.
    Enum {
        /// The integer that tells the variants apart. It may be a niche in one of their fields.
        tag: Option<Field>,
        /// The variants.
        variants: Vec<Variant>,
    },
}

/// A field of a struct or union.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Where it starts.
    pub offset: u64,
    /// Its type.
    pub layout: LayoutId,
}

/// A variant of an enum.
#[derive(Clone, Debug)]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// The tag's value, or `None` for the variant that has all the other values.
    pub tag: Option<u128>,
    /// A struct as large as the whole enum, with the variant's fields in their places.
    pub layout: LayoutId,
}

impl Module {
    /// A type's layout.
    pub fn layout(&self, id: LayoutId) -> &Layout {
        self.layouts[id.index()].get_or_init(|| self.source().layout(self, id))
    }

    /// The generic type arguments of a function that was instantiated in the user's crates.
    pub fn type_arguments(&self, id: FuncId) -> Vec<LayoutId> {
        self.source().type_arguments(self, id)
    }

    pub(crate) fn add_layout(&self) -> LayoutId {
        self.layouts.push(Box::default());
        LayoutId(self.layouts.len() as u32 - 1)
    }
}

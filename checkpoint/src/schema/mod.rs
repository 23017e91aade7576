//! Types as data: stored in files, and used to walk bytes without building values.

pub(crate) mod migrate;
pub(crate) mod path;
mod scan;
pub(crate) mod stored;
mod survey;

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::{PoisonError, RwLock};

pub(crate) use scan::{Context, Edge, Scanner, Target};
pub(crate) use survey::Survey;

use crate::discard::Garbage;
use crate::read::Reader;
use crate::save::Saver;
use crate::walk::{Custom, Facts, Step, Stop, Walk};

/// The index of a type in a schema. The root's is 0.
pub type TypeRef = usize;

/// How a type's bytes are laid out. The numbers are stored in files.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    Scalar = 0,
    Text = 1,
    Struct = 2,
    Enum = 3,
    Object = 4,
    Array = 5,
    Slice = 6,
    Entries = 7,
    Cell = 8,
    Indirect = 9,
    Strong = 10,
    Weak = 11,
    Converted = 12,
    Logged = 13,
    Handle = 14,
}

type Build = fn(&mut Reader<'_>) -> Step<Box<dyn Garbage>>;
type Prepare = Box<dyn Fn(&mut Reader<'_>) -> Step<Box<dyn Any>> + Send + Sync>;
type MakeDefault = Box<dyn Fn() -> Option<Vec<u8>> + Send + Sync>;

/// A name, and those that it had before.
pub type Names = &'static [&'static str];

/// One type of a schema.
pub struct Type {
    pub(crate) kind: Kind,
    pub(crate) name: &'static str,
    pub(crate) former_names: Names,
    /// The bytes of a scalar or of a tag, or the length of an array.
    pub(crate) size: usize,
    /// A struct has one, and so has a type that wraps others.
    pub(crate) variants: Vec<Variant>,

    // The rest is not stored.
    pub(crate) facts: Facts,
    /// What the type's body adds to the load.
    pub(crate) weight: usize,
    /// Whether the contents can change behind a shared reference.
    pub(crate) mutable: bool,
    /// Whether an `Object` may have tag 0.
    pub(crate) dangles: bool,
    /// The strong pointer to a node of a `Strong` or `Weak`.
    pub(crate) node: Option<TypeId>,
    /// Fails on the bytes of a scalar or a text that are no value.
    pub(crate) check: Option<fn(&mut Reader<'_>) -> Step>,
    pub(crate) build: Option<Build>,
    pub(crate) prepare: Option<Prepare>,
}

/// One variant of an enum, or the fields of a struct.
pub struct Variant {
    pub(crate) name: &'static str,
    pub(crate) former_names: Names,
    /// Whether older files may lack it.
    pub(crate) added: bool,
    pub(crate) fields: Vec<Field>,
}

/// One stored field.
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) former_names: Names,
    pub(crate) ty: TypeRef,
    /// Gives the bytes for files that lack the field.
    pub(crate) default: Option<MakeDefault>,
}

impl Type {
    pub(crate) fn new(kind: Kind, name: &'static str, facts: Facts) -> Self {
        Self {
            kind,
            name,
            former_names: &[],
            size: 0,
            variants: Vec::new(),
            facts,
            weight: 0,
            mutable: false,
            dangles: false,
            node: None,
            check: None,
            build: None,
            prepare: None,
        }
    }

    /// A scalar or a text, which is checked by building one.
    pub(crate) fn leaf<T: Walk>(kind: Kind, name: &'static str) -> Self {
        Self {
            size: if kind == Kind::Scalar {
                T::FACTS.min
            } else {
                0
            },
            check: Some(|reader| T::build(reader).map(drop)),
            ..Self::new(kind, name, T::FACTS)
        }
    }

    /// A type whose body may be a record of its own.
    pub(crate) fn pointer<P: Walk>(
        kind: Kind,
        name: &'static str,
        body: TypeRef,
        weight: usize,
    ) -> Self {
        Self {
            weight,
            build: Some(|reader| Ok(Box::new(P::build(reader)?))),
            ..Self::new(kind, name, P::FACTS).around(&[body])
        }
    }

    pub(crate) fn around(self, inner: &[TypeRef]) -> Self {
        let fields = inner.iter().map(|&ty| Field::new("", &[], ty)).collect();
        let variants = vec![Variant::new("", &[], false, fields)];
        Self { variants, ..self }
    }

    pub(crate) fn mutable(self) -> Self {
        let mutable = true;
        Self { mutable, ..self }
    }

    /// A struct.
    pub fn record<T: Walk>(name: &'static str, former_names: Names, fields: Vec<Field>) -> Self {
        Self {
            former_names,
            variants: vec![Variant::new("", &[], false, fields)],
            ..Self::new(Kind::Struct, name, T::FACTS)
        }
    }

    /// An enum.
    pub fn choice<T: Walk>(
        name: &'static str,
        former_names: Names,
        variants: Vec<Variant>,
    ) -> Self {
        Self {
            former_names,
            size: T::TAG_BYTES,
            variants,
            ..Self::new(Kind::Enum, name, T::FACTS)
        }
    }

    /// The types that this one wraps.
    pub(crate) fn wrapped(&self) -> impl Iterator<Item = TypeRef> {
        let fields = self.variants.iter().flat_map(|variant| &variant.fields);
        fields.map(|field| field.ty)
    }

    #[inline]
    pub(crate) fn inner(&self) -> TypeRef {
        self.variants[0].fields[0].ty
    }

    pub(crate) fn bytes_before_marker(&self) -> usize {
        if self.kind == Kind::Strong {
            size_of::<u32>()
        } else {
            0
        }
    }
}

impl Variant {
    pub fn new(name: &'static str, former_names: Names, added: bool, fields: Vec<Field>) -> Self {
        Self {
            name,
            former_names,
            added,
            fields,
        }
    }
}

impl Field {
    pub fn new(name: &'static str, former_names: Names, ty: TypeRef) -> Self {
        Self {
            name,
            former_names,
            ty,
            default: None,
        }
    }

    /// Lets older files lack a field with custom functions.
    pub fn or_custom<T: 'static, C>(self, default: fn() -> T, custom: C) -> Self
    where
        C: Custom<T> + Send + Sync + 'static,
    {
        self.or(default, move |field, saver| custom.save(field, saver))
    }

    /// Lets older files lack the field.
    pub fn or<T: 'static>(
        self,
        default: fn() -> T,
        save: impl Fn(&T, &mut Saver) -> Step + Send + Sync + 'static,
    ) -> Self {
        let make = move || Saver::detached(|saver| save(&default(), saver));
        let default = Some(Box::new(make) as MakeDefault);
        Self { default, ..self }
    }
}

/// Collects the types that a root type leads to.
pub struct Builder {
    types: Vec<Type>,
    index: BTreeMap<TypeId, TypeRef>,
}

impl Builder {
    pub fn of<T: Walk>(&mut self) -> TypeRef {
        self.add::<T>(T::describe)
    }

    /// Adds the type that `Key` stands for, unless it is there.
    pub(crate) fn add<Key: ?Sized + 'static>(
        &mut self,
        describe: impl FnOnce(&mut Self) -> Type,
    ) -> TypeRef {
        let next = self.types.len();
        let ty = *self.index.entry(TypeId::of::<Key>()).or_insert(next);
        if ty == next {
            self.types.push(Type::new(Kind::Handle, "", Facts::UNIT));
            self.types[ty] = describe(self);
        }
        ty
    }
}

/// A root type and all that it leads to.
pub(crate) struct Schema {
    pub types: Vec<Type>,
    index: BTreeMap<TypeId, TypeRef>,
    /// The schema as files store it.
    pub encoded: Vec<u8>,
    /// Whether a key can lead to a shared node that is on a cycle or has cells.
    pub has_pointer_keys: bool,
    pub has_conversions: bool,
    /// Whether a value can change behind a shared reference.
    pub is_mutable: bool,
}

impl Schema {
    pub fn of<T: Walk>() -> &'static Self {
        static KNOWN: RwLock<BTreeMap<TypeId, &'static Schema>> = RwLock::new(BTreeMap::new());
        let id = TypeId::of::<T>();
        if let Some(schema) = KNOWN
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&id)
        {
            return schema;
        }
        let schema = Self::new(Builder::of::<T>);
        let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
        known
            .entry(id)
            .or_insert_with(|| Box::leak(Box::new(schema)))
    }

    fn new(root: fn(&mut Builder) -> TypeRef) -> Self {
        let (types, index) = (Vec::new(), BTreeMap::new());
        let mut builder = Builder { types, index };
        root(&mut builder);
        let Builder { types, index } = builder;

        let of_kind = |kind| types.iter().filter(move |ty| ty.kind == kind);
        let is_pointer = |ty: &&Type| ty.node.is_some();
        let in_keys = reachable(&types, of_kind(Kind::Entries).map(Type::inner));
        let in_nodes = reachable(
            &types,
            in_keys.into_iter().filter(is_pointer).map(Type::inner),
        );
        let has_conversions = of_kind(Kind::Converted).next().is_some();
        Self {
            encoded: stored::encode(&types),
            has_pointer_keys: in_nodes.iter().any(|ty| ty.mutable || is_pointer(ty)),
            has_conversions,
            is_mutable: has_conversions || types.iter().any(|ty| ty.mutable),
            types,
            index,
        }
    }

    pub fn find<T: 'static>(&self) -> Step<TypeRef> {
        self.index.get(&TypeId::of::<T>()).copied().ok_or(Stop)
    }
}

impl Index<TypeRef> for Schema {
    type Output = Type;

    #[inline]
    fn index(&self, ty: TypeRef) -> &Type {
        &self.types[ty]
    }
}

fn reachable(types: &[Type], from: impl Iterator<Item = TypeRef>) -> Vec<&Type> {
    let mut seen = vec![false; types.len()];
    let (mut stack, mut found): (Vec<_>, _) = (from.collect(), Vec::new());
    while let Some(ty) = stack.pop() {
        if !std::mem::replace(&mut seen[ty], true) {
            found.push(&types[ty]);
            stack.extend(types[ty].wrapped());
        }
    }
    found
}

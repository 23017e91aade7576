//! Debug information: source locations and the layouts of types.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::api::{self, Context, Metadata, Value, kind};
use super::constant::integer;
use crate::ir::{
    Field, File, FileId, Layout, LayoutId, LocId, Location, Module, Origin, Shape, Variant,
};

/// DWARF's tags.
const ARRAY: u16 = 0x01;
const MEMBER: u16 = 0x0d;
const POINTER: u16 = 0x0f;
const STRUCT: u16 = 0x13;
const SUBROUTINE: u16 = 0x15;
const TYPEDEF: u16 = 0x16;
const UNION: u16 = 0x17;
const SUBPROGRAM: u16 = 0x2e;
const TYPE_PARAMETER: u16 = 0x2f;
const VARIANT_PART: u16 = 0x33;
const VARIABLE: u16 = 0x34;
const NAMESPACE: u16 = 0x39;

/// A metadata node. The C API has few accessors, so most parts are read by their position.
struct Node {
    value: Value,
    operands: Vec<Value>,
}

impl Node {
    fn new(value: Value) -> Self {
        Self {
            value,
            operands: api::node_operands(value),
        }
    }

    fn at(&self, index: usize) -> Value {
        self.operands.get(index).copied().unwrap_or(Value::NULL)
    }

    fn list(&self, index: usize) -> impl Iterator<Item = Node> + use<> {
        api::node_operands(self.at(index))
            .into_iter()
            .filter_map(Value::some)
            .map(Node::new)
    }

    fn metadata(&self) -> Metadata {
        api::value_as_metadata(self.value)
    }

    fn tag(&self) -> u16 {
        api::node_tag(self.metadata())
    }

    fn name(&self) -> String {
        api::node_text(self.at(2))
    }

    /// The name of a type, namespace or function, after those around it.
    fn path(&self) -> String {
        let outer = self.at(1).some().map(Node::new);
        match outer.filter(|outer| matches!(outer.tag(), NAMESPACE | STRUCT | UNION | SUBPROGRAM)) {
            Some(outer) => format!("{}::{}", outer.path(), self.name()),
            None => self.name(),
        }
    }
}

pub(super) struct DebugInfo {
    context: Context,
    /// Where a type's base type is among its operands. LLVM 21 put the size and offset before it.
    base: usize,
    folders: Vec<(PathBuf, Origin)>,
    files: FxHashMap<Metadata, FileId>,
    paths: FxHashMap<PathBuf, FileId>,
    locations: FxHashMap<Metadata, LocId>,
    interned: FxHashMap<Location, LocId>,
    layout_ids: FxHashMap<Value, LayoutId>,
    layouts: Vec<Value>,
}

impl DebugInfo {
    pub(super) fn new(context: Context, folders: Vec<(PathBuf, Origin)>) -> Self {
        Self {
            context,
            base: if api::major_version() >= 21 { 5 } else { 3 },
            folders,
            files: FxHashMap::default(),
            paths: FxHashMap::default(),
            locations: FxHashMap::default(),
            interned: FxHashMap::default(),
            layout_ids: FxHashMap::default(),
            layouts: Vec::new(),
        }
    }

    pub(super) fn origin(&self, path: &Path) -> Origin {
        let around = self
            .folders
            .iter()
            .filter(|(folder, _)| path.starts_with(folder));
        let nearest = around.max_by_key(|(folder, _)| folder.as_os_str().len());
        // The paths of a released std start at `/rustc/HASH`, or are relative.
        let released =
            || path.is_relative() || path.starts_with("/rustc") || path.starts_with("/rust/deps");
        nearest.map_or_else(
            || {
                if released() {
                    Origin::Std
                } else {
                    Origin::User
                }
            },
            |found| found.1,
        )
    }

    pub(super) fn file(&mut self, module: &Module, path: PathBuf) -> FileId {
        let origin = self.origin(&path);
        *self
            .paths
            .entry(path.clone())
            .or_insert_with(|| module.add_file(File { path, origin }))
    }

    fn scope_file(&mut self, module: &Module, scope: Metadata) -> Option<FileId> {
        let node = api::scope_file(scope).some()?;
        if !self.files.contains_key(&node) {
            let id = self.file(module, api::file_path(node));
            self.files.insert(node, id);
        }
        Some(self.files[&node])
    }

    pub(super) fn intern(&mut self, module: &Module, location: Location) -> LocId {
        *self
            .interned
            .entry(location)
            .or_insert_with(|| module.add_location(location))
    }

    pub(super) fn location(&mut self, module: &Module, node: Metadata) -> Option<LocId> {
        if let Some(&known) = self.locations.get(&node.some()?) {
            return Some(known);
        }
        let location = Location {
            file: self.scope_file(module, api::location_scope(node))?,
            line: api::location_line(node),
            column: api::location_column(node),
            inlined_at: self.location(module, api::location_inlined_at(node)),
        };
        let id = self.intern(module, location);
        self.locations.insert(node, id);
        Some(id)
    }

    /// Where a function is declared. Its code must have been read.
    pub(super) fn declaration(&mut self, module: &Module, function: Value) -> Option<LocId> {
        let node = api::subprogram(function).some()?;
        let (file, line) = (self.scope_file(module, node)?, api::subprogram_line(node));
        Some(self.intern(
            module,
            Location {
                file,
                line,
                column: 0,
                inlined_at: None,
            },
        ))
    }

    fn subprogram(&self, function: Value) -> Option<Node> {
        Some(Node::new(api::metadata_as_value(
            self.context,
            api::subprogram(function).some()?,
        )))
    }

    pub(super) fn type_arguments(&mut self, module: &Module, function: Value) -> Vec<LayoutId> {
        self.subprogram(function)
            .map_or_else(Vec::new, |node| self.parameters(module, node.list(9)))
    }

    /// A function's result type, and then its parameters' types. `()` is null.
    fn signature(&self, function: Value) -> Vec<Value> {
        let types = |node: Node| api::node_operands(Node::new(node.at(4)).at(self.base));
        self.subprogram(function).map_or_else(Vec::new, types)
    }

    /// The type that a function returns.
    pub(super) fn result(&mut self, module: &Module, function: Value) -> Option<LayoutId> {
        self.layout_id(module, *self.signature(function).first()?)
    }

    pub(super) fn static_type(&mut self, module: &Module, global: Value) -> Option<LayoutId> {
        let expression = Node::new(api::metadata_as_value(
            self.context,
            api::debug_attachment(global)?,
        ));
        self.layout_id(module, Node::new(expression.at(0)).at(3))
    }

    /// The name and type of each of a function's variables. Its result and parameters also go by
    /// the names that MIR gives them: `_0`, `_1` and so on.
    pub(super) fn variables(
        &mut self,
        module: &Module,
        function: Value,
    ) -> Vec<(String, LayoutId)> {
        let nodes = self
            .subprogram(function)
            .into_iter()
            .flat_map(|node| node.list(7));
        let named = nodes
            .filter(|node| node.tag() == VARIABLE)
            .map(|node| (api::node_text(node.at(1)), node.at(3)));
        let numbered = self
            .signature(function)
            .into_iter()
            .enumerate()
            .map(|(index, ty)| (format!("_{index}"), ty));
        let all = named.filter(|(name, _)| !name.is_empty()).chain(numbered);
        all.filter_map(|(name, ty)| Some((name, self.layout_id(module, ty)?)))
            .collect()
    }

    fn parameters(&mut self, module: &Module, nodes: impl Iterator<Item = Node>) -> Vec<LayoutId> {
        let types = nodes.filter(|node| node.tag() == TYPE_PARAMETER);
        types
            .filter_map(|node| self.layout_id(module, node.at(1)))
            .collect()
    }

    fn layout_id(&mut self, module: &Module, ty: Value) -> Option<LayoutId> {
        match api::node_tag(api::value_as_metadata(ty.some()?)) {
            SUBROUTINE => None,
            TYPEDEF => self.layout_id(module, Node::new(ty).at(self.base)),
            _ => Some(*self.layout_ids.entry(ty).or_insert_with(|| {
                self.layouts.push(ty);
                module.add_layout()
            })),
        }
    }

    pub(super) fn layout(&mut self, module: &Module, id: LayoutId) -> Layout {
        let (node, base) = (Node::new(self.layouts[id.index()]), self.base);
        let mut arguments = Vec::new();
        let shape = match node.tag() {
            POINTER => Shape::Pointer(self.layout_id(module, node.at(base))),
            ARRAY => self
                .layout_id(module, node.at(base))
                .map_or(Shape::Scalar, Shape::Array),
            tag @ (STRUCT | UNION) => {
                arguments = self.parameters(module, node.list(base + 3));
                let members = node.list(base + 1).filter(|member| member.tag() == MEMBER);
                let fields = members
                    .filter_map(|member| self.field(module, &member))
                    .collect();
                match node
                    .list(base + 1)
                    .find(|member| member.tag() == VARIANT_PART)
                {
                    Some(part) => self.variants(module, &part),
                    None if tag == UNION => Shape::Union(fields),
                    None => Shape::Struct(fields),
                }
            }
            _ => Shape::Scalar,
        };
        Layout {
            name: node.path(),
            size: api::type_bits(node.metadata()) / 8,
            shape,
            arguments,
        }
    }

    fn field(&mut self, module: &Module, member: &Node) -> Option<Field> {
        let layout = self.layout_id(module, member.at(self.base))?;
        Some(Field {
            name: member.name(),
            offset: api::type_offset(member.metadata()) / 8,
            layout,
        })
    }

    fn variants(&mut self, module: &Module, part: &Node) -> Shape {
        let base = self.base;
        let tag = part
            .at(base + 5)
            .some()
            .and_then(|member| self.field(module, &Node::new(member)));
        let variants = part.list(base + 1).filter_map(|member| {
            let Field { name, layout, .. } = self.field(module, &member)?;
            let tag = member
                .at(base + 1)
                .some()
                .filter(|&tag| api::value_kind(tag) == kind::INT);
            Some(Variant {
                name,
                tag: tag.map(integer),
                layout,
            })
        });
        Shape::Enum {
            tag,
            variants: variants.collect(),
        }
    }
}

//! Walks one record by its schema, and lists the pointers that lead out of it.

use super::{Kind, Schema, Type, TypeRef, Variant};
use crate::encoding::{COPIED, Cursor, INLINE, MARKED, READER_DEPTH};
use crate::image::View;
use crate::read::Reader;
use crate::walk::{Step, Stop};

/// What a value lies in, counting from the nearest shared node.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    pub in_key: bool,
    pub in_cell: bool,
    in_proxy: bool,
    load: u32,
    /// The nearest named field.
    pub field: &'static &'static str,
}

impl Context {
    pub const ROOT: Self = Self {
        in_key: false,
        in_cell: false,
        in_proxy: false,
        load: 0,
        field: &"",
    };
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// The record at an offset.
    Record(usize),
    Node(usize),
}

/// A pointer to another record.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub ty: TypeRef,
    /// Where the pointer starts.
    pub at: usize,
    pub target: Target,
    pub context: Context,
}

pub(crate) struct Scanner<'a> {
    schema: &'static Schema,
    pub input: Cursor<'a>,
    /// Whether to check all that a reader would.
    pub strict: bool,
    /// Why a strict scan stopped, if the bytes are not simply malformed.
    pub complaint: Option<&'static str>,
    pub edges: Vec<Edge>,
    /// The outermost fields with custom functions, and where they start.
    pub conversions: Vec<(TypeRef, usize)>,
    /// The number of `Box`es and unique `Rc`s and `Arc`s.
    pub unique_nodes: usize,
    /// Stops the scan at the value that starts there, and fills `trail`.
    pub goal: Option<usize>,
    /// The path to the goal, from its end, once that is found.
    pub trail: Option<Vec<String>>,
    lists: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(schema: &'static Schema, view: View<'a>) -> Self {
        Self::at(schema, Cursor::new(view.bytes), true)
    }

    fn at(schema: &'static Schema, input: Cursor<'a>, lists: bool) -> Self {
        Self {
            schema,
            input,
            strict: false,
            complaint: None,
            edges: Vec::new(),
            conversions: Vec::new(),
            unique_nodes: 0,
            goal: None,
            trail: None,
            lists,
        }
    }

    /// The end of the value at `input`.
    pub fn skip(schema: &'static Schema, ty: TypeRef, input: Cursor<'a>) -> Step<Cursor<'a>> {
        let mut scanner = Self::at(schema, input, false);
        scanner.value(ty, Context::ROOT).map(|()| scanner.input)
    }

    pub fn record(&mut self, ty: TypeRef, offset: usize, context: Context) -> Step {
        self.input.seek(offset)?;
        self.value(ty, Context { load: 0, ..context })
    }

    fn complain(&mut self, complaint: &'static str) -> Step {
        self.complaint = Some(complaint);
        Err(Stop)
    }

    /// Adds to the path if `step` ended at the goal.
    #[inline]
    fn via(&mut self, step: Step, segment: impl Fn(&Self) -> String) -> Step {
        step.inspect_err(|Stop| self.extend_trail(&segment))
    }

    #[cold]
    fn extend_trail(&mut self, segment: &dyn Fn(&Self) -> String) {
        if let Some(mut trail) = self.trail.take() {
            trail.push(segment(self));
            self.trail = Some(trail);
        }
    }

    /// Whether values of this type need not be looked into.
    #[inline]
    fn is_opaque(&self, ty: &Type) -> bool {
        ty.facts.is_fixed() && (ty.facts.any_bits || !self.strict && self.goal.is_none())
    }

    #[inline]
    fn value(&mut self, id: TypeRef, context: Context) -> Step {
        let ty = &self.schema[id];
        if self.is_opaque(ty) {
            return self.input.take(ty.facts.min).map(drop);
        }
        self.look_into(id, ty, context)
    }

    fn look_into(&mut self, id: TypeRef, ty: &'static Type, mut context: Context) -> Step {
        let (start, at) = (self.input, self.input.position());
        if self.goal == Some(at) && !matches!(ty.kind, Kind::Struct | Kind::Array) {
            self.trail = Some(Vec::new());
            return Err(Stop);
        }
        context.in_cell |= ty.mutable;
        match ty.kind {
            Kind::Scalar | Kind::Text => {
                match ty.kind {
                    Kind::Scalar => self.input.take(ty.size)?,
                    _ => self.input.text()?,
                };
                match ty.check.filter(|_| self.strict) {
                    Some(check) => Reader::check(start.rest(), check),
                    None => Ok(()),
                }
            }
            Kind::Struct => self.fields(&ty.variants[0], context),
            Kind::Enum | Kind::Object => {
                let tag = self.input.tag(ty.size)? as usize;
                let exists = tag > 0 || ty.kind == Kind::Enum || ty.dangles;
                let variant = ty.variants.get(tag).filter(|_| exists).ok_or(Stop)?;
                let step = self.fields(variant, context);
                self.via(step, |_| match ty.name {
                    "Option" => String::new(),
                    _ => format!("::{}", variant.name),
                })
            }
            Kind::Array => self.elements(ty.inner(), ty.size, false, context),
            Kind::Slice => {
                let count = self.input.count()?;
                self.elements(ty.inner(), count, true, context)
            }
            Kind::Entries => self.entries(ty, context),
            Kind::Cell => self.value(ty.inner(), context),
            Kind::Indirect => {
                self.unique_nodes += usize::from(ty.name == "Box");
                self.body(id, at, context)
            }
            Kind::Strong | Kind::Weak => match (self.input.u32()? as usize).checked_sub(1) {
                Some(_) if context.in_proxy => self.complain("a custom field has a shared pointer"),
                Some(node) => self.edge(id, at, Target::Node(node), context),
                None if ty.kind == Kind::Weak => Ok(()),
                None => {
                    self.unique_nodes += 1;
                    self.body(id, at, context)
                }
            },
            Kind::Converted => {
                if self.lists && !context.in_proxy {
                    self.conversions.push((id, at));
                }
                context.in_proxy = true;
                match self.input.byte()? {
                    INLINE => self.nested(ty, context),
                    _ => Err(Stop),
                }
            }
            Kind::Logged => match self.input.byte()? {
                COPIED => self.value(ty.inner(), context),
                MARKED if !self.strict => self.input.u64().map(drop),
                _ => Err(Stop),
            },
            Kind::Handle if self.strict => self.complain("it has a handle kept by identity"),
            Kind::Handle => self.input.number().map(drop),
        }
    }

    fn fields(&mut self, variant: &'static Variant, mut context: Context) -> Step {
        let outer = context.field;
        for field in &variant.fields {
            let named = matches!(field.name.as_bytes(), [first, ..] if !first.is_ascii_digit());
            context.field = if named { &field.name } else { outer };
            let step = self.value(field.ty, context);
            self.via(step, |_| match (variant.name, field.name) {
                ("Some", "0") | (_, "") => String::new(),
                (_, name) => format!(".{name}"),
            })?;
        }
        Ok(())
    }

    fn elements(&mut self, id: TypeRef, count: usize, padded: bool, context: Context) -> Step {
        let ty = &self.schema[id];
        if self.is_opaque(ty) && !(padded && ty.facts.min == 0) {
            let bytes = count.checked_mul(ty.facts.min).ok_or(Stop)?;
            return self.input.take(bytes).map(drop);
        }
        for index in 0..count {
            let step = self.value(id, context);
            self.via(step, |_| format!("[{index}]"))?;
            self.input.padding(if padded { ty.facts.min } else { 1 })?;
        }
        Ok(())
    }

    fn entries(&mut self, ty: &Type, context: Context) -> Step {
        let [key, value] = [0, 1].map(|index| ty.variants[0].fields[index].ty);
        let bytes = self.schema[key].facts.min | self.schema[value].facts.min;
        let in_key = true;
        for index in 0..self.input.count()? {
            let start = self.input;
            let step = self.value(key, Context { in_key, ..context });
            self.via(step, |_| format!("[key #{index}]"))?;
            let step = self.value(value, context);
            self.via(step, |scanner| {
                let key = super::path::key(scanner.schema, key, start);
                format!("[{}]", key.unwrap_or_else(|Stop| format!("#{index}")))
            })?;
            self.input.padding(bytes)?;
        }
        Ok(())
    }

    fn body(&mut self, id: TypeRef, at: usize, context: Context) -> Step {
        match self.input.link()? {
            None => self.nested(&self.schema[id], context),
            Some(_) if context.in_proxy => self.complain("a custom field has a link"),
            Some(offset) => self.edge(id, at, Target::Record(offset), context),
        }
    }

    fn nested(&mut self, ty: &Type, mut context: Context) -> Step {
        if ty.weight > 0 && context.load as usize > READER_DEPTH {
            return self.complain("a record is nested too deeply");
        }
        let weight = u32::try_from(ty.weight).unwrap_or(u32::MAX);
        context.load = context.load.saturating_add(weight);
        self.value(ty.inner(), context)
    }

    fn edge(&mut self, ty: TypeRef, at: usize, target: Target, context: Context) -> Step {
        if self.lists {
            self.edges.push(Edge {
                ty,
                at,
                target,
                context,
            });
        }
        Ok(())
    }
}

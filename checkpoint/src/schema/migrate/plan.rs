//! Compares a stored schema with today's, and refuses the changes that were not declared.

use std::collections::BTreeMap;
use std::mem;

use super::{Plan, Source, VariantPlan, changed};
use crate::schema::stored::{StoredType, StoredVariant};
use crate::schema::{Kind, Names, Schema, Type, TypeRef, Variant};
use crate::{Error, Result};

fn is_called(name: &str, former_names: Names, stored: &str) -> bool {
    name == stored || former_names.contains(&stored)
}

pub(super) fn is_same(stored: &StoredType<'_>, ty: &Type) -> bool {
    stored.kind == ty.kind as u8 && is_called(ty.name, ty.former_names, stored.name)
}

pub(super) struct Planner<'a> {
    stored: &'a [StoredType<'a>],
    /// The pairs of a stored type and today's, with their paths, in the order of their plans.
    pairs: Vec<(usize, TypeRef, String)>,
    index: BTreeMap<(usize, TypeRef), usize>,
}

impl<'a> Planner<'a> {
    pub fn run(stored: &'a [StoredType<'a>], schema: &'static Schema) -> Result<Vec<Plan>> {
        let (pairs, index) = (Vec::new(), BTreeMap::new());
        let mut planner = Self {
            stored,
            pairs,
            index,
        };
        planner.pair(0, 0, schema[0].name.to_owned());
        let mut plans = Vec::new();
        while let Some((old, new, path)) = planner.pairs.get_mut(plans.len()) {
            let (old, new, path) = (*old, *new, mem::take(path));
            // An honest file has about one type for each of today's.
            if plans.len() > 16 * schema.types.len() {
                return Err(Error::damaged("its schema has too many types"));
            }
            plans.push(planner.plan(old, &schema[new], &path)?);
        }
        Ok(plans)
    }

    fn pair(&mut self, old: usize, new: TypeRef, path: String) -> usize {
        *self.index.entry((old, new)).or_insert_with(|| {
            self.pairs.push((old, new, path));
            self.pairs.len() - 1
        })
    }

    fn plan(&mut self, old: usize, ty: &'static Type, path: &str) -> Result<Plan> {
        let old = &self.stored[old];
        if !is_same(old, ty) {
            return Err(changed(
                path,
                format!("it was `{}`, and is `{}`", old.name, ty.name),
            ));
        } else if ty.kind == Kind::Array && old.size != ty.size {
            return Err(changed(
                path,
                format!("its length was {}, and is {}", old.size, ty.size),
            ));
        }
        let well_formed = match ty.kind {
            Kind::Enum => old.size == crate::encoding::tag_bytes(old.variants.len()),
            Kind::Object => old.size == ty.size,
            _ => old.size == ty.size && old.variants.len() == ty.variants.len(),
        };
        if !well_formed {
            return Err(Error::damaged("its schema is malformed"));
        }

        let within = |name: &str| match name {
            _ if name.is_empty() || ty.name == "Option" => path.to_owned(),
            _ => format!("{path}::{name}"),
        };
        let mut matched = vec![false; ty.variants.len()];
        let mut variants = Vec::new();
        for stored in &old.variants {
            let path = within(stored.name);
            let is_it =
                |variant: &Variant| is_called(variant.name, variant.former_names, stored.name);
            variants.push(match ty.variants.iter().position(is_it) {
                Some(tag) if mem::replace(&mut matched[tag], true) => {
                    return Err(changed(&path, "two stored variants are now one".into()));
                }
                Some(tag) => Ok(self.fields(stored, tag, &ty.variants[tag], &path)?),
                None if ty.kind == Kind::Object => Err((path, stored.name.to_owned())),
                None => return Err(changed(&path, "the variant was removed".into())),
            });
        }
        if let Some((variant, _)) = ty
            .variants
            .iter()
            .zip(matched)
            .find(|(v, was)| !was && !v.added)
        {
            let change = "the variant is new, and not marked `#[checkpoint(added)]`";
            return Err(changed(&within(variant.name), change.into()));
        }
        let size = old.size;
        Ok(Plan { ty, size, variants })
    }

    fn fields(
        &mut self,
        old: &StoredVariant<'_>,
        tag: usize,
        variant: &Variant,
        path: &str,
    ) -> Result<VariantPlan> {
        let within = |name: &str| match name {
            _ if name.is_empty() || variant.name == "Some" => path.to_owned(),
            _ => format!("{path}.{name}"),
        };
        let mut sources: Vec<Option<Source>> = variant.fields.iter().map(|_| None).collect();
        let mut stored = Vec::new();
        for (index, &(name, ty)) in old.fields.iter().enumerate() {
            let free = variant
                .fields
                .iter()
                .zip(&mut sources)
                .filter(|field| field.1.is_none());
            let Some((field, source)) =
                { free }.find(|(f, _)| is_called(f.name, f.former_names, name))
            else {
                let change = "the field was removed, or renamed without `renamed_from`";
                let new = variant.fields.iter().find(|field| {
                    let known = |old: &(&str, _)| is_called(field.name, field.former_names, old.0);
                    !old.fields.iter().any(known)
                });
                let hint = new.map_or(String::new(), |new| format!(" (`{}` is new)", new.name));
                return Err(changed(&within(name), format!("{change}{hint}")));
            };
            *source = Some(Source::Stored(index));
            stored.push(self.pair(ty, field.ty, within(field.name)));
        }
        let sources = sources
            .into_iter()
            .zip(&variant.fields)
            .map(|(source, field)| {
                let change = match (source, field.default.as_ref()) {
                    (Some(source), _) => return Ok(source),
                    (None, Some(default)) => match default() {
                        Some(bytes) => return Ok(Source::Default(bytes)),
                        None => {
                            "the field is new, and its default has a shared pointer or a handle"
                        }
                    },
                    (None, None) => "the field is new, and has no `#[checkpoint(default)]`",
                };
                Err(changed(&within(field.name), change.into()))
            });
        Ok(VariantPlan {
            tag: tag as u32,
            stored,
            sources: sources.collect::<Result<_>>()?,
        })
    }
}

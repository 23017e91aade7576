//! The statics in which the macros of `ifc` record each annotation.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::api::{self, Unit, Value};
use super::fields::Declared;
use super::{Loader, names};
use crate::ir::{Location, Module, Position};

/// An annotation in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    /// Where it is.
    pub position: Position,
    /// What it does.
    pub kind: SiteKind,
    /// The labels that it names.
    pub names: String,
    /// The path of the item that it is in. For a field: `app::Config.password`.
    pub owner: String,
}

/// What an annotation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SiteKind {
    /// Labels a variable, a parameter or a result.
    Label,
    /// Labels a field.
    Field,
    /// Lowers secrecy.
    Declassify,
    /// Grants trust.
    Endorse,
    /// Passes data to or from a channel.
    Channel,
}

/// A unit's `#[used]` statics.
pub(super) fn used(unit: Unit) -> impl Iterator<Item = Value> {
    let lists = api::globals(unit)
        .filter(|&global| matches!(&*api::name(global), "llvm.used" | "llvm.compiler.used"));
    let lists = lists.filter_map(|list| api::initializer(list).some());
    let items = lists.flat_map(|list| {
        (0..api::count_operands(list) as u32).map(move |index| api::operand(list, index))
    });
    items.filter(|&item| api::value_kind(item) == api::kind::VARIABLE)
}

impl Loader {
    pub(super) fn sites(&mut self, module: &Module, units: &[Unit], root: &Path) -> Vec<Site> {
        let statics = units.iter().flat_map(|&unit| used(unit));
        statics
            .filter_map(|global| self.site(module, global, root))
            .collect()
    }

    /// Checks the labels that the sites name, and notes those of fields.
    pub(super) fn declare(&mut self, module: &Module, sites: &[Site]) -> Result<()> {
        for Site {
            position,
            kind,
            names,
            owner,
        } in sites
        {
            let label = self
                .policy
                .lattice
                .label(names)
                .map_err(|error| anyhow!("{position}: {error}"))?;
            if let (SiteKind::Field, Some((owner, field))) = (kind, owner.rsplit_once('.')) {
                let file = self.debug.file(module, position.file.clone());
                let loc = self.debug.intern(
                    module,
                    Location {
                        file,
                        line: position.line,
                        column: position.column,
                        inlined_at: None,
                    },
                );
                self.fields.declared.push(Declared {
                    owner: owner.into(),
                    field: field.into(),
                    label,
                    loc,
                });
            }
        }
        Ok(())
    }

    fn site(&mut self, module: &Module, global: Value, root: &Path) -> Option<Site> {
        let path = names::path(&names::demangle(&api::name(global)));
        let scope = path.strip_suffix("::__IFC_SITE")?.trim_end_matches("::_");
        let slice = self.data(module, api::initializer(global))?;
        let length = u64::from_le_bytes(*slice.bytes.last_chunk()?);
        let record = self.text(module, slice.relocations.first()?.1, length)?;
        let [kind, names, subject, file, line, column] = record.split('\0').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let kind = match kind {
            "raise" => SiteKind::Label,
            "field" => SiteKind::Field,
            "declassify" => SiteKind::Declassify,
            "endorse" => SiteKind::Endorse,
            _ => SiteKind::Channel,
        };
        let file = root.join(file);
        let origin = self.debug.origin(&file);
        Some(Site {
            position: Position {
                file,
                line: line.parse().ok()?,
                column: column.parse().ok()?,
                origin,
            },
            kind,
            names: names.into(),
            owner: if subject.is_empty() {
                scope.into()
            } else {
                format!("{scope}::{subject}")
            },
        })
    }
}

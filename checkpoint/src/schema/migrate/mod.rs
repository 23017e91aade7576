//! Rewrites the bytes of an earlier version of a type as those of today's.

mod plan;
mod rewrite;

use plan::{Planner, is_same};

use super::{Schema, Type, stored};
use crate::image::{Image, View};
use crate::walk::Stop;
use crate::{Error, Result};

/// How to turn one stored type into one of today's.
struct Plan {
    ty: &'static Type,
    /// The stored size of a scalar or a tag.
    size: usize,
    /// By stored tag. A trait object's tag that no type has today is `Err`, with its path and name.
    variants: Vec<Result<VariantPlan, (String, String)>>,
}

struct VariantPlan {
    tag: u32,
    /// The plans of the stored fields.
    stored: Vec<usize>,
    /// Where today's fields come from.
    sources: Vec<Source>,
}

enum Source {
    Stored(usize),
    Default(Vec<u8>),
}

pub(crate) fn convert(stored: &[u8], schema: &'static Schema, view: View<'_>) -> Result<Image> {
    let stored =
        stored::decode(stored).map_err(|Stop| Error::damaged("its schema is malformed"))?;
    if !is_same(&stored[0], &schema[0]) {
        let (expected, found) = (schema[0].name.to_owned(), stored[0].name.to_owned());
        return Err(Error::WrongType { expected, found });
    }
    let plans = Planner::run(&stored, schema)?;
    rewrite::rewrite(&plans, view)
}

fn changed(path: &str, change: String) -> Error {
    let path = path.to_owned();
    Error::Changed { path, change }
}

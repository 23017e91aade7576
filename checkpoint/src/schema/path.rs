//! Names the value at a position, for an error message. A walk that succeeds pays nothing for it.

use std::mem;

use super::{Context, Kind, Scanner, Schema, Target, TypeRef};
use crate::encoding::Cursor;
use crate::image::View;
use crate::walk::{Step, Stop};

/// How many segments are shown at each end of a long path.
const SHOWN: usize = 24;

struct Record {
    ty: TypeRef,
    offset: usize,
    /// The record that points at this one, and where it does.
    parent: Option<(usize, usize)>,
}

/// The path to the value that starts at `goal`. The bytes may be unfinished.
pub(crate) fn to(schema: &'static Schema, view: View<'_>, goal: usize) -> String {
    let mut scanner = Scanner::new(schema, view);
    let mut segments = Vec::new();
    let (records, found) = search(schema, view, &mut scanner, goal);
    let mut next = found.map(|record| (record, goal));
    while let Some((record, goal)) = next {
        scanner.goal = Some(goal);
        let _ = scanner.record(records[record].ty, records[record].offset, Context::ROOT);
        let trail = scanner.trail.take().into_iter().flatten();
        segments.extend(trail.filter(|segment| !segment.is_empty()));
        next = records[record].parent;
    }
    if segments.len() > 3 * SHOWN {
        let hidden = SHOWN..segments.len() - SHOWN;
        let note = format!(" ({} more) ", hidden.len());
        segments.splice(hidden, [note]);
    }
    segments.push(schema[0].name.to_owned());
    segments.into_iter().rev().collect()
}

/// Searches breadth first, for a short path, until a record has the goal.
fn search(
    schema: &Schema,
    view: View<'_>,
    scanner: &mut Scanner<'_>,
    goal: usize,
) -> (Vec<Record>, Option<usize>) {
    let (ty, offset, parent) = (0, 0, None);
    let mut records = vec![Record { ty, offset, parent }];
    let mut seen = vec![false; view.offsets.len()];
    let mut index = 0;
    scanner.goal = Some(goal);
    // Bytes that are not validated may have a cycle of links.
    while index < records.len().min(view.bytes.len() + 1) {
        let _ = scanner.record(records[index].ty, records[index].offset, Context::ROOT);
        if scanner.trail.take().is_some() {
            return (records, Some(index));
        }
        for edge in scanner.edges.drain(..) {
            let offset = match edge.target {
                Target::Record(offset) => Some(offset).filter(|&offset| offset != 0),
                Target::Node(node) => (view.offsets.get(node))
                    .filter(|_| !mem::replace(&mut seen[node], true))
                    .and_then(|&offset| usize::try_from(offset).ok()),
            };
            records.extend(offset.map(|offset| Record {
                ty: schema[edge.ty].inner(),
                offset,
                parent: Some((index, edge.at)),
            }));
        }
        index += 1;
    }
    (records, None)
}

/// Shows a key that is a string or an unsigned integer.
pub(super) fn key(schema: &Schema, ty: TypeRef, mut input: Cursor<'_>) -> Step<String> {
    let ty = &schema[ty];
    match (ty.kind, ty.name) {
        (Kind::Text, _) => Ok(format!("{:?}", String::from_utf8_lossy(input.text()?))),
        (Kind::Scalar, "u8" | "u16" | "u32" | "u64" | "u128" | "usize") => {
            let bytes = input.take(ty.size)?.iter().rev();
            Ok(bytes
                .fold(0, |n, &byte| n << 8 | u128::from(byte))
                .to_string())
        }
        _ => Err(Stop),
    }
}

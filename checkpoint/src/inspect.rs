//! What a snapshot can say about itself.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::Summary;
use crate::encoding::UNOWNED;
use crate::image::View;
use crate::schema::{Kind, Schema, Survey, TypeRef};

fn survey(schema: &'static Schema, view: View<'_>) -> Survey {
    Survey::of(schema, view).expect("a snapshot is well formed")
}

pub(crate) fn count(schema: &'static Schema, view: View<'_>, size: usize) -> Summary {
    let survey = survey(schema, view);
    let mut pointers = vec![0usize; survey.shared_nodes];
    for reference in &survey.references {
        pointers[reference.to as usize] += 1;
    }
    let stored = || (pointers.iter().zip(view.offsets)).filter(|node| *node.1 != UNOWNED);
    Summary {
        size,
        nodes: survey.unique_nodes + stored().count(),
        shared_nodes: stored().filter(|node| *node.0 > 1).count(),
    }
}

pub(crate) fn draw(schema: &'static Schema, view: View<'_>) -> String {
    let survey = survey(schema, view);
    let root = survey.shared_nodes as u32;
    let (mut nodes, mut edges) = (BTreeMap::from([(root, 0)]), BTreeMap::new());
    for reference in &survey.references {
        nodes.insert(reference.to, schema[reference.ty].inner());
        let weak = !survey.is_strong(reference);
        let edge = (reference.from, reference.to, *reference.context.field, weak);
        *edges.entry(edge).or_insert(0usize) += 1;
    }

    let mut dot = String::from("digraph snapshot {\n");
    for (node, ty) in nodes {
        let style = match view.offsets.get(node as usize) {
            None => ", shape=box",
            Some(&UNOWNED) => ", style=dashed",
            Some(_) => "",
        };
        let _ = writeln!(
            dot,
            "  n{node} [label={}{style}];",
            quoted(&name(schema, ty))
        );
    }
    for ((from, to, field, weak), count) in edges {
        let times = if count > 1 {
            format!(" x{count}")
        } else {
            String::new()
        };
        let label = quoted(format!("{field}{times}").trim_start());
        let style = if weak { ", style=dashed" } else { "" };
        let _ = writeln!(dot, "  n{from} -> n{to} [label={label}{style}];");
    }
    dot + "}\n"
}

fn name(schema: &Schema, ty: TypeRef) -> String {
    let ty = &schema[ty];
    match ty.kind {
        Kind::Slice => format!("[{}]", name(schema, ty.inner())),
        Kind::Cell => format!("{}<{}>", ty.name, name(schema, ty.inner())),
        Kind::Indirect if ty.mutable => format!("{}<{}>", ty.name, name(schema, ty.inner())),
        _ => ty.name.to_owned(),
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

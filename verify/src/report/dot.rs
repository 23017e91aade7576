//! The flows as a Graphviz graph. Leaks that pass through the same place share its node.

use indexmap::IndexSet;

use super::Report;
use crate::verdict::StepKind;

pub(super) fn render(report: &Report) -> String {
    let mut places = IndexSet::new();
    let mut lines = IndexSet::new();
    for leak in report.leaks() {
        let mut previous = None;
        for step in &leak.steps {
            let (node, is_new) = places.insert_full((&step.position, step.kind));
            if is_new {
                let source = std::fs::read_to_string(report.root.join(&step.position.file))
                    .unwrap_or_default();
                let code = source
                    .lines()
                    .nth((step.position.line as usize).saturating_sub(1))
                    .unwrap_or_default();
                let label = [&step.position.to_string(), code.trim(), &step.text(leak)]
                    .map(escape)
                    .join("\\n");
                let style = match step.kind {
                    StepKind::Source => ", color=blue",
                    StepKind::Branch => ", shape=hexagon",
                    StepKind::Sink => ", color=red",
                    StepKind::Flow | StepKind::Choice => "",
                };
                lines.insert(format!("    n{node} [label=\"{label}\"{style}];\n"));
            }
            if let Some((from, kind)) = previous.replace((node, step.kind)) {
                let style = if kind == StepKind::Branch {
                    " [style=dashed]"
                } else {
                    ""
                };
                lines.insert(format!("    n{from} -> n{node}{style};\n"));
            }
        }
    }
    format!(
        "digraph flows {{\n    node [shape=box, fontname=monospace];\n{}}}",
        String::from_iter(lines)
    )
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
}

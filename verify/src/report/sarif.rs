//! The report as SARIF 2.1.0.

use std::path::{Component, Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::Report;
use crate::ir::Position;
use crate::verdict::{Doubt, Leak};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub(super) fn render(report: &Report) -> Value {
    let rule = |id, text, level| json!({ "id": id, "shortDescription": { "text": text }, "defaultConfiguration": { "level": level } });
    let results: Vec<_> = report
        .leaks()
        .into_iter()
        .map(leak)
        .chain(report.all_doubts().into_iter().map(doubt))
        .collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "cargo-ifc",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": [
                    rule("leak", "Labelled data reaches a channel that does not accept it", "error"),
                    rule("undecided", "The program is not shown to be secure", "warning"),
                ],
            } },
            "originalUriBaseIds": { "%SRCROOT%": { "uri": uri(&resolved(&report.root).join("")) } },
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

fn leak(leak: &Leak) -> Value {
    let steps = leak.steps.iter().map(|step| {
        let mut location = location(Some(&step.position));
        location["message"] = message(&step.text(leak));
        json!({ "location": location })
    });
    let lines = [
        &[leak.title()],
        &leak.notes[..],
        &[format!("help: {}", leak.remedy())],
    ]
    .concat();
    let mut result = json!({ "ruleId": "leak", "level": "error", "message": message(&lines.join("\n")), "locations": [location(leak.sink())] });
    if !leak.steps.is_empty() {
        result["codeFlows"] =
            json!([{ "threadFlows": [{ "locations": steps.collect::<Vec<_>>() }] }]);
    }
    result
}

fn doubt(doubt: &Doubt) -> Value {
    let text = format!("{}\nhelp: {}", doubt.reason, doubt.remedy);
    json!({ "ruleId": "undecided", "level": "warning", "message": message(&text), "locations": [location(doubt.position.as_ref())] })
}

/// Braces would be read as a placeholder, and `[text](target)` as a link. Only inside a link does a
/// backslash escape a bracket, so a space keeps one from forming.
fn message(text: &str) -> Value {
    json!({ "text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}") })
}

/// Code scanning wants a place for every result, so one without any is put on the manifest.
fn location(position: Option<&Position>) -> Value {
    let (file, line, column) = position.map_or((Path::new("Cargo.toml"), 1, 1), |at| {
        (&at.file, at.line, at.column)
    });
    let file = resolved(file);
    let mut artifact = json!({ "uri": uri(&file) });
    if file.is_relative() {
        artifact["uriBaseId"] = "%SRCROOT%".into();
    }
    json!({ "physicalLocation": { "artifactLocation": artifact, "region": { "startLine": line.max(1), "startColumn": column.max(1) } } })
}

/// SARIF allows no `..` in a `file` URI, and std's own sources are named with them.
fn resolved(path: &Path) -> PathBuf {
    let climbs = path.components().any(|part| part == Component::ParentDir);
    if climbs
        && path.is_absolute()
        && let Ok(real) = path.canonicalize()
    {
        return real;
    }
    let mut resolved = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir && resolved.file_name().is_some() {
            resolved.pop();
        } else {
            resolved.push(part);
        }
    }
    resolved
}

fn uri(path: &Path) -> String {
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!(
        "{scheme}{}",
        percent_encode(path.as_os_str().as_encoded_bytes(), RESERVED)
    )
}

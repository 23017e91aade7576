//! The report as rustc would write it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::IsTerminal;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use clap::ColorChoice;

use super::Report;
use crate::ir::Position;
use crate::verdict::{StepKind, Verdict};

/// The text of each file that the report points into, where it can be read.
type Sources<'a> = BTreeMap<&'a Path, Option<String>>;

/// A place to point at, and what to say about it.
struct Pointer<'a> {
    position: &'a Position,
    kind: AnnotationKind,
    text: String,
}

pub(super) fn render(report: &Report, colour: ColorChoice) -> String {
    let wanted = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let coloured = colour == ColorChoice::Always || colour == ColorChoice::Auto && wanted;
    let renderer = if coloured {
        Renderer::styled()
    } else {
        Renderer::plain()
    };

    let (leaks, doubts) = (report.leaks(), report.all_doubts());
    let steps = leaks
        .iter()
        .flat_map(|leak| &leak.steps)
        .map(|step| &step.position);
    let mut sources = Sources::new();
    for position in steps.chain(doubts.iter().flat_map(|doubt| &doubt.position)) {
        sources
            .entry(&position.file)
            .or_insert_with(|| std::fs::read_to_string(report.root.join(&position.file)).ok());
    }

    let mut text = String::new();
    for leak in &leaks {
        let pointers = leak.steps.iter().enumerate().map(|(index, step)| Pointer {
            position: &step.position,
            kind: if step.kind == StepKind::Sink {
                AnnotationKind::Primary
            } else {
                AnnotationKind::Context
            },
            text: format!("{}. {}", index + 1, step.text(leak)),
        });
        let group = point(
            Group::with_title(Level::ERROR.primary_title(leak.title())),
            pointers.collect(),
            &sources,
        );
        let implicit = leak
            .is_implicit()
            .then_some("the flow is implicit: what happens here depends on the branch");
        let notes = implicit
            .into_iter()
            .chain(leak.notes.iter().map(String::as_str));
        let group = group
            .elements(notes.map(|note| Level::NOTE.message(note)))
            .element(Level::HELP.message(leak.remedy()));
        text += &(renderer.render(&[group]) + "\n\n");
    }
    for doubt in &doubts {
        let pointer = |position| Pointer {
            position,
            kind: AnnotationKind::Primary,
            text: String::new(),
        };
        let title = Level::WARNING
            .with_name("undecided")
            .primary_title(&doubt.reason);
        let group = point(
            Group::with_title(title),
            doubt.position.iter().map(pointer).collect(),
            &sources,
        );
        text += &(renderer.render(&[group.element(Level::HELP.message(&doubt.remedy))]) + "\n\n");
    }

    for subject in &report.subjects {
        let (status, seconds) = (subject.status(), subject.time.as_secs_f64());
        let _ = writeln!(
            text,
            "{status:>12} {} `{}` ({seconds:.2} s)",
            subject.kind, subject.name
        );
        for note in &subject.outcome.notes {
            let _ = writeln!(text, "{:12} {note}", "");
        }
    }
    let summary = match (report.verdict(), leaks.len()) {
        (Verdict::Secure, _) => {
            "secure: no labelled data reaches a channel that does not accept it".into()
        }
        (Verdict::Undecided, _) => "undecided: the program is not shown to be secure".into(),
        (Verdict::Leak, 1) => "error: found 1 leak".into(),
        (Verdict::Leak, count) => format!("error: found {count} leaks"),
    };
    text + &summary + "\n"
}

/// Adds one snippet for each file, starting with that of the primary pointer.
fn point<'a>(
    mut group: Group<'a>,
    mut pointers: Vec<Pointer<'a>>,
    sources: &'a Sources,
) -> Group<'a> {
    pointers.sort_by_key(|pointer| pointer.kind != AnnotationKind::Primary);
    while let Some(first) = pointers.first().map(|pointer| pointer.position) {
        let here: Vec<_> = pointers
            .extract_if(.., |pointer| pointer.position.file == first.file)
            .collect();
        let path = first.file.to_string_lossy();
        group = match &sources[&*first.file] {
            Some(source) => group.element(Snippet::source(source).path(path).annotations(
                here.into_iter().map(|pointer| {
                    let text = Some(pointer.text).filter(|text| !text.is_empty());
                    pointer
                        .kind
                        .span(span(source, pointer.position))
                        .label(text)
                }),
            )),
            None => group.element(
                Origin::path(path)
                    .line(first.line as usize)
                    .char_column(first.column as usize),
            ),
        };
    }
    group
}

/// The bytes to underline. Debug information gives only where an expression starts, so this takes
/// the rest of it on that line, up to the first separator outside brackets.
fn span(source: &str, position: &Position) -> Range<usize> {
    let mut lines = source.split_inclusive('\n');
    let before: usize = lines
        .by_ref()
        .take((position.line as usize).saturating_sub(1))
        .map(str::len)
        .sum();
    let line = lines.next().unwrap_or_default().trim_end();
    let column = (position.column as usize)
        .checked_sub(1)
        .and_then(|column| line.char_indices().nth(column));
    let start = column.map_or(line.len() - line.trim_start().len(), |(start, _)| start);

    let (mut depth, mut quoted, mut escaped) = (0, false, false);
    let rest = &line[start..];
    let end = rest.char_indices().find(|&(at, c)| {
        match c {
            _ if std::mem::take(&mut escaped) => {}
            '\\' => escaped = true,
            '"' => quoted = !quoted,
            _ if quoted => {}
            '(' | '[' => depth += 1,
            ')' | ']' if depth > 0 => depth -= 1,
            ')' | ']' | '{' | '}' | ';' | ',' => return depth == 0,
            ' ' | ':' => {
                return depth == 0
                    && [" = ", " => ", ": "]
                        .iter()
                        .any(|mark| rest[at..].starts_with(mark));
            }
            _ => {}
        }
        false
    });
    let length = end.map_or(rest, |(end, _)| &rest[..end]).trim_end().len();
    let length = length.max(rest.chars().next().map_or(0, char::len_utf8));
    before + start..before + start + length
}

#[cfg(test)]
mod tests {
    use super::*;

    fn underlined(source: &str, line: u32, column: u32) -> &str {
        let position = Position {
            file: "".into(),
            line,
            column,
            origin: crate::ir::Origin::User,
        };
        &source[span(source, &position)]
    }

    #[test]
    fn underlines_one_expression() {
        let source = "let key: u8 = 1;\r\nif é > 1 { println!(\"a;)\\\"\", f(x)); }\r\n";
        assert_eq!(underlined(source, 1, 5), "key");
        assert_eq!(underlined(source, 2, 4), "é > 1");
        assert_eq!(underlined(source, 2, 12), "println!(\"a;)\\\"\", f(x))");
        assert_eq!(underlined(source, 9, 9), "");
    }
}

//! What rule and route files have in common: lines, comments and numbers.

use std::path::Path;
use std::str::FromStr;
use std::{fmt, fs};

use crate::Error;

/// A rule or route file that cannot be read as one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct ParseError {
    /// The line at fault, counted from one, unless it is the text as a whole.
    pub line: Option<usize>,
    /// What is wrong.
    pub reason: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.reason),
            None => f.write_str(&self.reason),
        }
    }
}

pub(super) fn load<T: FromStr<Err = ParseError>>(path: &Path) -> Result<T, Error> {
    let bytes = fs::read(path).map_err(Error::file(path))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    text.parse().map_err(|cause| Error::Rules {
        path: path.to_owned(),
        cause,
    })
}

/// Parses each line that is not blank, a comment or a title. `item` names what a line holds.
pub(super) fn parse_lines<T>(
    text: &str,
    item: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<(usize, T)>, ParseError> {
    let mut items = Vec::new();
    let lines = text
        .lines()
        .flat_map(|line| line.trim_end_matches('\r').split('\r'));
    for (number, line) in (1..).zip(lines) {
        let line = line.split('#').next().unwrap_or_default();
        let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if line.is_empty() {
            continue;
        }
        match parse(line) {
            Ok(parsed) => items.push((number, parsed)),
            Err(_) if items.is_empty() && is_title(line) => {}
            Err(mut reason) => {
                if items.is_empty() && !line.starts_with('@') {
                    reason +=
                        &format!("; if this line is a title and not a {item}, start it with `#`");
                }
                let line = Some(number);
                return Err(ParseError { line, reason });
            }
        }
    }
    if items.is_empty() {
        return Err(ParseError {
            line: None,
            reason: format!("it holds no {item}"),
        });
    }
    Ok(items)
}

/// Whether a line is prose that nobody could have meant as a rule or a route. To skip a mistyped
/// `deny` would let traffic through, so any doubt is an error.
fn is_title(line: &str) -> bool {
    const VERDICTS: [&str; 8] = [
        "accept", "allow", "block", "default", "deny", "drop", "permit", "reject",
    ];
    let is_number = |text: &str| number::<u32>(text, "", u32::MAX).is_ok();
    let is_field = |word: &str| {
        let (address, length) = word.split_once('/').unwrap_or((word, ""));
        let dots = address.matches('.').count();
        address.contains("::")
            || address.matches(':').count() > 3
            || (dots > 2 && address.contains(|c: char| c.is_ascii_digit()))
            || is_number(length)
    };
    let is_verdict = |word: &str| VERDICTS.iter().any(|v| word.eq_ignore_ascii_case(v));
    let words = line.split(|c: char| c.is_whitespace() || ",;()\"".contains(c));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    !(line.starts_with('@')
        || words.iter().any(|word| is_field(word))
        || line.split(|c: char| !c.is_alphabetic()).any(is_verdict)
        || matches!(words[..], [_, port] if is_number(port)))
}

/// A decimal or `0x` number, up to `max`.
pub(super) fn number<T: TryFrom<u32>>(text: &str, what: &str, max: u32) -> Result<T, String> {
    let parsed = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let fitting = parsed
        .ok()
        .filter(|&number| number <= max)
        .and_then(|number| number.try_into().ok());
    fitting.ok_or_else(|| {
        format!(
            "{what} must be a number from 0 to {max}, not {}",
            quoted(text)
        )
    })
}

/// A piece of the file, fit to print: short, and with no control characters.
pub(super) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(60).collect();
    let ellipsis = if shown.len() < text.len() { "…" } else { "" };
    format!("`{}{ellipsis}`", shown.escape_debug())
}

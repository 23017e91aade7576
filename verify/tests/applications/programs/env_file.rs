//! A parser of `.env` files fills in placeholders from a vault, and prints the result redacted.
use std::borrow::Cow;
use std::fmt::Write;

enum Value<'a> {
    Plain(Cow<'a, str>),
    Number(i64),
    Hidden(String),
}

struct Line<'a> {
    number: usize,
    name: &'a str,
    value: Value<'a>,
}

fn unquote(text: &str) -> Cow<'_, str> {
    match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if inner.contains('\\') => Cow::Owned(inner.replace("\\n", "\n")),
        Some(inner) => Cow::Borrowed(inner),
        None => Cow::Borrowed(text),
    }
}

fn parse<'a>(text: &'a str, vault: &dyn Fn(&str) -> String) -> (Vec<Line<'a>>, Vec<String>) {
    let (mut lines, mut errors) = (Vec::new(), Vec::new());
    for (index, line) in text.lines().map(str::trim).enumerate() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let Some((name, raw)) = line.split_once('=') else {
            errors.push(format!("line {}: expected `=`", index + 1));
            continue;
        };
        let value = if let Some(key) = raw.strip_prefix("vault:") {
            Value::Hidden(vault(key)) // leak: Value::Plain(vault(key).into())
        } else if let Ok(number) = raw.parse() {
            Value::Number(number)
        } else {
            Value::Plain(unquote(raw))
        };
        lines.push(Line { number: index + 1, name: name.trim_end(), value });
    }
    (lines, errors)
}

fn render(lines: &[Line]) -> Result<String, std::fmt::Error> {
    let width = lines.iter().map(|line| line.name.len()).max().unwrap_or(0);
    let mut out = String::new();
    for line in lines {
        write!(out, "{:>2} {:width$} ", line.number, line.name)?;
        match &line.value {
            Value::Plain(text) => writeln!(out, "{text:?}")?,
            Value::Number(number) => writeln!(out, "{number}")?,
            Value::Hidden(_text) => writeln!(out, "********")?, // leak: Value::Hidden(text) => writeln!(out, "{}", "*".repeat(text.len()))?,
        }
    }
    Ok(out)
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let master = std::env::args().nth(1).unwrap();
    let text = "# service\nPORT=8080\nGREETING=\"hi\\nthere\"\n\nDB_PASSWORD=vault:db\noops\n";
    let (mut lines, errors) = parse(text, &|key| format!("{master}/{key}"));
    lines.sort_by_key(|line| line.name);
    print!("{}", render(&lines).unwrap());
    errors.iter().for_each(|error| eprintln!("{error}"));
}

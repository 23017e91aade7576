//! A template is rendered twice: with the secret for the outbox, and with a placeholder for the preview.
use std::borrow::Cow;
use std::collections::HashMap;

enum Piece<'a> {
    Literal(&'a str),
    Variable(&'a str),
}

fn compile(mut template: &str) -> Result<Vec<Piece<'_>>, String> {
    let mut pieces = Vec::new();
    while let Some(start) = template.find("{{") {
        let end = template[start..].find("}}").ok_or(format!("unclosed tag at {start}"))? + start;
        pieces.push(Piece::Literal(&template[..start]));
        pieces.push(Piece::Variable(template[start + 2..end].trim()));
        template = &template[end + 2..];
    }
    pieces.push(Piece::Literal(template));
    Ok(pieces)
}

fn escape(text: &str) -> Cow<'_, str> {
    if text.contains('<') { Cow::Owned(text.replace('<', "&lt;")) } else { Cow::Borrowed(text) }
}

fn render(pieces: &[Piece], values: &HashMap<&str, String>) -> String {
    let mut out = String::new();
    for piece in pieces {
        match piece {
            Piece::Literal(text) => out += text,
            Piece::Variable(name) => out += &escape(values.get(name).map_or("?", String::as_str)),
        }
    }
    out
}

#[ifc::track]
fn main() -> Result<(), String> {
    #[label(secret)]
    let code = std::env::args().nth(1).unwrap();
    let pieces = compile("Hello {{ name }}, your code is {{code}}.")?;
    let public = HashMap::from([("name", "<user 7>".to_string())]);
    let mut private = public.clone();
    private.insert("code", code);
    let outbox = vec![render(&pieces, &private)];
    println!("preview: {}", render(&pieces, &public)); // leak: println!("preview: {}", render(&pieces, &private));
    println!("{} queued", outbox.len()); // leak: println!("{} queued", outbox.iter().filter(|mail| mail.len() < 37).count());
    Ok(())
}

//! A document tree with a secret variant is serialised with those leaves masked.
use std::fmt::{self, Display};

enum Json {
    Null,
    Number(f64),
    Text(String),
    Masked(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Json::Null => write!(f, "null"),
            Json::Number(n) => write!(f, "{n}"),
            Json::Text(text) => write!(f, "{text:?}"),
            Json::Masked(_) => write!(f, "\"***\""), // leak: Json::Masked(text) => write!(f, "\"{text:.1}***\""),
            Json::List(items) => {
                let items: Vec<String> = items.iter().map(ToString::to_string).collect();
                write!(f, "[{}]", items.join(","))
            }
            Json::Object(fields) => {
                write!(f, "{{")?;
                for (index, (name, value)) in fields.iter().enumerate() {
                    write!(f, "{}\"{name}\":{value}", if index > 0 { "," } else { "" })?;
                }
                write!(f, "}}")
            }
        }
    }
}

fn masked_leaves(json: &Json) -> usize {
    match json {
        Json::Masked(_) => 1, // leak: Json::Masked(text) => usize::from(text.len() > 1),
        Json::List(items) => items.iter().map(masked_leaves).sum(),
        Json::Object(fields) => fields.iter().map(|(_, value)| masked_leaves(value)).sum(),
        _ => 0,
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let token = std::env::args().nth(1).unwrap();
    let auth = Json::Object(vec![("kind".into(), Json::Text("bearer".into())), ("token".into(), Json::Masked(token))]);
    let document = Json::Object(vec![
        ("version".into(), Json::Number(2.0)),
        ("auth".into(), auth),
        ("tags".into(), Json::List(vec![Json::Text("blue".into()), Json::Null])),
    ]);
    println!("{document}");
    println!("{} masked", masked_leaves(&document));
}

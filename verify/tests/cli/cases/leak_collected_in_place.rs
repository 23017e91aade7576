//! Collecting may reuse a buffer, and sorting moves elements. Neither mixes fields or variants.
enum Value {
    Plain(String),
    Number(usize),
    Hidden(String),
}

fn show(values: impl IntoIterator<Item = Value>) {
    for value in values {
        match value {
            Value::Plain(text) => println!("{text}"),
            Value::Number(number) => println!("{number}"),
            Value::Hidden(_) => println!("hidden"),
        }
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key = std::env::var("KEY").unwrap_or_default();
    let rows = || Vec::from_iter(std::env::args().map(|name| (1u64, name, key.clone())));
    let names: Vec<_> = rows().into_iter().map(|row| row.1).collect();
    let keys: Vec<_> = rows().into_iter().map(|row| row.2).collect();
    println!("{names:?}");
    println!("{keys:?}"); // leak

    let value = |name: &String| match name.len() {
        0 => Value::Plain(name.clone()),
        1 => Value::Number(1),
        _ => Value::Hidden(key.clone()),
    };
    let mut settings = Vec::from_iter(names.iter().map(|name| (name.clone(), value(name))));
    settings.sort_by(|a, b| a.0.cmp(&b.0));
    show(settings.into_iter().rev().step_by(2).map(|setting| setting.1));

    let mut by_key = rows();
    by_key.sort_unstable_by_key(|row| row.2.len());
    println!("{:?}", by_key.first().map(|row| &row.1)); // leak
}

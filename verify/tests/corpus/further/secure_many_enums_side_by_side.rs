//! secure: each of five values keeps its own variants apart, though together they have 243 cases.
enum Value {
    Plain(String),
    Number(usize),
    Hidden(String),
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key = std::env::var("KEY").unwrap_or_default();
    let value = |turn: usize| match (std::env::args().count() + turn) % 3 {
        0 => Value::Plain(turn.to_string()),
        1 => Value::Number(turn),
        _ => Value::Hidden(key.clone()),
    };
    for value in vec![value(0), value(1), value(2), value(3), value(4)] {
        match value {
            Value::Plain(text) => println!("{text}"),
            Value::Number(number) => println!("{number}"),
            Value::Hidden(_) => println!("hidden"),
        }
    }
}

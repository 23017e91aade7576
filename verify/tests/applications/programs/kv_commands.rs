//! A key-value store runs commands from standard input and a script, and guards its sealed entries.
use std::collections::HashMap;
use std::io::BufRead;

enum Value {
    Plain(String),
    Sealed(String),
}

enum Command {
    Set(String, String),
    Get(String),
    Delete(String),
    Count,
}

fn parse(line: &str) -> Result<Command, String> {
    let words: Vec<&str> = line.split_whitespace().collect();
    match words.as_slice() {
        ["set", key, rest @ ..] => Ok(Command::Set(key.to_string(), rest.join(" "))),
        ["get", key] => Ok(Command::Get(key.to_string())),
        ["del", key] => Ok(Command::Delete(key.to_string())),
        ["count"] => Ok(Command::Count),
        _ => Err(format!("cannot parse {line:?}")),
    }
}

fn execute(store: &mut HashMap<String, Value>, command: Command) -> String {
    match command {
        Command::Set(key, text) => match store.insert(key, Value::Plain(text)) {
            Some(_) => "replaced".to_string(), // leak: Some(Value::Plain(old) | Value::Sealed(old)) => format!("replaced {old}"),
            None => "created".to_string(),
        },
        Command::Get(key) => match store.get(&key) {
            Some(Value::Plain(text)) => text.clone(),
            Some(Value::Sealed(_)) => "(sealed)".to_string(), // leak: Some(Value::Sealed(text)) => if text.len() < 4 { "(weak)" } else { "(sealed)" }.to_string(),
            None => "(nil)".to_string(),
        },
        Command::Delete(key) => store.remove(&key).is_some().to_string(),
        Command::Count => store.len().to_string(),
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret = std::env::args().nth(1).unwrap();
    let mut store = HashMap::new();
    store.insert("token".to_string(), Value::Sealed(secret));
    let script = ["set motd hello there", "get motd", "get token", "bogus", "set token none", "del motd", "count"];
    let typed = std::io::stdin().lock().lines().map_while(Result::ok);
    for line in typed.chain(script.map(String::from)) {
        match parse(&line) {
            Ok(command) => println!("{}", execute(&mut store, command)),
            Err(message) => eprintln!("error: {message}"),
        }
    }
}

//! A store with nested transactions rolls secret values back, and prints its log of operations.
use std::collections::HashMap;
use std::fmt::{self, Write};

enum Operation {
    Begin,
    Put(&'static str, i64),
    Add(&'static str, i64),
    Commit,
    Rollback,
}

#[derive(Default)]
struct Database {
    rows: HashMap<&'static str, i64>,
    undo: Vec<Vec<(&'static str, Option<i64>)>>,
    log: String,
}

impl Database {
    fn write(&mut self, key: &'static str, value: i64) {
        let old = self.rows.insert(key, value);
        // leak: if old == Some(value) { return; }
        if let Some(frame) = self.undo.last_mut() {
            frame.push((key, old));
        }
    }

    fn apply(&mut self, operation: &Operation) -> fmt::Result {
        match *operation {
            Operation::Begin => {
                self.undo.push(Vec::new());
                writeln!(self.log, "begin at depth {}", self.undo.len())
            }
            Operation::Put(key, value) => {
                self.write(key, value);
                writeln!(self.log, "put {key}") // leak: writeln!(self.log, "put {key} ({})", value.signum())
            }
            Operation::Add(key, delta) => {
                self.write(key, self.rows.get(key).unwrap_or(&0) + delta);
                writeln!(self.log, "add to {key}")
            }
            Operation::Commit => {
                let frame = self.undo.pop().unwrap_or_default();
                writeln!(self.log, "commit {} writes", frame.len())?;
                if let Some(outer) = self.undo.last_mut() {
                    outer.extend(frame);
                }
                Ok(())
            }
            Operation::Rollback => {
                for (key, old) in self.undo.pop().into_iter().flatten().rev() {
                    match old {
                        Some(value) => self.rows.insert(key, value),
                        None => self.rows.remove(key),
                    };
                    writeln!(self.log, "undo {key}")?;
                }
                Ok(())
            }
        }
    }
}

#[ifc::track]
fn main() -> fmt::Result {
    use Operation::*;
    #[label(secret)]
    let amount: i64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut database = Database::default();
    let script = [Put("a", amount), Begin, Put("b", 5), Begin, Add("a", amount), Commit, Rollback];
    script.iter().try_for_each(|operation| database.apply(operation))?;
    print!("{}", database.log);
    println!("{} rows", database.rows.len());
    Ok(())
}

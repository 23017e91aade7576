//! A sheet evaluates formulas over public cells, and keeps salaries in a column that they cannot name.
use std::collections::HashMap;

enum Formula {
    Number(f64),
    Cell(String),
    Sum(Vec<Formula>),
    Scaled(Box<Formula>, f64),
}

#[derive(Debug)]
enum Fault {
    Unknown(String),
    TooDeep,
}

struct Row {
    formula: Formula,
    salary: Option<f64>,
}

struct Sheet(HashMap<String, Row>);

impl Sheet {
    fn value(&self, formula: &Formula, depth: u32) -> Result<f64, Fault> {
        if depth > 6 {
            return Err(Fault::TooDeep);
        }
        Ok(match formula {
            Formula::Number(number) => *number,
            Formula::Cell(name) => {
                let row = self.0.get(name).ok_or_else(|| Fault::Unknown(name.clone()))?;
                self.value(&row.formula, depth + 1)? // leak: self.value(&row.formula, depth + 1)? + row.salary.unwrap_or(0.0)
            }
            Formula::Sum(terms) => {
                let mut sum = 0.0;
                for term in terms {
                    sum += self.value(term, depth + 1)?;
                }
                sum
            }
            Formula::Scaled(inner, factor) => self.value(inner, depth + 1)? * factor,
        })
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let pay: f64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let cell = |name: &str| Formula::Cell(name.into());
    let rows = [
        ("hours", Formula::Number(37.5), Some(pay)),
        ("extra", Formula::Scaled(Box::new(cell("hours")), 0.1), None), // leak: ("extra", Formula::Scaled(Box::new(cell("hours")), pay), None),
        ("total", Formula::Sum(vec![cell("hours"), cell("extra")]), Some(pay * 1.1)),
        ("circle", cell("circle"), None),
    ];
    let sheet = Sheet(rows.into_iter().map(|(name, formula, salary)| (name.to_owned(), Row { formula, salary })).collect());
    for name in ["total", "circle", "bonus"] {
        match sheet.value(&cell(name), 0) {
            Ok(value) => println!("{name} = {value:.2}"),
            Err(Fault::Unknown(name)) => println!("no cell {name}"),
            Err(fault) => println!("{name}: {fault:?}"),
        }
    }
    println!("{} rows have a salary", sheet.0.values().filter(|row| row.salary.is_some()).count());
}

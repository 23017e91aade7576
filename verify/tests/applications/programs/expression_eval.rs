//! A recursive-descent calculator evaluates a public formula over a secret variable.
use std::collections::HashMap;
use std::iter::Peekable;
use std::str::Chars;

#[derive(Debug)]
enum Expr {
    Number(i64),
    Variable(char),
    Binary(Box<Expr>, char, Box<Expr>),
}

fn atom(input: &mut Peekable<Chars>) -> Result<Expr, String> {
    match input.next() {
        Some('(') => {
            let inner = sum(input)?;
            input.next_if_eq(&')').ok_or("expected )")?;
            Ok(inner)
        }
        Some(c) if c.is_ascii_digit() => Ok(Expr::Number(i64::from(c as u8 - b'0'))),
        Some(c) if c.is_ascii_lowercase() => Ok(Expr::Variable(c)),
        other => Err(format!("unexpected {other:?}")),
    }
}

fn product(input: &mut Peekable<Chars>) -> Result<Expr, String> {
    let mut left = atom(input)?;
    while let Some(op) = input.next_if(|c| *c == '*') {
        left = Expr::Binary(Box::new(left), op, Box::new(atom(input)?));
    }
    Ok(left)
}

fn sum(input: &mut Peekable<Chars>) -> Result<Expr, String> {
    let mut left = product(input)?;
    while let Some(op) = input.next_if(|c| matches!(c, '+' | '-')) {
        left = Expr::Binary(Box::new(left), op, Box::new(product(input)?));
    }
    Ok(left)
}

fn eval(expr: &Expr, scope: &HashMap<char, i64>, steps: &mut u32) -> i64 {
    *steps += 1;
    match expr {
        Expr::Number(n) => *n,
        Expr::Variable(name) => scope.get(name).copied().unwrap_or(0),
        Expr::Binary(left, op, right) => {
            let a = eval(left, scope, steps);
            // leak: if a == 0 && *op == '*' { return 0; }
            let b = eval(right, scope, steps);
            match op {
                '+' => a.wrapping_add(b),
                '-' => a.wrapping_sub(b),
                _ => a.wrapping_mul(b),
            }
        }
    }
}

#[ifc::track]
fn main() -> Result<(), String> {
    #[label(secret)]
    let x: i64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let tree = sum(&mut "x*(y+2)-7".chars().peekable())?; // leak: let tree = sum(&mut format!("{x}*(y+2)-7").chars().peekable())?;
    let mut steps = 0;
    let _value = eval(&tree, &HashMap::from([('x', x), ('y', 3)]), &mut steps);
    println!("{tree:?} took {steps} steps");
    Ok(())
}

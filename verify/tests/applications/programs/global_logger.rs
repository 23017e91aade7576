//! A global logger and a global key are set once, and a timing guard logs each span's end.
use std::cell::Cell;
use std::sync::{Mutex, OnceLock};

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());
static KEY: OnceLock<u32> = OnceLock::new();

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

macro_rules! log {
    ($($argument:tt)*) => {
        LINES.lock().unwrap().push("  ".repeat(DEPTH.get()) + &format!($($argument)*))
    };
}

struct Span(&'static str);

impl Span {
    fn enter(name: &'static str) -> Span {
        log!("enter {name}");
        DEPTH.set(DEPTH.get() + 1);
        Span(name)
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        log!("leave {}", self.0);
    }
}

fn power(mut base: u64, modulus: u64) -> u64 {
    let _span = Span::enter("power");
    let (mut exponent, mut result) = (*KEY.get().expect("the key is set"), 1);
    while exponent > 0 {
        if exponent & 1 == 1 {
            // leak: let _span = Span::enter("multiply");
            result = result * base % modulus;
        }
        base = base * base % modulus;
        exponent >>= 1;
    }
    result
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    KEY.set(key).ok();
    {
        let _span = Span::enter("handshake");
        let _shared = power(5, 1_000_003);
        log!("derived a shared value"); // leak: log!("derived a shared value of {} bits", 64 - _shared.leading_zeros());
    }
    LINES.lock().unwrap().drain(..).for_each(|line| eprintln!("{line}"));
}

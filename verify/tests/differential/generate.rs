//! Random programs that always end, never panic uncaught, and print the same for the same input.

use fastrand::Rng;

/// What each program may use. A program gets only the parts whose names it mentions.
const ITEMS: &[(&str, &str)] = &[
    (
        "Pair",
        "#[derive(Clone, Debug, PartialEq)] struct Pair { low: u8, high: u32, boxed: Box<u32> }",
    ),
    (
        "Shape",
        "#[derive(Clone, Debug)] enum Shape { Empty, Number(u32), Both(u8, u32), Text(String) }",
    ),
    (
        "Guard",
        "struct Guard<'a>(&'a Cell<u32>, u32); impl Drop for Guard<'_> { fn drop(&mut self) { self.0.set(self.1 + u32::from(std::thread::panicking())) } }",
    ),
    (
        "Rule",
        "trait Rule { fn apply(&self, x: u32) -> u32; } struct Keep; struct Fixed(u32); impl Rule for Keep { fn apply(&self, x: u32) -> u32 { x } } impl Rule for Fixed { fn apply(&self, _: u32) -> u32 { self.0 } }",
    ),
    (
        "Node",
        "struct Node { value: u32, next: Option<Box<Node>> }",
    ),
    ("COUNTER", "static COUNTER: AtomicU32 = AtomicU32::new(0);"),
    ("ONCE", "static ONCE: OnceLock<u32> = OnceLock::new();"),
    (
        "LOCAL",
        "thread_local!(static LOCAL: Cell<u32> = Cell::new(0));",
    ),
    ("assign", "fn assign<T>(to: &mut T, from: T) { *to = from }"),
    ("second", "fn second<T>(_: T, y: T) -> T { y }"),
    (
        "unwind",
        "fn unwind(depth: u32, x: u32, y: u32) -> u32 { if depth == 0 { x } else { unwind(depth - 1, y, x) } }",
    ),
    (
        "halve",
        "fn halve(x: u32) -> Result<u32, u8> { if x % 2 == 0 { Ok(x / 2) } else { Err(x as u8) } }",
    ),
];

const VARIABLES: &[(&str, &str)] = &[
    ("v0", "vec![1u32, 2]"),
    ("v1", "Vec::<u32>::new()"),
    ("array", "[0u32; 4]"),
    ("text", "String::from(\"t\")"),
    ("maybe", "Some(3u32)"),
    ("pair", "Pair { low: 1, high: 2, boxed: Box::new(3) }"),
    (
        "pairs",
        "vec![Pair { low: 4, high: 5, boxed: Box::new(6) }]",
    ),
    ("shape", "Shape::Empty"),
    ("shapes", "Vec::<Shape>::new()"),
    ("r0", "Rc::new(RefCell::new(0u32))"),
    ("r1", "Rc::new(RefCell::new(1u32))"),
    ("cell", "Cell::new(0u32)"),
    ("lock", "Arc::new(Mutex::new((0u32, 0u32)))"),
    ("hashed", "HashMap::<u32, u32>::new()"),
    ("ordered", "BTreeMap::<u32, u32>::new()"),
    ("deque", "VecDeque::<u32>::new()"),
    ("rule", "Box::new(Keep) as Box<dyn Rule>"),
    ("function", "Box::new(|x| x) as Box<dyn Fn(u32) -> u32>"),
    ("list", "None::<Box<Node>>"),
];

/// Each row has the expressions and then the statements of one feature. `$e` is an expression,
/// `$c` a condition, `$b` a block, `$a` a number's variable, `$v` a vector and `$r` an `Rc`.
#[rustfmt::skip]
const FEATURES: &[(&[&str], &[&str])] = &[
    (&["$v.len() as u32", "$v.last().copied().unwrap_or(0)", "{ let i = $e; $v.get(i as usize % 3).map_or(9, |x| *x) }", "$v.iter().fold(0, |x, y| x ^ y)", "$v.capacity() as u32", "$v.iter().filter(|x| **x % 2 == 0).count() as u32"],
     &["{ let t = $e; $v.push(t); }", "$v.pop();", "$v.clear();", "$v.sort();", "$v.reverse();", "$v.dedup();", "$v = $v.clone();", "std::mem::swap(&mut v0, &mut v1);", "v0.append(&mut v1);", "{ let t = $e; $v.retain(|x| *x < t); }", "$v = vec![$e, $e];", "for x in $v.clone().into_iter().take(3) { $a = x; $b }", "{ let t = $e; for x in &mut $v { *x = t; } }", "{ let t = $e; $v.insert(0, t); }", "{ let t = $e; $v.truncate(t as usize % 3); }"]),
    (&["array[0]", "array[3]", "{ let i = $e; array[i as usize % 4] }"],
     &["array[0] = $e;", "{ let (i, t) = ($e, $e); array[i as usize % 4] = t; }", "array.rotate_left(1);", "array.copy_within(0..2, 2);", "{ let t = $e; unsafe { array.as_mut_ptr().cast::<u8>().add(3).cast::<u32>().write_unaligned(t) } }", "{ let t = $e; array[1..3].fill(t); }"]),
    (&["text.len() as u32", "text.bytes().last().map_or(0, u32::from)", "text.parse::<u32>().unwrap_or(1)"],
     &["text = $e.to_string();", "{ let t = $e; text.push(char::from(t as u8 % 10 + 48)); }", "text.clear();", "text = format!(\"{:>1$}\", $e, $e as usize % 5);", "println!(\"{text}\");"]),
    (&["maybe.unwrap_or(7)", "u32::from(maybe.is_some())", "halve($e).unwrap_or_else(u32::from)"],
     &["maybe = Some($e);", "maybe = None;", "maybe = halve($e).ok();", "if let Some(x) = maybe.take() { $a = x; $b }", "let _ = (|| -> Result<(), u8> { $a = halve($e)?; $b Ok(()) })();"]),
    (&["u32::from(pair.low)", "pair.high", "*pair.boxed", "pairs[0].high", "pairs.iter().map(|p| u32::from(p.low)).sum::<u32>()", "u32::from(pairs.contains(&pair))"],
     &["pair.low = $e as u8;", "pair.high = $e;", "*pair.boxed = $e;", "pairs.push(pair.clone());", "pair = pairs[pairs.len() - 1].clone();", "std::mem::swap(&mut pair, &mut pairs[0]);", "pairs.sort_by_key(|p| p.high);", "println!(\"{pair:?}\");"]),
    (&["match &shape { Shape::Number(x) | Shape::Both(_, x) => *x, _ => 0 }", "u32::from(matches!(shape, Shape::Text(_)))", "shapes.iter().map(|s| if let Shape::Both(x, _) = s { u32::from(*x) } else { 1 }).sum::<u32>()"],
     &["shape = Shape::Number($e);", "shape = Shape::Both($e as u8, $e);", "shape = Shape::Text($e.to_string());", "shapes.push(std::mem::replace(&mut shape, Shape::Empty));", "shape = shapes.pop().unwrap_or(Shape::Empty);", "match shape.clone() { Shape::Empty => { $b } Shape::Number(x) => $a = x, _ => { $b } }"]),
    (&["{ let t = *$r.borrow(); t }", "Rc::strong_count(&$r) as u32", "u32::from(Rc::ptr_eq(&r0, &r1))"],
     &["{ let t = $e; *$r.borrow_mut() = t; }", "$r = Rc::clone(&$r);", "$r = Rc::new(RefCell::new($e));", "{ let weak = Rc::downgrade(&$r); $b $a = u32::from(weak.upgrade().is_some()); }"]),
    (&["cell.get()"],
     &["cell.set($e);", "{ let inner = Cell::new(0); { let guard = Guard(&inner, $e % 9); if $c { std::mem::forget(guard); } } cell.set(inner.get()); }", "$a = u32::from(catch_unwind(AssertUnwindSafe(|| { $b if $c { resume_unwind(Box::new(())) } $b })).is_err());", "{ let (t, c) = ($e % 9, $c); let _ = catch_unwind(AssertUnwindSafe(|| { let _guard = Guard(&cell, t); if c { panic!() } })); }", "{ let t = $e; if let Err(p) = catch_unwind(|| -> () { resume_unwind(Box::new(t)) }) { $a = p.downcast_ref().copied().unwrap_or(0); } }", "{ let i = $e; $a = catch_unwind(|| [1, 2][i as usize % 3]).map_or(0, |_| 1); }"]),
    (&["{ let t = lock.lock().map_or(0, |g| g.0); t }", "{ let t = lock.lock().map_or(0, |g| g.1); t }"],
     &["{ let (t, lock) = ($e, lock.clone()); let _ = std::thread::spawn(move || if let Ok(mut g) = lock.lock() { g.0 = t }).join(); }", "{ let t = $e; if let Ok(mut g) = lock.lock() { g.1 = t }; }", "{ let (t, c) = ($e, $c); let (to, from) = mpsc::channel(); std::thread::spawn(move || if c { let _ = to.send(t); }); $a = from.recv().unwrap_or(0); }", "{ let t = $e; std::thread::scope(|s| { s.spawn(|| $a = t); }); }"]),
    (&["hashed.len() as u32", "{ let k = $e % 3; hashed.get(&k).copied().unwrap_or(0) }", "hashed.keys().sum::<u32>()", "hashed.values().fold(0, |x, y| x ^ y)"],
     &["{ let (k, t) = ($e % 3, $e); hashed.insert(k, t); }", "{ let k = $e % 3; hashed.remove(&k); }", "{ let (k, t) = ($e % 3, $e); *hashed.entry(k).or_default() ^= t; }"]),
    (&["ordered.len() as u32", "ordered.values().next().copied().unwrap_or(0)", "deque.front().copied().unwrap_or(0)"],
     &["{ let (k, t) = ($e % 3, $e); ordered.insert(k, t); }", "ordered.pop_first();", "{ let t = $e; deque.push_back(t); }", "{ let t = $e; deque.push_front(t); }", "deque.pop_front();"]),
    (&["{ let t = $e; rule.apply(t) }", "{ let t = $e; function(t) }"],
     &["rule = Box::new(Fixed($e)) as Box<dyn Rule>;", "rule = Box::new(Keep) as Box<dyn Rule>;", "{ let t = $e; function = Box::new(move |_| t); }", "{ let old = std::mem::replace(&mut function, Box::new(|x| x)); function = Box::new(move |x| old(x) / 2); }"]),
    (&["COUNTER.load(SeqCst)", "LOCAL.get()", "{ let t = $e; *ONCE.get_or_init(|| t) }"],
     &["COUNTER.fetch_add($e, SeqCst);", "COUNTER.store($e, SeqCst);", "LOCAL.set($e);", "let _ = COUNTER.compare_exchange($e % 2, $e, SeqCst, SeqCst);"]),
    (&["list.as_ref().map_or(0, |n: &Box<Node>| n.value)", "std::iter::successors(list.as_deref(), |n: &&Node| n.next.as_deref()).last().map_or(0, |n| n.value)"],
     &["{ let value = $e; list = Some(Box::new(Node { value, next: list.take() })); }", "list = list.take().and_then(|n: Box<Node>| n.next);"]),
    (&["second($e, $e)", "unwind($e % 4, $e, $e)", "(f64::from($e) / 2.0) as u32", "(($e as u64) << 32 | $e as u64) as u32", "$e.to_be_bytes()[3] as u32"],
     &["{ let t = $e; assign(&mut $a, t); }", "{ let (c, t) = ($c, $e); *(if c { &mut a0 } else { &mut a1 }) = t; }", "{ let t = $e; let p = &raw mut $a as usize; unsafe { *(p as *mut u32) = t } }", "{ let mut f = std::pin::pin!(async { let x = $e; std::future::ready(()).await; $b $a = x; }); let _ = f.as_mut().poll(&mut Context::from_waker(Waker::noop())); }"]),
];

const EXPRESSIONS: &[&str] = &[
    "$e.wrapping_add($e)",
    "($e ^ $e)",
    "($e & 1)",
    "($e >> 1)",
    "$e.min($e)",
    "(if $c { $e } else { $e })",
];
const CONDITIONS: &[&str] = &["($e % 2 == 0)", "($e < $e)", "($e == 3)", "($c && $c)"];
const STATEMENTS: &[&str] = &[
    "$a = $e;",
    "$a = $e;",
    "$a = $e;",
    "if $c { $b }",
    "if $c { $b } else { $b }",
    "for _ in 0..$e % 3 { $b }",
    "for _ in 0..3 { $b if $c { break; } $b }",
    "for _ in 0..2 { if $c { continue; } $b }",
    "(|| { if $c { return; } $b })();",
    "match $e % 3 { 0 => { $b } 1 => { $b } _ => {} }",
    "println!(\"{}\", $e);",
];

const IMPORTS: &str = "use std::{cell::*, collections::*, panic::*, rc::Rc, sync::*, sync::atomic::{*, Ordering::SeqCst}, task::*};";

struct Generator {
    random: Rng,
    expressions: Vec<&'static str>,
    statements: Vec<&'static str>,
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn expression(&mut self, depth: u32) -> String {
        let template = match self.random.u8(..20) {
            0..7 if depth > 0 => self.pick(&self.expressions.clone()),
            7..10 if depth > 0 => self.pick(EXPRESSIONS),
            0 | 10 => "secret",
            1 | 2 | 11 | 12 => "public",
            3 | 4 | 13 => return format!("{}u32", self.random.u8(..5)),
            _ => "$a",
        };
        format!("({})", self.expand(template, depth.saturating_sub(1), 0))
    }

    fn block(&mut self, length: usize, depth: u32) -> String {
        let statement = |_| {
            let choices = if self.random.bool() {
                self.statements.clone()
            } else {
                STATEMENTS.into()
            };
            let template = std::iter::repeat_with(|| self.pick(&choices))
                .find(|template| depth > 0 || !template.contains("$b"));
            self.expand(template.unwrap(), 2, depth.saturating_sub(1)) + "\n"
        };
        (0..length).map(statement).collect()
    }

    fn expand(&mut self, template: &str, depth: u32, blocks: u32) -> String {
        let mut parts = template.split('$');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            let (hole, rest) = part.split_at(1);
            text += &match hole {
                "e" => self.expression(depth),
                "c" => {
                    let template =
                        self.pick(&CONDITIONS[..CONDITIONS.len() - usize::from(depth == 0)]);
                    self.expand(template, depth.saturating_sub(1), 0)
                }
                "b" => {
                    let length = self.random.usize(1..3);
                    self.block(length, blocks)
                }
                "a" => self.pick(&["a0", "a1", "a2", "a3"]).into(),
                "v" => self.pick(&["v0", "v1"]).into(),
                "r" => self.pick(&["r0", "r1"]).into(),
                other => format!("${other}"),
            };
            text += rest;
        }
        text
    }
}

/// A module named `p{seed}`, whose `run` takes a secret and a public number.
pub fn program(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let features = [(); 2].map(|()| FEATURES[random.usize(..FEATURES.len())]);
    let length = random.usize(3..9);
    let (expressions, statements) = (
        features.map(|feature| feature.0).concat(),
        features.map(|feature| feature.1).concat(),
    );
    let mut generator = Generator {
        random,
        expressions,
        statements,
    };
    let last = generator.pick(&generator.expressions.clone());
    let body = generator.block(length, 2)
        + &generator.expand(&format!("println!(\"{{}} {{}}\", $a, {last});"), 0, 0);

    let mentions = |text: &str, name: &str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == name)
    };
    let variables = VARIABLES.iter().filter(|(name, _)| mentions(&body, name));
    let body = variables
        .map(|(name, value)| format!("let mut {name} = {value};\n"))
        .collect::<String>()
        + &body;
    let items: String = ITEMS
        .iter()
        .filter(|(name, _)| mentions(&body, name))
        .map(|item| format!("{}\n", item.1))
        .collect();
    format!(
        "mod p{seed} {{\n{IMPORTS}\n{items}#[ifc::track]\npub fn run(#[label(secret)] secret: u32, public: u32) {{\n\
         let (mut a0, mut a1, mut a2, mut a3) = (0u32, 1u32, public, secret);\n{body}\n}}\n\
         #[test] fn entry() {{ run(super::number(1), super::number(2)) }}\n}}\n"
    )
}

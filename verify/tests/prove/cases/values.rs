//! Levels on values of each kind. A proof's name starts with its verdict.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;

use ifc::{any, assert_flows_to, assume, with_level};

fn main() {}

fn secret() -> u32 {
    with_level(any(), 3)
}

/// Two proofs: a value may not be seen at level 2, and may at level 3.
macro_rules! labelled {
    ($($name:ident: $value:expr,)*) => {$(
        mod $name {
            use super::*;

            #[ifc::proof]
            fn leak_below() {
                assert_flows_to(&with_level($value, 3), 2);
            }

            #[ifc::proof]
            fn secure_at_its_level() {
                assert_flows_to(&with_level($value, 3), 3);
            }
        }
    )*};
}

/// One proof for each expression, which an observer at level 0 is shown.
macro_rules! shown {
    ($($name:ident: $value:expr,)*) => {$(
        #[ifc::proof]
        fn $name() {
            assert_flows_to(&$value, 0);
        }
    )*};
}

#[derive(Clone, Copy, ifc::Any, PartialEq)]
enum Role {
    Guest,
    Staff,
    Admin,
}

#[derive(ifc::Any)]
struct Record<T> {
    role: Role,
    pair: (u8, T),
    note: Option<char>,
}

enum Reply {
    Missing,
    Number(u64),
    Text(String),
    Flag { set: bool },
}

labelled! {
    constant: 7u8,
    wide: any::<i128>(),
    flag: true,
    float: 1.5f64,
    literal: "hunter2",
    empty: String::new(),
    bytes: vec![1u8, 2, 3],
    nested: vec![vec![any::<u16>()], vec![]],
    none: None::<u32>,
    no_text: None::<String>,
    role: Role::Staff,
    record: any::<Record<[u8; 2]>>(),
    reply: Reply::Missing,
    boxed: Box::new(5u32),
    boxed_slice: Box::<[u8]>::from([1, 2]),
    shared: Rc::new(RefCell::new(5u32)),
    shared_text: Rc::<str>::from("abc"),
    tree: BTreeMap::from([(1u8, 2u8)]),
    table: HashMap::from([(1u8, 2u8)]),
    queue: VecDeque::from([1u8, 2]),
    closure: { let n: u8 = any(); Box::new(move || n) as Box<dyn Fn() -> u8> },
    varying: ifc::any_string(2),
}

shown! {
    leak_sum: secret().wrapping_add(1),
    leak_branch: if secret() > 5 { 1 } else { 0 },
    leak_branch_on_constant: if with_level(7, 1) > 5 { "a" } else { "b" },
    leak_match: match with_level(Role::Guest, 1) { Role::Admin => 1, _ => 0 },
    leak_rounds: { let mut n = 0; for _ in 0..with_level(0usize, 1) { n += 2 } n },
    leak_index: [0, 0, 0, 1][with_level(0usize, 1)],
    leak_table: { let table: [u8; 256] = std::array::from_fn(|n| n as u8 ^ 90); table[secret() as u8 as usize] },
    leak_length: with_level(vec![1, 2, 3], 1).clone().len(),
    leak_capacity: { let mut v = with_level(vec![1, 2, 3], 1); v.clear(); v.capacity() },
    leak_tag: (secret() == 9).then_some(()),
    leak_payload: if any() { Reply::Number(secret().into()) } else { Reply::Text("a".into()) },
    leak_deep: vec![Some(Box::new((0u8, secret())))],
    leak_alias: { let a = Rc::new(RefCell::new(0)); let b = a.clone(); *b.borrow_mut() = secret(); a },
    leak_untaken_write: { let mut n = 0; if with_level(false, 1) { n = 1 } n },
    leak_rare_input: if any::<u64>() == 0xDEAD_BEEF_0BAD_F00D { secret() } else { 0 },
    leak_relabelled: with_level(secret(), 0),
    leak_beside_declassified: { let s = secret(); let _ = ifc::declassify!(s); s },
    leak_function: (if secret() == 0 { u32::count_ones } else { u32::count_zeros })(1),
    leak_formatted: format!("{}", secret() as u8),
    leak_digits: secret().to_string(),
    leak_sorted: { let mut v = [secret(), 5]; v.sort(); v[0] == 5 },
    leak_recursion: { fn sum(n: u8) -> u8 { if n == 0 { 0 } else { n + sum(n - 1) } } sum(with_level(4, 1)) },
    leak_static: { static mut LAST: u32 = 0; unsafe { LAST = secret(); LAST } },
    leak_thread_local: { thread_local!(static LAST: RefCell<Vec<u32>> = RefCell::default()); LAST.set(vec![secret()]); LAST.take() },
    leak_caught: { std::panic::set_hook(Box::new(|_| ())); let s = secret(); std::panic::catch_unwind(|| assert!(s != 3)).is_ok() },
    secure_overwritten: { let mut n = secret(); n = 1; n },
    secure_other_field: (secret() as u8, any::<u8>()).1,
    secure_stale_payload: { let mut r = Some(secret()); let r2 = &mut r; *r2 = None; r },
    secure_other_variant: { let mut r = Reply::Number(secret().into()); r = Reply::Flag { set: any() }; r },
    secure_spare_capacity: { let mut v = vec![1, secret()]; v.pop(); v },
    secure_neighbour: vec![1, secret()].first(),
    secure_slice: &[1, 2, secret()][..2],
    secure_public_length: vec![secret(); 3].len(),
    secure_removed_from_tree: { let mut m = BTreeMap::from([(1, 1), (2, secret())]); m.remove(&2); m },
    secure_same_literal: { let _ = with_level("abc", 1); "abc" },
    secure_after_overflow_check: { let _ = secret() + 1; any::<u8>() },
    secure_after_assumption: { assume(secret() < 4); 1 },
    secure_after_loop: { let n: u8 = any(); assume(n < 4); for _ in 0..with_level(n, 1) {} 1 },
    secure_declassified: ifc::declassify!(secret() > 5),
    secure_declassified_deeply: ifc::declassify!(if secret() > 5 { Some(vec![secret()]) } else { None }),
    secure_moved_by_secrets: { let mut v = vec![]; if secret() > 0 { v.push(secret()) } v.push(any()); v.pop() },
    secure_arithmetic: { let (a, b): (i8, i8) = any(); if b != 0 && a != i8::MIN && (a / b) * b + a % b != a { secret() } else { 0 } },
}

#[ifc::proof]
fn secure_own_level() {
    let level: u8 = any();
    assume(level < 4);
    assert_flows_to(&with_level(any::<u32>(), level), level);
}

#[ifc::proof]
fn leak_one_level_down() {
    let (level, reader): (u8, u8) = any();
    let value = with_level(any::<u32>(), level);
    if u16::from(level) <= u16::from(reader) + 1 {
        assert_flows_to(&value, reader);
    }
}

#[ifc::proof]
fn leak_being_reached() {
    if secret() == 1 {
        assert_flows_to(&(), 0);
    }
}

#[ifc::proof]
fn secure_with_a_result() -> Result<(), std::num::TryFromIntError> {
    let level = u8::try_from(any::<u32>())?;
    assert_flows_to(&with_level(1, level), level);
    Ok(())
}

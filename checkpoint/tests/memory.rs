//! How much is allocated. This is a program of its own, because it replaces the allocator.

#![allow(unsafe_code, clippy::rc_clone_in_vec_init)]

#[path = "../benches/peers/shapes.rs"]
#[allow(dead_code)]
mod shapes;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use checkpoint::{Checkpointable, Journal, Snapshot, undo, wire};
use shapes::{Item, Record, Shape, Trie};

#[derive(Clone, Copy, Default)]
struct Usage {
    allocations: usize,
    live: isize,
    peak: isize,
}

thread_local!(static USAGE: Cell<Usage> = const { Cell::new(Usage { allocations: 0, live: 0, peak: 0 }) });

fn count(old: usize, new: usize) {
    let mut usage = USAGE.get();
    usage.allocations += usize::from(new > 0);
    usage.live += new as isize - old as isize;
    usage.peak = usage.peak.max(usage.live);
    USAGE.set(usage);
}

struct Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(0, layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(layout.size(), 0);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(layout.size(), size);
        // SAFETY: the caller's promise.
        unsafe { System.realloc(block, layout, size) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn usage(job: impl FnOnce()) -> Usage {
    USAGE.take();
    job();
    USAGE.get()
}

fn assert_warm<T: Checkpointable>(value: &T) {
    let mut snapshot = value.checkpoint().unwrap();
    value.checkpoint_into(&mut snapshot).unwrap();
    let again = usage(|| (0..3).for_each(|_| value.checkpoint_into(&mut snapshot).unwrap()));
    assert_eq!(again.allocations, 0);
}

fn check_shape<T: Shape>(name: &str) {
    let value = T::new(100_000, &mut fastrand::Rng::with_seed(1));
    let mut size = 0;
    let peak = usage(|| size = value.checkpoint().unwrap().size()).peak;
    let extra = peak as f64 / size as f64 - 1.0;
    println!("{name}: {extra:.2} times the snapshot's {size} bytes, beside those");
    assert!(extra <= 1.5, "{name}: {extra}");
    assert_warm(&value);
}

#[test]
fn a_checkpoint_takes_little_besides_itself_and_nothing_once_warm() {
    check_shape::<Trie>("trie");
    check_shape::<Vec<Record>>("records");
    check_shape::<HashMap<String, String>>("strings");
    check_shape::<Vec<Box<Item>>>("boxes");
    let shared = |n| vec![Arc::new(Mutex::new(vec![Arc::new(n)])); 2];
    assert_warm(&(0..1000).map(shared).collect::<Vec<_>>());
}

#[test]
fn a_transaction_allocates_nothing_once_warm() {
    #[derive(Checkpointable, Default)]
    struct State {
        flows: undo::Map<u32, (u64, String)>,
        name: String,
        shared: Rc<RefCell<u8>>,
        #[checkpoint(identity)]
        handle: Rc<()>,
    }
    let mut state = State::default();
    state
        .flows
        .extend((0..10_000).map(|key| (key, (0, "flow".into()))));
    let (_outside, mut journal) = (state.shared.clone(), Journal::new());
    let mut call = || {
        journal.begin(&mut state).unwrap();
        state.flows.get_mut(&7).unwrap().0 += 1;
        journal.commit(&mut state);
    };
    assert!(usage(&mut call).peak < 20_000, "the map was copied");
    call();
    assert_eq!(usage(call).allocations, 0);
}

#[test]
fn a_small_message_allocates_nothing_once_warm() {
    let (mut encoder, mut decoder) = (wire::Encoder::new(), wire::Decoder::new());
    let mut bytes = Vec::with_capacity(100);
    let round_trip = usage(|| {
        encoder.encode(&(1u8, Some(2u64)), &mut bytes).unwrap();
        decoder
            .decode::<(u8, Option<u64>)>(&mut &bytes[..])
            .unwrap();
    });
    assert_eq!(round_trip.allocations, 0);
}

#[test]
fn lengths_in_bad_input_are_not_believed() {
    #[derive(Checkpointable)]
    struct Nest(Vec<Nest>);
    // Each of 200 nested vectors claims 16,000 elements.
    let mut records = [0, 0x80, 125].repeat(200);
    records.resize(40_000, 0xff);
    let message = [&40_000u64.to_le_bytes()[..], &[0; 4], &records].concat();
    let decode = || {
        assert!(
            wire::Decoder::new()
                .decode::<Nest>(&mut &message[..])
                .is_err()
        )
    };
    assert!(usage(decode).peak < 40_000 * size_of::<Nest>() as isize);

    let mut file = Vec::new();
    1u8.checkpoint().unwrap().write_to(&mut file).unwrap();
    file[20..28].copy_from_slice(&(1u64 << 40).to_le_bytes());
    let sum = crc32fast::hash(&file[..36]);
    file[36..40].copy_from_slice(&sum.to_le_bytes());
    assert!(usage(|| assert!(Snapshot::<u8>::read_from(&file[..]).is_err())).peak < 4096);
}

//! What calls and faults allocate.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::fixtures::*;

thread_local! {
    /// This thread's allocations, and its bytes in use.
    static USE: Cell<(usize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

// SAFETY: every request goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        USE.set((USE.get().0 + 1, USE.get().1 + layout.size() as isize));
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        USE.set((USE.get().0, USE.get().1 - layout.size() as isize));
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_call_allocates_nothing() {
    let local = [
        sfi::RRef::new(Counter(0)),
        sfi::RRef::transactional(Counter(0)),
    ];
    let (delegated, shared) = (
        sfi::RRef::delegate(&local[0]),
        sfi::sync::RRef::new(Counter(0)),
    );
    let calls = || {
        [
            local[0].add(1),
            local[1].add(1),
            delegated.add(1),
            shared.add(1),
        ]
    };
    assert_eq!(calls(), [Ok(1), Ok(1), Ok(2), Ok(1)]);
    let before = USE.get();
    (0..100).for_each(|_| drop(calls()));
    assert_eq!(USE.get(), before);
}

#[test]
fn a_million_faults_do_not_grow_memory() {
    let domain = sfi::Domain::new();
    let make = || {
        (
            sfi::RRef::with_recovery(Counter::default),
            sfi::RRef::transactional(Counter(0)),
        )
    };
    let (fresh, exact) = domain.execute(make).unwrap();
    let faults = |pairs| (0..pairs).all(|_| fresh.boom().is_err() && exact.boom().is_err());
    assert!(faults(100));
    let before = USE.get().1;
    assert!(faults(500_000));
    assert_eq!(
        (USE.get().1, domain.stats().recoveries),
        (before, 1_000_200)
    );
}

#[test]
fn objects_and_domains_take_linear_memory_and_give_it_back() {
    for one_domain in [true, false] {
        let peak = |count| {
            let shared = sfi::Domain::new();
            let make = |_| {
                let domain = if one_domain {
                    shared.clone()
                } else {
                    sfi::Domain::new()
                };
                domain.execute(|| sfi::RRef::new(Counter(0)).into_dyn::<dyn Count>())
            };
            let _objects: Vec<_> = (0..count).map(make).collect();
            USE.get().1
        };
        peak(1);
        let start = USE.get().1;
        let (small, large) = (peak(1000) - start, peak(20_000) - start);
        assert!(
            large <= small * 21 && large <= 20_000 * 1000,
            "{small} bytes, then {large}"
        );
        assert_eq!(USE.get().1, start);
    }
}

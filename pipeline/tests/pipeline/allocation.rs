//! A warm pipeline allocates nothing.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use pipeline::functions::{Firewall, MacSwap, Maglev, Nat, Router, Ttl};
use pipeline::ports::{Discard, Generator};
use pipeline::{Chain, Pipeline, Stage, merge, receive};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

pub fn allocations_when_warm(mut pipeline: Pipeline) -> u64 {
    let mut poll = || assert!((0..200).all(|_| pipeline.poll()));
    poll();
    let before = ALLOCATIONS.get();
    poll();
    ALLOCATIONS.get() - before
}

#[test]
fn no_function_or_operator_allocates_per_packet() -> Result<(), Box<dyn std::error::Error>> {
    let flows =
        (0..20).map(|host| crate::traffic::udp(&format!("10.0.0.{host}:4000"), "192.0.2.1:53"));
    let split = Stage::new("split", |chain| {
        let mut groups = chain.group_by(2, |packet| usize::from(packet.bytes()[29] % 2));
        merge([0, 1].map(|group| groups.get_group(group).unwrap()))
    })?;
    let pipeline = receive(Generator::from_flows(flows, u64::MAX))
        .isolate(Stage::function("macswap", MacSwap)?)
        .isolate(split)
        .isolate(Stage::function("ttl", Ttl)?)
        .isolate(Stage::function(
            "firewall",
            Firewall::new("@10.0.0.0/28 0.0.0.0/0 0:65535 0:65535 0/0".parse()?),
        )?)
        .isolate(Stage::function(
            "router",
            Router::new("0.0.0.0/0 1".parse()?),
        )?)
        .isolate(Stage::function("nat", Nat::new([203, 0, 113, 1].into()))?)
        .isolate(Stage::function(
            "maglev",
            Maglev::new(
                [10, 1, 0, 9].into(),
                "::1".parse()?,
                &[[10, 1, 0, 1].into()],
            ),
        )?)
        .send(Discard);
    assert_eq!(allocations_when_warm(pipeline), 0);
    Ok(())
}

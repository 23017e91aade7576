//! DPDK's virtual devices.

use std::cell::Cell;
use std::sync::LazyLock;

use pipeline::functions::MacSwap;
use pipeline::ports::dpdk::{Dpdk, DpdkPort};
use pipeline::ports::{CaptureReader, CaptureWriter, Loopback, Port};
use pipeline::{Batch, Chain, Packet, Pool, Scheduler, Stage, merge, receive};

use crate::traffic::{drain, numbered, numbers, udp};

/// Each test has a device and a pool of its own, so they need more memory than one pipeline.
static DPDK: LazyLock<Dpdk> = LazyLock::new(|| {
    Dpdk::init(Dpdk::VIRTUAL_ONLY.map(|option| if option == "64" { "256" } else { option }))
        .unwrap()
});

fn open(device: &str) -> DpdkPort {
    DPDK.open(device, 1).unwrap().remove(0).bind()
}

fn macswap() -> Stage {
    Stage::function("macswap", MacSwap).unwrap()
}

#[test]
fn the_pool_is_full_again_after_100_000_panics() {
    thread_local!(static STEPS: Cell<u64> = const { Cell::new(0) });
    fn step() -> u64 {
        STEPS.set(STEPS.get() + 1);
        assert!(!STEPS.get().is_multiple_of(7) && !STEPS.get().is_multiple_of(11));
        STEPS.get()
    }
    let port = open("net_null0");
    let faulty = Stage::new("faulty", |chain| {
        let mut groups = chain
            .transform(|_| _ = step())
            .group_by(2, |_| step() as usize % 2);
        merge([0, 1].map(|group| {
            groups
                .get_group(group)
                .unwrap()
                .filter(|_| !step().is_multiple_of(3))
        }))
    });
    let faulty = faulty.unwrap();
    let domain = faulty.domain().clone();
    let mut pipeline = receive(port.clone())
        .isolate(macswap())
        .isolate(faulty)
        .send(port.clone());
    let report = pipeline
        .run_until(|| domain.stats().faults >= 100_000)
        .unwrap();
    assert!(
        report.sent > 0 && report.filtered > 0 && report.lost == report.faults(),
        "{report}"
    );
    assert_eq!(report.received, report.sent + report.filtered + report.lost);
    assert_eq!(port.buffers_in_use(), 0);

    // A buffer that was freed twice would now be handed out twice.
    let (mut port, mut all) = (port, Batch::new());
    while port.buffers_in_use() < 4000 {
        port.receive(&mut all, 32).unwrap();
    }
    let addresses: std::collections::HashSet<_> =
        all.iter().map(|packet| packet.bytes().as_ptr()).collect();
    assert_eq!((all.len(), addresses.len()), (4000, 4000));
}

#[test]
fn a_ring_returns_what_was_sent_and_refuses_what_does_not_fit() {
    let port = open("net_ring0");
    let report = numbered(&Pool::new(), 2000)
        .send(port.clone())
        .run()
        .unwrap();
    assert_eq!((report.sent, report.lost), (1023, 977));

    // Once round as mbufs, each grown and shrunk on the way.
    let resize = |packet: &mut Packet| {
        packet.insert(0, b"tag").unwrap();
        packet.remove(1..3);
    };
    let mut round = receive(port.clone())
        .batch_size(31)
        .transform(resize)
        .send(port.clone());
    assert!((0..33).all(|_| round.poll()));

    let output = Loopback::new();
    let mut reader = receive(port.clone()).batch_size(5000).send(output.clone());
    assert!((0..3).all(|_| reader.poll()));
    let packets = output.take();
    assert_eq!(numbers(&packets), (0..1023).collect::<Vec<_>>());
    assert!(
        packets
            .iter()
            .all(|packet| packet.bytes()[0] == b't' && packet.wire_len() == 47)
    );
    drop(packets);
    assert_eq!(port.buffers_in_use(), 0);
}

#[test]
fn net_pcap_carries_small_and_jumbo_frames() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.pcap", "out.pcap"].map(|name| folder.path().join(name));
    let frames = [10, 9000, 1400].map(|len| {
        udp("10.0.0.1:1", "10.0.0.2:2").frame(&(0..len).map(|n| n as u8).collect::<Vec<_>>())
    });
    let packets: Loopback = frames
        .iter()
        .map(|frame| Pool::new().packet(frame))
        .collect();
    receive(packets)
        .send(CaptureWriter::create(&input).unwrap())
        .run()
        .unwrap();

    let port = open(&format!(
        "net_pcap0,rx_pcap={},tx_pcap={}",
        input.display(),
        output.display()
    ));
    let mut pipeline = receive(port.clone()).isolate(macswap()).send(port.clone());
    pipeline.poll();
    assert_eq!(port.buffers_in_use(), 0);
    drop((pipeline, port));
    let (written, _) = drain(receive(CaptureReader::open(&output).unwrap()).isolate(macswap()));
    assert!(
        written
            .iter()
            .map(Packet::bytes)
            .eq(frames.iter().map(Vec::as_slice))
    );
}

#[test]
fn each_core_gets_a_queue() {
    let scheduler = Scheduler::new();
    let (both_have_sent, stopper) = (
        std::sync::Arc::new(std::sync::Barrier::new(2)),
        scheduler.clone(),
    );
    let reports = scheduler.run(DPDK.open("net_null1", 2).unwrap(), |queue| {
        let (port, stopper, mut barrier) =
            (queue.bind(), stopper.clone(), Some(both_have_sent.clone()));
        let stop_together = move |_: &Packet| {
            barrier.take().inspect(|barrier| _ = barrier.wait());
            stopper.stop();
        };
        Ok(receive(port.clone())
            .isolate(macswap())
            .map(stop_together)
            .send(port))
    });
    assert_eq!(
        reports
            .unwrap()
            .iter()
            .map(|report| report.sent)
            .collect::<Vec<_>>(),
        [32, 32]
    );
}

#[test]
fn forwarding_allocates_nothing() {
    let port = open("net_null2");
    assert_eq!(
        crate::allocation::allocations_when_warm(
            receive(port.clone()).isolate(macswap()).send(port)
        ),
        0
    );
}

#[test]
fn a_device_is_asked_for_multiples_of_eight() {
    let (mut port, mut batch) = (open("net_null4"), Batch::new());
    for (limit, received, in_use) in [(3, 3, 8), (5, 8, 8), (9, 17, 24), (32, 49, 56)] {
        port.clone().receive(&mut batch, limit).unwrap();
        assert_eq!((batch.len(), port.buffers_in_use()), (received, in_use));
    }
    port.send(&mut batch).unwrap();
    assert_eq!(port.buffers_in_use(), 7);
}

#[test]
fn no_frame_is_longer_than_its_buffer() {
    for device in ["net_null5,size=2049", "eth_null5,copy=1,size=0xffff"] {
        let by_option = Dpdk::init(["--vdev", device]).unwrap_err();
        for error in [DPDK.open(device, 1).unwrap_err(), by_option] {
            assert!(error.to_string().contains("from 0 to 2048"), "{error}");
        }
    }
    let mut batch = Batch::new();
    open("net_null5,size=2048").receive(&mut batch, 8).unwrap();
    assert_eq!(batch.iter().next().unwrap().bytes().len(), 2048);
}

#[test]
fn misuse_is_an_error() {
    assert!(
        DPDK.open("net_nonesuch0", 1)
            .unwrap_err()
            .to_string()
            .contains("`net_nonesuch0`")
    );
    assert!(DPDK.open("net_null3", 0).is_err());
    assert!(DPDK.open("net_null3", u16::MAX).is_err());
    let _first = open("net_null3");
    assert!(
        DPDK.open("net_null3", 1)
            .unwrap_err()
            .to_string()
            .contains("opened before")
    );
    assert!(
        Dpdk::init(Dpdk::VIRTUAL_ONLY)
            .unwrap_err()
            .to_string()
            .contains("started before")
    );
}

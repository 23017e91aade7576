//! Packets to test with, and an independent check of their checksums.

use std::net::SocketAddr;

use pipeline::headers::Flow;
use pipeline::ports::Loopback;
use pipeline::{Chain, Layers, Outside, Packet, Pool, Receive, Report, receive};

pub fn udp(source: &str, destination: &str) -> Flow {
    Flow::udp(source.parse().unwrap(), destination.parse().unwrap())
}

pub fn tcp(source: &str, destination: &str) -> Flow {
    Flow::tcp(source.parse().unwrap(), destination.parse().unwrap())
}

/// Packets numbered from zero, each in a flow of its own.
pub fn numbered(pool: &Pool, count: u32) -> Receive<Loopback> {
    let packet = |number: u32| {
        let source = SocketAddr::from(((0x0a00_0000 + number).to_be_bytes(), 4000));
        pool.packet(&Flow::udp(source, ([192, 0, 2, 1], 53).into()).frame(&number.to_be_bytes()))
    };
    receive((0..count).map(packet).collect::<Loopback>())
}

pub fn number<L: Layers, M>(packet: &Packet<L, M>) -> u32 {
    u32::from_be_bytes(*packet.bytes().last_chunk().unwrap())
}

pub fn numbers(packets: &[Packet]) -> Vec<u32> {
    packets.iter().map(number).collect()
}

/// Runs a chain to its end, and checks that every packet is accounted for.
pub fn drain(chain: impl Chain<Place = Outside>) -> (Vec<Packet>, Report) {
    let output = Loopback::new();
    let report = chain.send(output.clone()).run().unwrap();
    let packets = output.take();
    assert_eq!(report.sent, packets.len() as u64);
    assert_eq!(
        report.received,
        report.sent + report.filtered + report.lost,
        "{report}"
    );
    (packets, report)
}

pub fn ones_complement_sum(bytes: &[u8]) -> u16 {
    let word = |pair: &[u8]| u32::from(pair[0]) << 8 | u32::from(*pair.get(1).unwrap_or(&0));
    bytes.chunks(2).fold(0, |sum, pair| {
        let sum = sum + word(pair);
        (sum & 0xffff) + (sum >> 16)
    }) as u16
}

/// Whether the checksums of an untagged IPv4 frame with no options or padding are right.
pub fn checksums_hold(frame: &[u8]) -> bool {
    let (ip, segment) = frame[14..].split_at(20);
    let pseudo_header = [
        &ip[12..],
        &[0, ip[9]],
        &(segment.len() as u16).to_be_bytes(),
    ]
    .concat();
    let transport = match ip[9] {
        1 => ones_complement_sum(segment),
        6 | 17 => ones_complement_sum(&[&pseudo_header, segment].concat()),
        _ => 0xffff,
    };
    (ones_complement_sum(ip), transport) == (0xffff, 0xffff)
}

//! Capture files: whole, odd and damaged.

use std::fs;
use std::time::Duration;

use pipeline::ports::{CaptureReader, CaptureWriter, Generator, Loopback};
use pipeline::{Chain, Error, LinkType, Packet, Pool, Report, receive};

use crate::traffic::drain;

/// Writes the parts of a file in one byte order.
#[derive(Clone, Copy)]
struct Order {
    big: bool,
}

const ORDERS: [Order; 2] = [Order { big: false }, Order { big: true }];

/// Ends a list of options.
const END: &[u8] = &[0; 4];

impl Order {
    fn words(self, words: &[u32]) -> Vec<u8> {
        words
            .iter()
            .flat_map(|word| {
                if self.big {
                    word.to_be_bytes()
                } else {
                    word.to_le_bytes()
                }
            })
            .collect()
    }

    fn halves(self, first: u32, second: u32) -> u32 {
        if self.big {
            first << 16 | second
        } else {
            second << 16 | first
        }
    }

    fn pcap(self, magic: u32, snap_len: u32, link: u32, records: &[(usize, u32)]) -> Vec<u8> {
        let mut file = self.words(&[magic, self.halves(2, 4), 0, 0, snap_len, link]);
        for &(len, on_wire) in records {
            file.extend(self.words(&[7, 999_999, len as u32, on_wire]));
            file.extend((0..len).map(|index| index as u8));
        }
        file
    }

    fn block(self, kind: u32, head: &[u32], parts: &[&[u8]]) -> Vec<u8> {
        let mut body = self.words(head);
        for part in parts {
            body.extend_from_slice(part);
            body.resize(body.len().next_multiple_of(4), 0);
        }
        let len = body.len() as u32 + 12;
        [self.words(&[kind, len]), body, self.words(&[len])].concat()
    }

    fn option(self, code: u32, value: &[u8]) -> Vec<u8> {
        [&self.words(&[self.halves(code, value.len() as u32)]), value].concat()
    }

    fn header(self, major: u32, minor: u32, options: &[&[u8]]) -> Vec<u8> {
        let head = [0x1a2b_3c4d, self.halves(major, minor), u32::MAX, u32::MAX];
        self.block(0x0a0d_0d0a, &head, options)
    }

    /// A section of five packets, with both kinds of packet block and options that are not UTF-8.
    fn section(self) -> Vec<Vec<u8>> {
        let option = |code, value: &[u8]| self.option(code, value);
        let ten_seconds = self.words(if self.big { &[0, 10] } else { &[10, 0] });
        vec![
            self.header(1, 0, &[&option(1, b"caf\xe9"), END]),
            self.block(1, &[self.halves(1, 0), 5], &[]),
            self.block(
                6,
                &[0, 0, 1_500_000, 3, 3],
                &[b"abc", &option(1, b"\xff"), END],
            ),
            self.block(
                1,
                &[self.halves(101, 0), 0],
                &[
                    &option(2, b"tun"),
                    &option(9, &[0x83]),
                    &option(14, &ten_seconds),
                    END,
                ],
            ),
            self.block(4, &[0], &[]),
            self.block(6, &[1, 0, 12, 2, 900], &[b"de"]),
            self.block(3, &[60], &[b"fghij"]),
            self.block(1, &[self.halves(147, 0), 0], &[&option(9, &[12]), END]),
            self.block(6, &[2, 0, 4321, 1, 1], &[b"k"]),
            self.block(6, &[0, 0, 0, 0, 0], &[]),
        ]
    }
}

/// Copies a file through a filter. Returns the copy, the report and any error.
fn copy(file: &[u8], keep: fn(&Packet) -> bool) -> (Vec<u8>, Report, Option<Error>) {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in", "out"].map(|name| folder.path().join(name));
    fs::write(&input, file).unwrap();
    let reader = match CaptureReader::open(&input) {
        Ok(reader) => reader,
        Err(error) => return (Vec::new(), Report::default(), Some(error)),
    };
    let writer = CaptureWriter::create_like(&output, &reader).unwrap();
    let mut pipeline = receive(reader).batch_size(3).filter(keep).send(writer);
    let error = pipeline.run().err();
    (fs::read(output).unwrap(), pipeline.report(), error)
}

fn read(file: &[u8]) -> Vec<Packet> {
    let input = tempfile::NamedTempFile::new().unwrap();
    fs::write(&input, file).unwrap();
    drain(receive(CaptureReader::open(&input).unwrap())).0
}

#[test]
fn pcap_files_are_copied_byte_for_byte() {
    // Among them: none captured, more than the snap length, more than was on the wire, a huge one.
    let records = [
        (60, 60),
        (0, 60),
        (96, 1500),
        (200, 200),
        (70, 10),
        (262_144, 262_144),
        (1, 1),
    ];
    for order in ORDERS {
        for (magic, nanoseconds) in [(0xa1b2_c3d4, 999_999_000), (0xa1b2_3c4d, 999_999)] {
            let file = order.pcap(magic, 96, 0x4400_0071, &records);
            let (copied, report, error) = copy(&file, |_| true);
            assert!(copied == file && report.sent == 7 && error.is_none());
            let third = &read(&file)[2];
            assert_eq!(
                (third.link_type(), third.wire_len(), third.timestamp()),
                (LinkType::LINUX_SLL, 1500, Duration::new(7, nanoseconds))
            );
        }
    }
}

#[test]
fn pcapng_sections_and_interfaces_are_kept() {
    let file = ORDERS.map(|order| order.section().concat()).concat();
    let describe = |packets: Vec<Packet>| -> Vec<_> {
        let row = |packet: &Packet| {
            (
                packet.link_type().0,
                packet.bytes().to_vec(),
                packet.wire_len(),
                packet.timestamp().as_nanos(),
            )
        };
        packets.iter().map(row).collect()
    };
    let section = [
        (1, b"abc".to_vec(), 3, 1_500_000_000),
        (101, b"de".to_vec(), 900, 11_500_000_000),
        (1, b"fghij".to_vec(), 60, 11_500_000_000),
        (147, b"k".to_vec(), 1, 4),
        (1, Vec::new(), 0, 0),
    ];
    assert_eq!(describe(read(&file)), [section.clone(), section].concat());

    // An interface may come earlier than it did, but every block is there unchanged.
    let (copied, ..) = copy(&file, |_| true);
    assert_eq!(
        (copied.len(), describe(read(&copied))),
        (file.len(), describe(read(&file)))
    );
    assert!(
        ORDERS
            .map(Order::section)
            .concat()
            .iter()
            .all(|block| copied.windows(block.len()).any(|found| found == block))
    );
}

#[test]
fn a_copy_has_nothing_that_pcapng_forbids_a_writer() {
    for order in ORDERS {
        let comment = &order.option(1, b"note")[..];
        let private = &order.option(19373, b"\0\0\0\x01 offsets")[..];
        let nine = order.words(if order.big { &[0, 9] } else { &[9, 0] });
        let (interface, name) = (
            [order.halves(1, 0), 0],
            &order.option(1, b"\x7f\0\0\x01me\0")[..],
        );
        let file = [
            order.header(1, 2, &[private, comment]),
            order.block(1, &interface, &[private, END]),
            order.block(4, &[], &[name, END, private, comment]),
            order.block(10, &[7, 3], &[b"key", private]),
            order.block(6, &[0, 0, 1, 1, 1], &[b"a", comment, private, END]),
            order.block(2, &[order.halves(0, 9), 0, 2, 1, 1], &[b"b"]),
            order.block(2, &[order.halves(0, 0xffff), 0, 3, 1, 1], &[b"c"]),
        ];
        let expected = [
            order.header(1, 0, &[comment, END]),
            order.block(1, &interface, &[]),
            order.block(4, &[], &[name, END, comment, END]),
            order.block(10, &[7, 3], &[b"key"]),
            order.block(6, &[0, 0, 1, 1, 1], &[b"a", comment, END]),
            order.block(6, &[0, 0, 2, 1, 1], &[b"b", &order.option(4, &nine), END]),
            order.block(6, &[0, 0, 3, 1, 1], &[b"c"]),
        ];
        assert_eq!(copy(&file.concat(), |_| true).0, expected.concat());
    }
}

#[test]
fn a_packet_that_changed_loses_its_hash() {
    let order = ORDERS[0];
    let (hash, comment) = (order.option(3, b"\x02hash"), order.option(1, b"note"));
    let file = |last: &[&[u8]]| {
        let packet = |parts| order.block(6, &[0, 0, 0, 1, 1], parts);
        let (header, interface) = (order.header(1, 0, &[]), order.block(1, &[1, 0], &[]));
        [header, interface, packet(&[b"A", &hash, END]), packet(last)].concat()
    };
    let [input, output] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
    fs::write(&input, file(&[b"b", &hash, &comment, END])).unwrap();
    let reader = CaptureReader::open(&input).unwrap();
    let writer = CaptureWriter::create_like(&output, &reader).unwrap();
    let shout = |packet: &mut Packet| packet.bytes_mut().make_ascii_uppercase();
    receive(reader).transform(shout).send(writer).run().unwrap();
    assert_eq!(fs::read(output).unwrap(), file(&[b"B", &comment, END]));
}

#[test]
fn a_section_of_another_version_is_skipped_and_reported() {
    let known = ORDERS[0].section().concat();
    let unknown = [ORDERS[1].header(2, 0, &[]), ORDERS[1].block(6, &[9], &[])].concat();
    let (copied, _, error) = copy(&[&known[..], &unknown, &known].concat(), |_| true);
    assert_eq!(read(&copied).len(), 10);
    let Some(Error::Damaged { offset, reason, .. }) = error else {
        panic!("{error:?}")
    };
    assert_eq!(offset, known.len() as u64);
    assert!(reason.contains("version 2"), "{reason}");
}

#[test]
fn a_capture_with_every_packet_filtered_is_still_a_capture() {
    for file in [
        ORDERS[0].pcap(0xa1b2_c3d4, 96, 1, &[(60, 60)]),
        ORDERS[1].section().concat(),
    ] {
        let (copied, ..) = copy(&file, |_| false);
        assert!(copied.starts_with(&file[..24]) && read(&copied).is_empty());
    }
}

#[test]
fn a_truncated_capture_keeps_what_came_before_and_says_where() {
    let pcap = ORDERS[0].pcap(0xa1b2_c3d4, 96, 1, &[(4, 4); 5]);
    let pcap = (
        pcap.clone(),
        (0..=5)
            .map(|packets| (24 + 20 * packets, packets))
            .collect::<Vec<_>>(),
    );
    let blocks = ORDERS[0].section();
    let ends = blocks.iter().scan((0, 0), |(end, packets), block| {
        (*end, *packets) = (
            *end + block.len(),
            *packets + usize::from([2, 3, 6].contains(&block[0])),
        );
        Some((*end, *packets))
    });
    for (file, ends) in [pcap, (blocks.concat(), ends.collect())] {
        for len in ends[0].0..file.len() {
            let &(end, whole) = ends.iter().rfind(|&&(end, _)| end <= len).unwrap();
            let (copied, _, error) = copy(&file[..len], |_| true);
            assert_eq!(read(&copied).len(), whole);
            match error {
                Some(Error::Damaged {
                    offset, packets, ..
                }) => assert_eq!((offset, packets), (end as u64, whole as u64)),
                other => assert!(other.is_none() && len == end, "{len}: {other:?}"),
            }
        }
    }
}

#[test]
fn an_absurd_length_is_damage() {
    let mut pcap = ORDERS[0].pcap(0xa1b2_c3d4, 96, 1, &[(4, 4); 2]);
    pcap[55] = 0x7f;
    let mut pcapng = ORDERS[0].section();
    pcapng[5][7] = 0x7f;
    for file in [pcap, pcapng.concat()] {
        let (_, report, error) = copy(&file, |_| true);
        assert!(report.sent == 1 && error.unwrap().to_string().contains("claims 2130706"));
    }
}

#[test]
fn what_is_no_capture_is_refused_with_the_reason() {
    for (file, reason) in [
        (&b""[..], "empty"),
        (b"\x1f\x8b\x08", "gunzip"),
        (b"\x34\xcd\xb2\xa1", "editcap"),
        (b"\xd4\xc3\xb2\xa1", "truncated"),
        (&[b'x'; 30], "starts with"),
    ] {
        let error = copy(file, |_| true).2.unwrap().to_string();
        assert!(
            error.contains("not a pcap or pcapng capture") && error.contains(reason),
            "{error}"
        );
    }
}

#[test]
fn mangled_captures_are_copied_up_to_the_damage() {
    let seeds = [
        ORDERS[1].pcap(0xa1b2_c3d4, 96, 1, &[(9, 9); 4]),
        ORDERS.map(|order| order.section().concat()).concat(),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..1500 {
        let mut file = seeds[usize::from(round % 4 != 0)].clone();
        for _ in 0..random.u8(1..4) {
            let at = random.usize(..file.len());
            file[at] = [0, 1, 3, 12, 0xff, random.u8(..)][random.usize(..6)];
        }
        let (copied, report, _) = copy(&file, |_| true);
        assert_eq!(report.received, report.sent);
        assert!(
            copied.is_empty() || read(&copied).len() as u64 == report.sent,
            "round {round}"
        );
    }
}

#[test]
#[cfg(unix)]
fn the_output_is_never_the_input() {
    let folder = tempfile::tempdir().unwrap();
    let [input, hard, soft] = ["in", "hard", "soft"].map(|name| folder.path().join(name));
    let file = ORDERS[0].section().concat();
    fs::write(&input, &file).unwrap();
    fs::hard_link(&input, &hard).unwrap();
    std::os::unix::fs::symlink(&input, &soft).unwrap();
    let reader = CaptureReader::open(&input).unwrap();
    for output in [&input, &hard, &soft] {
        assert!(matches!(
            CaptureWriter::create_like(output, &reader),
            Err(Error::OutputIsInput { .. })
        ));
    }
    assert_eq!(fs::read(&input).unwrap(), file);
}

#[test]
fn generated_traffic_is_written_in_either_format() {
    let folder = tempfile::tempdir().unwrap();
    let (expected, _) = drain(receive(Generator::new(5000)));
    for (name, magic) in [("a.pcap", 0xd4), ("a.PcapNG", 0x0a)] {
        let path = folder.path().join(name);
        receive(Generator::new(5000))
            .send(CaptureWriter::create(&path).unwrap())
            .run()
            .unwrap();
        let file = fs::read(path).unwrap();
        let key = |packet: &Packet| (packet.bytes().to_vec(), packet.timestamp());
        assert!(file[0] == magic && read(&file).iter().map(key).eq(expected.iter().map(key)));
    }
}

#[test]
fn a_pcap_file_refuses_a_second_link_type() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let raw = Loopback::from_iter([Pool::new().packet_on(LinkType::RAW, &[0x45; 20])]);
    let error = receive(raw)
        .send(CaptureWriter::create(&file).unwrap())
        .run()
        .unwrap_err();
    assert!(error.to_string().ends_with("write pcapng"), "{error}");
}

//! The network functions.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use pipeline::functions::{Firewall, Function, MacSwap, Maglev, Nat, Router, Ttl, Verdict};
use pipeline::headers::{Flow, Unhandled};
use pipeline::ports::Loopback;
use pipeline::{Chain, Packet, Pool, Stage, receive};

use crate::headers::on_every_link;
use crate::traffic::{checksums_hold, drain, ones_complement_sum, tcp, udp};

const PASS: Result<Verdict, Unhandled> = Ok(Verdict::Pass);
const DROP: Result<Verdict, Unhandled> = Ok(Verdict::Drop);
const ALLOW_ALL: &str = "@0.0.0.0/0 0.0.0.0/0 0:65535 0:65535 0/0\n@::/0 ::/0 0:65535 0:65535 0/0";

fn at(seconds: u64, flow: Flow) -> Packet {
    let mut packet = Pool::new().packet(&flow.frame(b"odd"));
    packet.set_timestamp(Duration::from_secs(seconds));
    packet
}

fn nat() -> Nat {
    Nat::new([203, 0, 113, 1].into())
}

fn client(number: u32) -> Flow {
    Flow::udp(
        SocketAddr::from(((0x0a00_0000 + number).to_be_bytes(), 4000)),
        ([192, 0, 2, 1], 53).into(),
    )
}

fn backends(count: u8) -> Vec<IpAddr> {
    (1..=count)
        .map(|host| [10, 1, 0, host].into())
        .chain(["fd01::1".parse().unwrap()])
        .collect()
}

fn maglev(backends: &[IpAddr]) -> Maglev {
    Maglev::new(
        [10, 1, 0, 254].into(),
        "fd01::fe".parse().unwrap(),
        backends,
    )
}

fn every_function() -> [Stage; 6] {
    [
        Stage::function("macswap", MacSwap),
        Stage::function("ttl", Ttl),
        Stage::function(
            "router",
            Router::new("0.0.0.0/0 0\n::/0 1".parse().unwrap()),
        ),
        Stage::function("firewall", Firewall::new(ALLOW_ALL.parse().unwrap())),
        Stage::function("nat", nat()),
        Stage::function("maglev", maglev(&backends(3))),
    ]
    .map(Result::unwrap)
}

#[test]
fn no_mangled_packet_causes_a_fault() {
    let flows = [
        tcp("10.0.0.1:1", "10.0.0.2:2"),
        udp("10.0.0.1:1", "203.0.113.1:1024"),
        tcp("[fd00::1]:1", "[fd00::2]:2"),
    ];
    let seeds: Vec<_> = flows.into_iter().flat_map(on_every_link).collect();
    let (mut random, pool) = (fastrand::Rng::with_seed(1), Pool::new());
    for stage in every_function() {
        let mangled = |_| {
            let seed = &seeds[random.usize(..seeds.len())];
            let mut bytes = seed.bytes().to_vec();
            for _ in 0..random.u8(..4) {
                let at = random.usize(..bytes.len());
                bytes[at] = [0, 1, 6, 43, 0x4f, 0xff, random.u8(..)][random.usize(..7)];
            }
            bytes.truncate(random.usize(..2 * bytes.len()));
            let mut packet = pool.packet_on(seed.link_type(), &bytes);
            packet.set_timestamp(Duration::from_secs(random.u64(..) >> random.u8(28..64)));
            packet
        };
        let (packets, report) =
            drain(receive((0..20_000).map(mangled).collect::<Loopback>()).isolate(stage));
        assert_eq!(report.faults(), 0, "{report}");
        assert!(
            !packets.is_empty() && report.stages[0].unhandled.total() > 0,
            "{report}"
        );
    }
}

#[test]
fn unhandled_packets_follow_the_stated_rules() {
    let whole = client(1).frame(&[0; 8]);
    let changed = |at: usize, byte| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    let (arp, fragment, cut) = (changed(13, 0x06), changed(20, 0x20), whole[..30].to_vec());
    let passed = every_function().map(|mut stage| {
        let pool = Pool::new();
        let other_link = pool.packet_on(pipeline::LinkType(253), &whole);
        [
            other_link,
            pool.packet(&arp),
            pool.packet(&fragment),
            pool.packet(&cut),
        ]
        .map(|packet| stage.process([packet].into_iter().collect()).unwrap().len())
    });
    assert_eq!(
        passed,
        [
            [1, 1, 1, 1],
            [1, 1, 1, 0],
            [0, 0, 1, 0],
            [0; 4],
            [0, 1, 0, 0],
            [0; 4]
        ]
    );
}

#[test]
fn a_ttl_chain_drops_at_the_last_hop() {
    for flow in [client(1), udp("[fd00::1]:1", "[fd00::2]:2")] {
        let mut packet = at(0, flow);
        for _ in 0..63 {
            assert_eq!(Ttl.process(&mut packet), PASS);
            assert!(flow.is_ipv6() || checksums_hold(packet.bytes()));
        }
        assert_eq!(Ttl.process(&mut packet), DROP);
    }
}

#[test]
fn the_router_sets_the_port_or_drops() {
    let mut router = Router::new("192.0.0.0/8 1\n192.0.2.0/25 2".parse().unwrap());
    let mut packet = at(0, client(1));
    assert_eq!(
        (
            router.process(&mut packet),
            packet.port(),
            packet.bytes()[22]
        ),
        (PASS, 2, 63)
    );
    assert_eq!(router.process(&mut at(0, client(1).reversed())), DROP);
}

#[test]
fn firewall_flows_expire_when_idle() {
    let mut firewall = Firewall::new("@10.0.0.0/8 0.0.0.0/0 0:65535 0:65535 0/0".parse().unwrap());
    let (datagrams, stream) = (client(1), tcp("10.0.0.1:1", "9.9.9.9:443"));
    let mut check =
        |mut packet: Packet, verdict| assert_eq!(firewall.process(&mut packet), verdict);
    check(at(0, datagrams), PASS);
    check(at(0, stream), PASS);
    check(at(299, datagrams.reversed()), PASS);
    check(at(598, datagrams.reversed()), PASS);
    check(at(912, datagrams.reversed()), DROP);
    check(at(7000, stream.reversed()), PASS);
    let mut fin = at(7001, stream);
    fin.bytes_mut()[47] |= 1;
    check(fin, PASS);
    check(at(7002, stream.reversed()), PASS);
    check(at(7312, stream.reversed()), DROP);
}

#[test]
fn expired_flows_are_swept_out() {
    let mut firewall = Firewall::new(ALLOW_ALL.parse().unwrap());
    for second in 0..20_000 {
        assert_eq!(
            firewall.process(&mut at(second.into(), client(second))),
            PASS
        );
    }
    assert!(firewall.flows() <= 1024, "{}", firewall.flows());
}

#[test]
fn new_rules_end_only_the_flows_that_they_forbid() {
    let from = |network| {
        format!("@{network} 0.0.0.0/0 0:65535 0:65535 0/0")
            .parse()
            .unwrap()
    };
    let mut firewall = Firewall::new(from("10.0.0.0/8"));
    assert_eq!(
        [1, 2].map(|host| firewall.process(&mut at(0, client(host)))),
        [PASS; 2]
    );
    firewall.set_rules(from("10.0.0.2/32"));
    assert_eq!(
        [1, 2, 1, 2].map(|host| firewall.process(&mut at(0, client(host).reversed()))),
        [DROP, PASS, DROP, PASS]
    );
}

#[test]
fn nat_translates_both_ways_with_right_checksums() {
    let mut nat = nat();
    for flow in [client(1), client(2), tcp("10.0.0.1:4000", "192.0.2.1:80")] {
        let mut outbound = at(0, flow);
        assert_eq!(nat.process(&mut outbound), PASS);
        let public = outbound.flow().unwrap();
        assert_eq!(
            outbound.bytes(),
            Flow::new(flow.protocol(), public.source(), flow.destination()).frame(b"odd")
        );
        assert!(
            public.source().ip() == IpAddr::from([203, 0, 113, 1])
                && checksums_hold(outbound.bytes())
        );
        let mut reply = at(1, public.reversed());
        assert_eq!(
            (nat.process(&mut reply), reply.bytes()),
            (PASS, &flow.reversed().frame(b"odd")[..])
        );
    }
    for unsolicited in ["203.0.113.1:80", "203.0.113.1:5000"] {
        assert_eq!(
            nat.process(&mut at(1, udp("192.0.2.1:53", unsolicited))),
            DROP
        );
    }
}

#[test]
fn nat_translates_pings() {
    let echo = |kind: u8, id: [u8; 2], source: [u8; 4], destination: [u8; 4]| {
        let checksum = (!ones_complement_sum(&[kind, 0, id[0], id[1], 0, 0])).to_be_bytes();
        Flow::new(1, (source, 0).into(), (destination, 0).into())
            .frame(&[[kind, 0], checksum, id, [0, 0]].concat())
    };
    let (mut nat, inside, public, server) =
        (nat(), [10, 0, 0, 1], [203, 0, 113, 1], [192, 0, 2, 1]);
    let mut request = Pool::new().packet(&echo(8, [0, 0], inside, server));
    assert_eq!(
        (nat.process(&mut request), request.bytes()),
        (PASS, &echo(8, [4, 0], public, server)[..])
    );
    let mut reply = Pool::new().packet(&echo(0, [4, 0], server, public));
    assert_eq!(
        (nat.process(&mut reply), reply.bytes()),
        (PASS, &echo(0, [0, 0], server, inside)[..])
    );
}

#[test]
fn nat_finishes_offloaded_checksums_and_hides_no_corruption() {
    let translated = |frame: &[u8]| {
        let mut packet = Pool::new().packet(frame);
        assert_eq!(nat().process(&mut packet), PASS);
        packet.bytes().to_vec()
    };
    let whole = tcp("10.0.0.1:4000", "192.0.2.1:80").frame(b"odd");
    let mut offloaded = whole.clone();
    offloaded[24..26].fill(0);
    offloaded[50..52].copy_from_slice(
        &ones_complement_sum(&[&whole[26..34], &[0, 6, 0, 23]].concat()).to_be_bytes(),
    );
    assert_eq!(translated(&offloaded), translated(&whole));
    assert_eq!(
        translated(&whole[..54]),
        translated(&whole)[..54],
        "a short snap length"
    );

    let mut corrupt = whole;
    corrupt[55] ^= 1;
    assert!(!checksums_hold(&translated(&corrupt)));
    let mut unchecked = client(1).frame(b"odd");
    unchecked[40..42].fill(0);
    assert_eq!(translated(&unchecked)[40..42], [0, 0]);
}

#[test]
fn nat_runs_out_of_ports_and_reuses_expired_ones() {
    let mut nat = nat();
    assert!((0..64_512).all(|host| nat.process(&mut at(0, client(host))) == PASS));
    assert_eq!(
        nat.process(&mut at(200, client(70_000))),
        Err(Unhandled::NoRoom)
    );
    assert_eq!(nat.process(&mut at(200, client(0))), PASS);
    let mut late = at(304, client(70_000));
    assert_eq!(
        (nat.process(&mut late), late.flow().unwrap().source().port()),
        (PASS, 1025)
    );
    let mut evicted = at(304, client(1));
    assert_eq!(
        (
            nat.process(&mut evicted),
            evicted.flow().unwrap().source().port()
        ),
        (PASS, 1026)
    );
}

#[test]
fn maglev_balances_and_disturbs_little() {
    let (ten, nine) = (maglev(&backends(10)), maglev(&backends(9)));
    let (mut loads, mut moved) = (HashMap::new(), 0);
    for flow in (0..20_000).map(client) {
        let backend = ten.backend(&flow).unwrap();
        *loads.entry(backend).or_insert(0) += 1;
        moved += u32::from(
            backend != IpAddr::from([10, 1, 0, 10]) && nine.backend(&flow) != Some(backend),
        );
    }
    assert!(
        loads.len() == 10 && loads.values().all(|load| (1800..2200).contains(load)),
        "{loads:?}"
    );
    assert!(moved < 200, "{moved}");
}

#[test]
fn maglev_keeps_known_flows_on_backends_that_remain() {
    let mut maglev = maglev(&backends(4));
    let route = |maglev: &mut Maglev| {
        let backend = |host| {
            let mut packet = at(0, client(host));
            assert_eq!(maglev.process(&mut packet), PASS);
            packet.flow().unwrap().destination().ip()
        };
        (0..200).map(backend).collect::<Vec<_>>()
    };
    let before = route(&mut maglev);
    maglev.set_backends(&backends(20)[1..]);
    for (before, after) in before.into_iter().zip(route(&mut maglev)) {
        assert_eq!(before == after, before != backends(1)[0]);
    }
}

#[test]
fn maglev_tunnels_the_datagram_unchanged() {
    let tunnels = [
        (client(1), ["10.1.0.254:0", "10.1.0.1:0"], [8, 0]),
        (
            udp("[fd00::1]:1", "[fd00::2]:2"),
            ["[fd01::fe]:0", "[fd01::1]:0"],
            [0x86, 0xdd],
        ),
    ];
    for (flow, [source, backend], etype) in tunnels {
        let mut packet = at(0, flow);
        let gre = [&[0, 0], &etype, &packet.bytes()[14..]].concat();
        assert_eq!(maglev(&backends(1)).process(&mut packet), PASS);
        assert_eq!(
            packet.bytes(),
            Flow::new(47, source.parse().unwrap(), backend.parse().unwrap()).frame(&gre)
        );
    }
    assert_eq!(
        maglev(&[]).process(&mut at(0, client(1))),
        Err(Unhandled::Network)
    );
}

#[test]
fn the_read_only_shortcut_changes_no_outcome() {
    fn compare<F: Function>(make: impl Fn() -> F) {
        let (mut plain, mut stage) = (make(), Stage::function("shortcut", make()).unwrap());
        let (mut random, mut now) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            now += [0, 0, 0, 0, 0, 1, 10, random.u64(..400)][random.usize(..8)];
            let inside = [
                format!("10.0.0.{}:7", random.u8(..3)),
                format!("203.0.113.1:{}", random.u16(1024..1028)),
            ];
            let flow = [tcp, udp][random.usize(..2)](&inside[random.usize(..2)], "192.0.2.1:80");
            let (flow, flags) = (
                if random.bool() { flow } else { flow.reversed() },
                [16, 16, 16, 2, 17, 4][random.usize(..6)],
            );
            let [mut first, second] = [(); 2].map(|()| {
                let mut packet = at(now, flow);
                packet
                    .bytes_mut()
                    .iter_mut()
                    .skip(47)
                    .take(1)
                    .for_each(|byte| *byte = flags);
                packet
            });
            let expected = (plain.process(&mut first) == PASS).then(|| first.bytes());
            let batch = stage.process([second].into_iter().collect()).unwrap();
            assert_eq!(batch.iter().next().map(Packet::bytes), expected);
        }
    }
    compare(|| Firewall::new("@10.0.0.0/8 0.0.0.0/0 0:65535 0:65535 0/0".parse().unwrap()));
    compare(nat);
    compare(|| maglev(&backends(3)));
}

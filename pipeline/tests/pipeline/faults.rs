//! What a fault costs, and what it leaves.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use checkpoint::undo;
use pipeline::functions::{Firewall, Function, Nat, Verdict};
use pipeline::headers::{Ipv4Header, MacHeader};
use pipeline::rules::Acl;
use pipeline::{Batch, Chain, Packets, Pool, Stage, State, merge};

use crate::traffic::{drain, number, numbered, numbers, udp};

/// A stage with a panic site in each kind of operator. `poison[n]` is the site for packet `n`.
fn minefield(poison: Vec<u8>, visits: Arc<Mutex<HashSet<(u32, u8)>>>) -> Stage {
    let visit = move |number: u32, site: u8| {
        // A second visit would be a fault of its own, and a packet too many lost.
        let is_first = visits.lock().unwrap().insert((number, site));
        assert!(is_first && poison[number as usize] != site);
    };
    Stage::new("minefield", move |chain| {
        let [a, b, c, d, e, f] = [(); 6].map(|()| visit.clone());
        let mut groups = chain
            .parse::<MacHeader>()
            .transform(move |packet| {
                packet.header_mut().swap_addresses();
                a(number(packet), 1);
            })
            .parse::<Ipv4Header>()
            .metadata(move |packet| (b(number(packet), 2), Box::new(number(packet))).1)
            .group_by(3, move |packet| {
                (c(number(packet), 3), **packet.metadata() as usize % 3).1
            });
        let first = groups
            .get_group(0)
            .unwrap()
            .map(move |packet| d(number(packet), 4));
        let second = groups
            .get_group(1)
            .unwrap()
            .filter(move |packet| (e(number(packet), 4), number(packet) % 2 == 0).1);
        let third = groups
            .get_group(2)
            .unwrap()
            .deparse()
            .transform(move |packet| f(number(packet), 4));
        merge([first.compose(), second.compose(), third.compose()])
            .transform(|packet| packet.set_port(7))
    })
    .unwrap()
}

#[test]
fn a_poison_packet_costs_itself_alone_wherever_it_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    for batch_size in [1, 2, 3, 7, 32, 1000] {
        for poisoned_in_8 in [0, 1, 6, 8] {
            let poison: Vec<_> = (0..200)
                .map(|_| {
                    if random.u8(..8) < poisoned_in_8 {
                        random.u8(1..=4)
                    } else {
                        0
                    }
                })
                .collect();
            let pool = Pool::new();
            let stage = minefield(poison.clone(), Arc::default());
            let (packets, report) =
                drain(numbered(&pool, 200).batch_size(batch_size).isolate(stage));

            let survivors: Vec<_> = (0..200)
                .filter(|&n| poison[n as usize] == 0 && (n % 3 != 1 || n % 2 == 0))
                .collect();
            assert_eq!(numbers(&packets), survivors);
            assert!(
                packets
                    .iter()
                    .all(|packet| packet.port() == 7 && packet.bytes()[5] == 1),
                "half processed"
            );
            let poisoned = poison.iter().filter(|&&site| site != 0).count() as u64;
            assert_eq!(
                [report.lost, report.faults(), report.recoveries()],
                [poisoned; 3]
            );
            assert_eq!(pool.in_use(), packets.len());
        }
    }
}

#[test]
fn a_panic_in_group_by_between_stages_costs_one_packet() {
    let pool = Pool::new();
    let mut groups = numbered(&pool, 50)
        .batch_size(8)
        .group_by(2, |packet| match number(packet) {
            20 => panic!("no group for this one"),
            31 => 2,
            number => number as usize % 2,
        });
    let marked = |port| {
        Stage::new("mark", move |chain| {
            chain.transform(move |packet| packet.set_port(port))
        })
        .unwrap()
    };
    let (packets, report) = drain(merge([0, 1].map(|group| {
        groups
            .get_group(group)
            .unwrap()
            .isolate(marked(group as u16 + 1))
    })));
    let mut sent = numbers(&packets);
    sent.sort_unstable();
    assert_eq!(
        sent,
        (0..50)
            .filter(|n| ![20, 31].contains(n))
            .collect::<Vec<_>>()
    );
    assert!(
        packets
            .iter()
            .all(|packet| u32::from(packet.port()) == number(packet) % 2 + 1)
    );
    assert_eq!((report.lost, pool.in_use()), (2, 48));
}

#[test]
fn a_panic_between_stages_lets_nothing_past_the_next_stage() {
    let wall = Stage::new("wall", |chain| chain.filter(|_| false)).unwrap();
    let (packets, report) = drain(
        numbered(&Pool::new(), 10)
            .map(|packet| assert_ne!(number(packet), 5))
            .isolate(wall),
    );
    assert_eq!((packets.len(), report.filtered, report.lost), (0, 9, 1));
}

#[test]
fn state_holds_the_effects_of_exactly_the_packets_that_were_not_lost() {
    let state = State::new((0_u64, Vec::<u32>::new(), undo::Map::<u32, u32>::new()));
    let stage = Stage::with_state("tally", &state, |chain, state| {
        let record = move |packet: &pipeline::Packet| {
            state.with(|(sum, list, by_digit)| {
                *sum += u64::from(number(packet));
                list.push(number(packet));
                *by_digit.entry(number(packet) % 10).or_default() += 1;
            });
        };
        chain
            .map(record)
            .map(|packet| assert_ne!(number(packet) % 5, 0))
    });
    let (packets, _) = drain(numbered(&Pool::new(), 100).isolate(stage.unwrap()));
    state.with(|(sum, list, by_digit)| {
        assert_eq!((*sum, &*list), (4000, &numbers(&packets)));
        assert_eq!(
            (by_digit.len(), by_digit.get(&5), by_digit.get(&6)),
            (8, None, Some(&10))
        );
    });
}

#[test]
fn nat_mappings_survive_and_the_lost_packet_leaves_none() {
    let nat = State::new(Nat::new([203, 0, 113, 1].into()));
    let stage = Stage::with_state("nat", &nat, |chain, nat| {
        chain
            .apply(nat)
            .map(|packet| assert_ne!(number(packet) % 4, 3))
    });
    let pool = Pool::new();
    let (packets, report) = drain(numbered(&pool, 100).isolate(stage.unwrap()));
    assert_eq!((report.lost, nat.with(|nat| nat.mappings())), (25, 75));
    for packet in &packets {
        let mut reply = pool.packet(&packet.flow().unwrap().reversed().frame(&[]));
        assert_eq!(nat.with(|nat| nat.process(&mut reply)), Ok(Verdict::Pass));
        assert_eq!(
            reply.flow().unwrap().destination(),
            ([10, 0, 0, number(packet) as u8], 4000).into()
        );
    }
}

#[test]
fn a_firewall_gets_its_rules_back_and_keeps_its_flows() {
    let rules = "@10.0.0.0/27 0.0.0.0/0 0 : 65535 53 : 53 0x11/0xff";
    for damaged in [
        Acl::default(),
        "@0.0.0.0/0 0.0.0.0/0 0:65535 0:65535 0/0".parse().unwrap(),
    ] {
        let firewall = State::new(Firewall::new(rules.parse().unwrap()));
        let stage = Stage::with_state("firewall", &firewall, move |chain, firewall| {
            let (victim, damaged) = (firewall.clone(), damaged.clone());
            let bug = move |packet: &pipeline::Packet| {
                if number(packet) % 10 == 9 {
                    victim.with(|firewall| firewall.set_rules(damaged.clone()));
                    panic!("with the wrong rules");
                }
            };
            chain.map(bug).apply(firewall)
        });
        let pool = Pool::new();
        let (packets, _) = drain(numbered(&pool, 64).isolate(stage.unwrap()));
        assert_eq!(
            numbers(&packets),
            (0..32).filter(|n| n % 10 != 9).collect::<Vec<_>>()
        );
        let reply = |client| {
            firewall.with(|firewall| {
                firewall.process(&mut pool.packet(&udp("192.0.2.1:53", client).frame(&[])))
            })
        };
        assert_eq!(
            [reply("10.0.0.8:4000"), reply("10.0.0.9:4000")],
            [Ok(Verdict::Pass), Ok(Verdict::Drop)]
        );
    }
}

#[test]
fn what_operators_captured_is_built_afresh() {
    let stage = Stage::new("blocklist", |chain| {
        let mut blocked = vec![7];
        chain.filter(move |packet| {
            if number(packet) == 3 {
                blocked.clear();
                panic!("with an empty list");
            }
            !blocked.contains(&number(packet))
        })
    });
    let (packets, report) = drain(numbered(&Pool::new(), 9).isolate(stage.unwrap()));
    assert_eq!(numbers(&packets), [0, 1, 2, 4, 5, 6, 8]);
    assert!(
        report.to_string().contains("with an empty list"),
        "{report}"
    );
}

#[test]
fn a_stage_that_cannot_be_rebuilt_fails_closed() {
    let builds = AtomicU32::new(0);
    let stage = Stage::new("brittle", move |chain| {
        assert_eq!(builds.fetch_add(1, Ordering::Relaxed), 0);
        chain.map(|packet| assert_ne!(number(packet), 12))
    });
    let pool = Pool::new();
    let (packets, report) = drain(numbered(&pool, 40).batch_size(10).isolate(stage.unwrap()));
    assert_eq!(
        (numbers(&packets), report.lost, pool.in_use()),
        ((0..10).collect(), 30, 10)
    );
}

#[test]
fn a_destroyed_stage_fails_closed() {
    let stage = Stage::new("gone", |chain| chain).unwrap();
    stage.domain().destroy();
    let pool = Pool::new();
    let (_, report) = drain(numbered(&pool, 40).isolate(stage));
    assert_eq!((report.lost, pool.in_use()), (40, 0));
}

#[test]
fn a_stage_that_panics_while_first_built_is_an_error() {
    let error = Stage::new("stillborn", |_| -> pipeline::Entry { panic!("no rules") }).unwrap_err();
    assert!(
        error.to_string().contains("stillborn") && error.to_string().contains("no rules"),
        "{error}"
    );
}

#[test]
fn a_whole_batch_stage_loses_the_batch() {
    let stage = Stage::batches("whole", || {
        |mut batch: Batch| {
            batch.retain(|packet| (assert_ne!(number(packet), 6), number(packet) != 0).1);
            batch
        }
    });
    let pool = Pool::new();
    let (packets, report) = drain(numbered(&pool, 12).batch_size(4).isolate(stage.unwrap()));
    assert_eq!(
        (numbers(&packets), report.filtered, report.lost),
        (vec![1, 2, 3, 8, 9, 10, 11], 1, 4)
    );
    assert_eq!(pool.in_use(), 7);
}

#[test]
fn stages_take_other_types_of_batch() {
    #[derive(sfi::Exchange)]
    struct Foreign(Vec<u8>);
    impl Packets for Foreign {
        fn count(&self) -> usize {
            self.0.len()
        }
    }
    let mut stage = Stage::batches("divide", || {
        |batch: Foreign| Foreign(batch.0.iter().map(|n| 12 / n).collect())
    })
    .unwrap();
    assert!(stage.process(Foreign(vec![1, 0, 2])).is_none());
    assert_eq!(stage.process(Foreign(vec![3, 4])).unwrap().0, [4, 3]);
    let report = stage.report();
    assert_eq!((report.packets, report.lost, report.recoveries), (5, 3, 1));
}

//! The operators and the scheduler, without faults.

use pipeline::headers::{Ipv4Header, Ipv6Header, MacHeader, UdpHeader, Unhandled};
use pipeline::ports::{Discard, Generator, Loopback, Port};
use pipeline::{Batch, Chain, Error, Pool, Scheduler, Stage, merge, receive};

use crate::traffic::{drain, number, numbered, numbers};

#[test]
fn operators_move_up_and_down_the_headers() {
    let chain = numbered(&Pool::new(), 4)
        .parse::<MacHeader>()
        .parse::<Ipv4Header>()
        .parse::<UdpHeader>()
        .metadata(|packet| packet.payload()[3])
        .deparse()
        .transform(|packet| {
            let ttl = *packet.metadata() + 10;
            packet.header_mut().set_ttl(ttl);
        })
        .reset()
        .parse::<Ipv4Header>()
        .filter(|packet| packet.header().ttl() != 12);
    let (packets, report) = drain(chain);
    assert_eq!(
        packets
            .iter()
            .map(|packet| packet.bytes()[22])
            .collect::<Vec<_>>(),
        [10, 11, 13]
    );
    assert_eq!(report.filtered, 1);
}

#[test]
fn parse_counts_what_it_drops_inside_and_outside_stages() {
    let (_, report) = drain(numbered(&Pool::new(), 5).parse::<Ipv6Header>());
    assert_eq!(
        (report.filtered, report.unhandled.get(Unhandled::Network)),
        (5, 5)
    );
    let stage = Stage::new("six", |chain| chain.parse::<Ipv6Header>()).unwrap();
    let (_, report) = drain(numbered(&Pool::new(), 5).isolate(stage));
    assert_eq!(
        (
            report.filtered,
            report.stages[0].unhandled.get(Unhandled::Network)
        ),
        (5, 5)
    );
    assert!(
        report
            .to_string()
            .contains("unhandled by six: 5 other network protocol")
    );
}

#[test]
fn packets_cross_stages_without_a_copy() {
    let null = || Stage::new("null", |chain| chain).unwrap();
    let packet = Pool::new().packet(&[1; 60]);
    let address = packet.bytes().as_ptr();
    let (packets, _) = drain(
        receive(Loopback::from_iter([packet]))
            .isolate(null())
            .map(|_| ())
            .isolate(null()),
    );
    assert_eq!(packets[0].bytes().as_ptr(), address);
}

#[test]
fn groups_go_to_ports_of_their_own_and_an_untaken_one_is_filtered() {
    let mut groups = numbered(&Pool::new(), 300)
        .batch_size(7)
        .group_by(3, |packet| number(packet) as usize % 3);
    let ports = [Loopback::new(), Loopback::new()];
    let [first, second] = [1, 2].map(|group| {
        groups
            .get_group(group)
            .unwrap()
            .send(ports[group - 1].clone())
    });
    assert!(groups.get_group(1).is_none() && groups.get_group(3).is_none());
    let report = first.join(second).run().unwrap();
    assert_eq!(
        (report.received, report.sent, report.filtered),
        (300, 200, 100)
    );
    for (port, first) in ports.iter().zip(1..) {
        assert_eq!(
            numbers(&port.take()),
            (first..300).step_by(3).collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_group_that_is_never_run_does_not_stall_the_others() {
    let mut groups = numbered(&Pool::new(), 100).group_by(2, |packet| number(packet) as usize % 2);
    let _idle = groups.get_group(0).unwrap();
    assert_eq!(drain(groups.get_group(1).unwrap()).0.len(), 50);
}

#[test]
fn nested_groups_lose_nothing() {
    let null = || Stage::new("null", |chain| chain).unwrap();
    let mut outer = numbered(&Pool::new(), 500)
        .batch_size(9)
        .group_by(2, |packet| usize::from(number(packet) % 50 > 3));
    let mut inner = outer
        .get_group(1)
        .unwrap()
        .isolate(null())
        .group_by(3, |packet| number(packet) as usize / 40 % 3);
    let mut chains: Vec<_> = (0..3)
        .map(|group| inner.get_group(group).unwrap().isolate(null()).compose())
        .collect();
    chains.push(outer.get_group(0).unwrap().compose());
    let (packets, report) = drain(merge(chains));
    let mut sent = numbers(&packets);
    sent.sort_unstable();
    assert_eq!((sent, report.stages.len()), ((0..500).collect(), 4));
}

#[test]
fn merged_ports_are_all_read_to_their_ends() {
    let (packets, _) = drain(merge(
        [0, 5, 1000].map(|count| receive(Generator::new(count))),
    ));
    assert_eq!(packets.len(), 1005);
}

#[test]
fn what_a_port_has_no_room_for_is_lost_and_freed() {
    struct EvenOnly;
    impl Port for EvenOnly {
        fn send(&mut self, batch: &mut Batch) -> Result<(), Error> {
            batch.retain(|packet| number(packet) % 2 == 1);
            Ok(())
        }
    }
    let pool = Pool::new();
    let report = numbered(&pool, 11).send(EvenOnly).run().unwrap();
    assert_eq!((report.sent, report.lost, pool.in_use()), (6, 5, 0));
}

#[test]
fn a_port_used_the_wrong_way_is_an_error() {
    let error = receive(Discard).send(Discard).run().unwrap_err();
    assert!(
        error.to_string().ends_with("Discard cannot receive"),
        "{error}"
    );
    assert!(
        receive(Generator::new(u64::MAX))
            .send(Generator::new(0))
            .run()
            .is_err()
    );
}

#[test]
fn the_scheduler_runs_a_pipeline_per_input() {
    let reports = Scheduler::new().run([10, 20, 30], |count| {
        Ok(receive(Generator::new(count)).send(Discard))
    });
    assert_eq!(
        reports
            .unwrap()
            .iter()
            .map(|report| report.sent)
            .collect::<Vec<_>>(),
        [10, 20, 30]
    );
}

#[test]
fn an_error_on_one_core_stops_the_others() {
    let outcome = Scheduler::new().run([true, false], |endless| {
        Ok(if endless {
            receive(Generator::new(u64::MAX)).send(Discard)
        } else {
            receive(Discard).send(Discard)
        })
    });
    assert!(matches!(outcome, Err(Error::Unsupported { .. })));
}

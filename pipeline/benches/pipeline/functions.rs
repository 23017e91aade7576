//! What each network function costs, bare and as a stage, and what a fault costs.

use std::cell::RefCell;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use pipeline::functions::{Firewall, Function, MacSwap, Maglev, Nat, Router, Ttl, Verdict};
use pipeline::headers::Flow;
use pipeline::ports::{Generator, Port};
use pipeline::{Batch, Chain, Stage};
use timing::Comparison;

use crate::Outcome;

const PACKETS: usize = 4096;

thread_local!(static GENERATOR: RefCell<Generator> = Generator::new(u64::MAX).into());

/// Like the usual traffic, with ten times its 4,096 flows.
fn many_flows() -> Outcome<Generator> {
    let mut sample = Batch::new();
    Generator::new(u64::MAX).receive(&mut sample, 40_960)?;
    let flows = sample.iter().zip(1024..).map(|(packet, port)| {
        let flow = packet.flow().expect("generated packets are whole");
        let client = SocketAddr::new(flow.source().ip(), port);
        Flow::new(flow.protocol(), client, flow.destination())
    });
    Ok(Generator::from_flows(flows, u64::MAX))
}

/// Generated traffic, in batches of `size`.
pub fn traffic(size: usize) -> Vec<Batch> {
    let mut batches = Vec::new();
    batches.resize_with(PACKETS / size, Batch::new);
    refill(&mut batches, size);
    batches
}

fn refill(batches: &mut [Batch], size: usize) {
    // In reverse, so that the pool hands the buffers out in the same order again.
    batches.iter_mut().rev().for_each(Batch::clear);
    for batch in batches {
        GENERATOR
            .with_borrow_mut(|generator| generator.receive(batch, size))
            .expect("it cannot fail");
    }
}

/// The time that `calls` batches take. Making their packets is not counted.
pub fn time_batches(
    batches: &mut Vec<Batch>,
    calls: u64,
    mut process: impl FnMut(Batch) -> Batch,
) -> Duration {
    let (count, mut total) = (batches.len() as u64, Duration::ZERO);
    for _ in 0..calls.div_ceil(count) {
        refill(batches, PACKETS / count as usize);
        let start = Instant::now();
        *batches = std::mem::take(batches)
            .into_iter()
            .map(&mut process)
            .collect();
        total += start.elapsed();
    }
    total.mul_f64(calls as f64 / calls.next_multiple_of(count) as f64)
}

pub fn maglev() -> Maglev {
    let hosts = |host| {
        [
            IpAddr::from([10, 1, 0, host]),
            [0xfd01, 0, 0, 0, 0, 0, 0, host.into()].into(),
        ]
    };
    Maglev::new(
        [10, 1, 0, 254].into(),
        [0xfd01, 0, 0, 0, 0, 0, 0, 254].into(),
        &(1..=8).flat_map(hosts).collect::<Vec<_>>(),
    )
}

/// Runs a function on a batch without a stage.
pub fn process<F: Function>(function: &mut F, mut batch: Batch) -> Batch {
    batch.retain(|packet| {
        let verdict = match function.process_read_only(packet) {
            Ok(Some(verdict)) => verdict,
            Ok(None) => function.process(packet).unwrap_or_else(F::unhandled),
            Err(why) => F::unhandled(why),
        };
        verdict == Verdict::Pass
    });
    batch
}

fn compare<F: Function>(name: &str, make: impl Fn() -> F) -> Outcome {
    let (mut bare, mut stage) = (make(), Stage::function(name, make())?);
    let (mut first, mut second) = (traffic(32), traffic(32));
    Comparison::new(format!("{name}, per packet, in batches of 32"), 32)
        .self_timed("bare", |calls| {
            time_batches(&mut first, calls, |batch| process(&mut bare, batch))
        })
        .self_timed("as a stage", |calls| {
            time_batches(&mut second, calls, |batch| {
                stage.process(batch).unwrap_or_default()
            })
        })
        .run();
    Ok(())
}

pub fn run() -> Outcome {
    let rules: pipeline::rules::Acl =
        "@10.0.0.0/8 0.0.0.0/0 0:65535 0:1023 0/0\n@fd00::/8 ::/0 0:65535 0:1023 0/0".parse()?;
    let routes: pipeline::rules::Routes =
        "0.0.0.0/0 0\n198.18.0.0/17 1\n2001:db8::/32 2".parse()?;
    compare("macswap", || MacSwap)?;
    compare("ttl", || Ttl)?;
    compare("router", || Router::new(routes.clone()))?;
    compare("firewall", || Firewall::new(rules.clone()))?;
    compare("nat", || Nat::new([203, 0, 113, 1].into()))?;
    compare("maglev", maglev)?;

    let usual = GENERATOR.replace(many_flows()?);
    compare("firewall, 40,960 flows", || Firewall::new(rules.clone()))?;
    compare("nat, 40,960 flows", || Nat::new([203, 0, 113, 1].into()))?;
    compare("maglev, 40,960 flows", maglev)?;
    GENERATOR.set(usual);

    let firewall = pipeline::State::new(Firewall::new(rules));
    let mut faulty = Stage::with_state("faulty", &firewall, |chain, firewall| {
        chain.apply(firewall).map(|_| panic!("a bug"))
    })?;
    let mut batches = traffic(1);
    Comparison::new("a poison packet in a firewall", 1)
        .rounds(20)
        .self_timed("from entering to recovered", |calls| {
            time_batches(&mut batches, calls, |batch| {
                faulty.process(batch).unwrap_or_default()
            })
        })
        .run();
    Ok(())
}

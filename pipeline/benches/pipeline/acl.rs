//! Firewall lookups on the ClassBench rules, beside a linear scan and DPDK's classifier.

use std::fmt::Write;
use std::hint::black_box;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use pipeline::headers::Flow;
use pipeline::rules::{Acl, Prefix, Rule};
use timing::Comparison;

use crate::{Outcome, is_installed};

/// Too many for the branch predictor to learn.
const HEADERS: usize = 100_000;
/// Several to a round, so that each case is timed with its own tables in the cache.
const PASSES: usize = 8;

/// A rule as NetBricks' firewall keeps it: an address and a mask for each end.
struct Scanned {
    networks: [(u32, u32); 2],
    ports: [[u16; 2]; 2],
    protocol: (u8, u8),
}

struct Header {
    addresses: [u32; 2],
    ports: [u16; 2],
    protocol: u8,
}

impl Scanned {
    fn new(rule: &Rule) -> Self {
        let network = |prefix: Prefix| match prefix.address() {
            IpAddr::V4(address) => (
                address.to_bits(),
                !u32::MAX.unbounded_shr(prefix.prefix_len().into()),
            ),
            IpAddr::V6(_) => panic!("the ClassBench rules are IPv4"),
        };
        Self {
            networks: [rule.source, rule.destination].map(network),
            ports: [rule.source_ports, rule.destination_ports],
            protocol: (rule.protocol & rule.protocol_mask, rule.protocol_mask),
        }
    }

    #[inline(always)]
    fn matches(&self, header: &Header) -> bool {
        let ([source, destination], [from, to]) = (self.networks, self.ports);
        header.addresses[0] & source.1 == source.0
            && header.addresses[1] & destination.1 == destination.0
            && from[0] <= header.ports[0]
            && header.ports[0] <= from[1]
            && to[0] <= header.ports[1]
            && header.ports[1] <= to[1]
            && header.protocol & self.protocol.1 == self.protocol.0
    }

    fn random_match(&self, random: &mut fastrand::Rng) -> Header {
        Header {
            addresses: self
                .networks
                .map(|(address, mask)| address | random.u32(..) & !mask),
            ports: self.ports.map(|[first, last]| random.u16(first..=last)),
            protocol: self.protocol.0 | random.u8(..) & !self.protocol.1,
        }
    }
}

impl Header {
    fn flow(&self) -> Flow {
        let end = |end: usize| {
            SocketAddr::from((Ipv4Addr::from_bits(self.addresses[end]), self.ports[end]))
        };
        Flow::new(self.protocol, end(0), end(1))
    }
}

#[inline(never)]
fn look_up<T>(headers: &[T], lookup: impl Fn(&T) -> Option<usize>) {
    for _ in 0..PASSES {
        black_box(
            black_box(headers)
                .iter()
                .map(|header| lookup(header).unwrap_or(0))
                .sum::<usize>(),
        );
    }
}

/// Ten copies of the rules, each with its networks in another part of the address space.
fn tenfold(acl: &Acl) -> Acl {
    let moved = |prefix: Prefix, copy: u32| match prefix.address() {
        IpAddr::V4(address) => {
            let address = Ipv4Addr::from_bits(address.to_bits() ^ copy << 28);
            Prefix::new(address.into(), prefix.prefix_len()).expect("its length is the same")
        }
        IpAddr::V6(_) => prefix,
    };
    let rules = acl.rules().iter().flat_map(|rule| {
        (0..10).map(move |copy| Rule {
            source: moved(rule.source, copy),
            destination: moved(rule.destination, copy),
            ..*rule
        })
    });
    Acl::new(rules.collect())
}

/// DPDK's classifier takes part if the rules are in a file.
fn compare(acl: &Acl, file: Option<&Path>) -> Outcome {
    let scanned: Vec<_> = acl.rules().iter().map(Scanned::new).collect();
    // The scan of a large set would take minutes.
    let count = HEADERS / scanned.len().div_ceil(2000);
    let mut random = fastrand::Rng::with_seed(1);
    let anything = Scanned {
        networks: [(0, 0); 2],
        ports: [[0, 65535]; 2],
        protocol: (6, 0xff),
    };
    for (title, sources) in [
        ("headers that match a rule picked at random", &scanned[..]),
        ("random headers", &[anything]),
    ] {
        let headers: Vec<_> = (0..count)
            .map(|_| sources[random.usize(..sources.len())].random_match(&mut random))
            .collect();
        let flows: Vec<_> = headers.iter().map(Header::flow).collect();
        let scan = |header: &Header| scanned.iter().position(|rule| rule.matches(header));
        assert!(
            headers
                .iter()
                .zip(&flows)
                .all(|(header, flow)| scan(header) == acl.lookup(flow))
        );
        let times = Comparison::new(
            format!("{} rules, {title}", scanned.len()),
            (PASSES * count) as u64,
        )
        .rounds(8)
        .case("Acl::lookup", || look_up(&flows, |flow| acl.lookup(flow)))
        .case("linear scan", || look_up(&headers, scan))
        .run();
        timing::report(
            "linear scan / Acl::lookup",
            times.ns("linear scan") / times.ns("Acl::lookup"),
            ">= 20",
        );
        if let Some(file) = file.filter(|_| is_installed("dpdk-test-acl")) {
            dpdk_test_acl(file, &headers)?;
        }
    }
    let start = Instant::now();
    black_box(Acl::new(acl.rules().to_vec()));
    println!(
        "\n{} rules compile in {:.0?}",
        scanned.len(),
        start.elapsed()
    );
    Ok(())
}

pub fn run() -> Outcome {
    let Some(folder) = std::env::var_os("PUBLIC_DATA") else {
        println!(
            "\nacl is left out: PUBLIC_DATA must name a folder that has classbench/acl1_seed_1.rules"
        );
        return Ok(());
    };
    let path = Path::new(&folder).join("classbench/acl1_seed_1.rules");
    let acl = Acl::load(&path)?;
    compare(&acl, Some(&path))?;
    compare(&tenfold(&acl), None)?;

    let start = Instant::now();
    black_box(Acl::new(
        acl.rules().iter().copied().cycle().take(100_000).collect(),
    ));
    println!("100,000 rules compile in {:.0?}", start.elapsed());
    Ok(())
}

fn dpdk_test_acl(rules: &Path, headers: &[Header]) -> Outcome {
    let (file, mut trace) = (tempfile::NamedTempFile::new()?, String::new());
    for Header {
        addresses: [source, destination],
        ports,
        protocol,
    } in headers
    {
        writeln!(
            trace,
            "{source:#x} {destination:#x} {} {} {protocol} 0",
            ports[0], ports[1]
        )?;
    }
    std::fs::write(&file, trace)?;
    // It refuses the file's CRLF line ends.
    let (text, rules) = (
        std::fs::read_to_string(rules)?,
        tempfile::NamedTempFile::new()?,
    );
    std::fs::write(&rules, text.replace('\r', ""))?;
    for (algorithm, step) in [("scalar", 1), ("avx2", 32), ("avx512x32", 32)] {
        let output = Command::new("dpdk-test-acl")
            .args("--no-huge --no-pci --no-shconf --no-telemetry -m 256 -l 0 --force-max-simd-bitwidth=512 --".split(' '))
            .args([format!("--rulesf={}", rules.path().display()), format!("--tracef={}", file.path().display())])
            .args([format!("--tracenum={HEADERS}"), format!("--tracestep={step}"), format!("--alg={algorithm}")])
            .args(["--iter=50", "--verbose=1"])
            .output()?;
        // It ends with "… 5000000 pkts, 1 categories, 1 cycles (0.05 sec), 25.00 cycles/pkt, 100000000.00 pkt/sec".
        let text = String::from_utf8_lossy(&output.stdout);
        let rate = text
            .rsplit_once(" pkt/sec")
            .and_then(|(before, _)| before.rsplit(' ').next()?.parse::<f64>().ok());
        let name = format!("dpdk-test-acl, {algorithm}, {step} at a time");
        match rate {
            Some(rate) => println!("  {name:<56}{:>14.2} ns", 1e9 / rate),
            None => println!("  {name}: does not run on this machine"),
        }
    }
    Ok(())
}

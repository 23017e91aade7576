use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use checkpoint::{Checkpointable, undo};

use super::flows::{Activity, FlowTable};
use super::{Function, Verdict};
use crate::Packet;
use crate::headers::{Datagram, Flow, Unhandled, checksum};

/// The size of a lookup table: a prime, as in the Maglev paper.
const SLOTS: usize = 65537;
const GRE: u8 = 47;

/// The Maglev load balancer (Eisenbud et al., NSDI 2016).
///
/// Consistent hashing picks a backend for each new flow, a table of flows keeps it there, and each
/// packet is sent to it in a GRE tunnel of the packet's own IP version. Balancers with the same
/// backends agree, on any core or machine.
///
/// ```
/// use pipeline::functions::{Function, Maglev};
/// use pipeline::{Pool, headers::Flow};
///
/// let backends = ["10.1.0.1".parse()?, "10.1.0.2".parse()?];
/// let mut maglev = Maglev::new("10.1.0.254".parse()?, "fd01::fe".parse()?, &backends);
/// let flow = Flow::tcp("192.0.2.1:4000".parse()?, "203.0.113.1:80".parse()?);
/// let mut packet = Pool::new().packet(&flow.frame(&[]));
/// maglev.process(&mut packet)?;
/// assert_eq!(Some(packet.flow()?.destination().ip()), maglev.backend(&flow));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Checkpointable)]
pub struct Maglev {
    /// For IPv4 and for IPv6.
    services: undo::Cell<[Service; 2]>,
    /// The backend of each flow.
    flows: FlowTable<u128>,
}

/// The backends of one IP version. Addresses are held as in a [`Flow`].
#[derive(Debug, Checkpointable)]
struct Service {
    source: u128,
    /// In order, so that the table does not depend on how they were listed.
    backends: Vec<u128>,
    slots: Vec<u32>,
}

impl Service {
    fn new(source: u128, ipv6: bool, all: &[IpAddr]) -> Self {
        let mut backends: Vec<_> = all
            .iter()
            .filter(|address| address.is_ipv6() == ipv6)
            .map(|&address| Flow::bits(address))
            .collect();
        backends.sort_unstable();
        backends.dedup();

        // The backends take turns to claim the next free slot in their own permutation.
        const FREE: u32 = u32::MAX;
        let mut slots = vec![FREE; if backends.is_empty() { 0 } else { SLOTS }];
        let mut walks: Vec<_> = backends
            .iter()
            .map(|&backend| {
                (
                    hash([backend, 1]) % SLOTS,
                    hash([backend, 2]) % (SLOTS - 1) + 1,
                )
            })
            .collect();
        for turn in 0..slots.len() {
            let backend = turn % backends.len();
            let (slot, skip) = &mut walks[backend];
            while slots[*slot] != FREE {
                *slot = (*slot + *skip) % SLOTS;
            }
            slots[*slot] = backend as u32;
        }
        Self {
            source,
            backends,
            slots,
        }
    }

    #[inline]
    fn choose(&self, flow: &Flow) -> Option<u128> {
        let [source_port, destination_port] = flow.ports().map(u128::from);
        let rest = source_port << 24 | destination_port << 8 | u128::from(flow.protocol());
        let backend = self
            .slots
            .get(hash([flow.source, flow.destination, rest]) % SLOTS)?;
        Some(self.backends[*backend as usize])
    }
}

/// A hash that is the same in every process and release, as the library hashers are not.
#[inline]
fn hash<const N: usize>(values: [u128; N]) -> usize {
    let mix = |state: u64, word: u64| {
        let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    };
    let state = values.into_iter().fold(1, |state, value| {
        mix(mix(state, value as u64), (value >> 64) as u64)
    });
    (state >> 32) as usize
}

impl Maglev {
    /// Makes a balancer whose tunnels start at `ipv4` and at `ipv6`.
    pub fn new(ipv4: Ipv4Addr, ipv6: Ipv6Addr, backends: &[IpAddr]) -> Self {
        let services = [
            Service::new(ipv4.to_bits().into(), false, backends),
            Service::new(ipv6.to_bits(), true, backends),
        ];
        Self {
            services: undo::Cell::new(services),
            flows: FlowTable::new(),
        }
    }

    /// Replaces the backends. A known flow moves only if its backend has gone.
    pub fn set_backends(&mut self, backends: &[IpAddr]) {
        let services = [false, true]
            .map(|ipv6| Service::new(self.services[usize::from(ipv6)].source, ipv6, backends));
        self.flows.retain(|flow, backend| {
            services[usize::from(flow.is_ipv6())]
                .backends
                .binary_search(&backend)
                .is_ok()
        });
        self.services.set(services);
    }

    /// The backend that a new flow would get, or `None` if there is none of its IP version.
    pub fn backend(&self, flow: &Flow) -> Option<IpAddr> {
        self.services[usize::from(flow.is_ipv6())]
            .choose(flow)
            .map(|backend| flow.address(backend))
    }
}

impl Function for Maglev {
    fn process(&mut self, packet: &mut Packet) -> Result<Verdict, Unhandled> {
        let datagram = Datagram::of(packet)?;
        let (flow, activity) = (
            datagram.flow(packet.bytes())?,
            Activity::of(packet, datagram),
        );
        let service = &self.services[usize::from(flow.is_ipv6())];
        let backend = match self.flows.find(&flow, activity) {
            Some(backend) => backend,
            None => {
                let backend = service.choose(&flow).ok_or(Unhandled::Network)?;
                // With a full table, the hash alone keeps the flow in place.
                let _ = self.flows.add(flow, backend, activity);
                backend
            }
        };
        tunnel(packet, datagram, service.source, backend)
    }

    #[inline(always)]
    fn process_read_only(&self, packet: &mut Packet) -> Result<Option<Verdict>, Unhandled> {
        let datagram = Datagram::of(packet)?;
        match self.flows.peek(&datagram.flow(packet.bytes())?) {
            Some(&(backend, lease)) if lease.is_settled(Activity::of(packet, datagram)) => {
                let source = self.services[usize::from(datagram.is_ipv6)].source;
                tunnel(packet, datagram, source, backend).map(Some)
            }
            _ => Ok(None),
        }
    }
}

/// Puts an IP header and a GRE header before the datagram.
#[inline(always)]
fn tunnel(
    packet: &mut Packet,
    datagram: Datagram,
    source: u128,
    backend: u128,
) -> Result<Verdict, Unhandled> {
    let start = datagram.ip.start;
    let inner = datagram.ip.end.min(packet.wire_len()).saturating_sub(start);
    let length = |header: usize| u16::try_from(inner + header).map_err(|_| Unhandled::NoRoom);
    if datagram.is_ipv6 {
        let [high, low] = length(4)?.to_be_bytes();
        let header = packet.open_gap(start, 44)?;
        header[..8].copy_from_slice(&[0x60, 0, 0, 0, high, low, GRE, 64]);
        header[8..24].copy_from_slice(&source.to_be_bytes());
        header[24..40].copy_from_slice(&backend.to_be_bytes());
        header[40..].copy_from_slice(&[0, 0, 0x86, 0xdd]);
    } else {
        const DONT_FRAGMENT: u32 = 0x4000;
        let hops_and_protocol = u32::from_be_bytes([64, GRE, 0, 0]);
        let mut words = [
            0x4500_0000 | u32::from(length(24)?),
            DONT_FRAGMENT,
            hops_and_protocol,
            source as u32,
            backend as u32,
            0x0800,
        ];
        words[2] |= u32::from(!checksum::fold(
            words[..5].iter().copied().map(u64::from).sum(),
        ));
        for (bytes, word) in packet.open_gap(start, 24)?.chunks_exact_mut(4).zip(words) {
            bytes.copy_from_slice(&word.to_be_bytes());
        }
    }
    Ok(Verdict::Pass)
}

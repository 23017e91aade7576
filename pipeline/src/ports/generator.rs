use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{Port, Supply};
use crate::headers::{Flow, TCP, UDP};
use crate::{Batch, Error, Pool};

/// The shortest Ethernet frame, without its check sequence.
const SHORTEST: usize = 60;
/// The packets' timestamps start on 1 January 2020, and are a microsecond apart.
const START: u64 = 1_577_836_800_000_000_000;

/// A port that makes up small packets, the same ones in every run.
///
/// Each packet is of a flow picked at random. See [`Chain`](crate::Chain) for an example.
#[derive(Debug)]
pub struct Generator {
    pool: Pool,
    frames: Vec<Vec<u8>>,
    random: fastrand::Rng,
    made: u64,
    packets: u64,
}

impl Generator {
    /// Makes `packets` packets of 4,096 flows, from clients in 10.0.0.0/8 and fd00::/8 to common
    /// TCP and UDP services in 198.18.0.0/15 and 2001:db8::/32. One flow in eight is IPv6.
    pub fn new(packets: u64) -> Self {
        const SERVICES: [(u8, u16); 8] = [
            (TCP, 443),
            (TCP, 443),
            (TCP, 80),
            (TCP, 22),
            (TCP, 23),
            (UDP, 53),
            (UDP, 443),
            (UDP, 123),
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let flows = (0..4096).map(|index| {
            let (client, server) = (random.u32(1..1 << 24), random.u32(1..1 << 17));
            let (client, server): (IpAddr, IpAddr) = if index % 8 == 7 {
                let address =
                    |prefix: u128, host: u32| Ipv6Addr::from_bits(prefix << 96 | u128::from(host));
                (
                    address(0xfd00_0000, client).into(),
                    address(0x2001_0db8, server).into(),
                )
            } else {
                (
                    Ipv4Addr::from_bits(0x0a00_0000 | client).into(),
                    Ipv4Addr::from_bits(0xc612_0000 | server).into(),
                )
            };
            let (protocol, port) = SERVICES[random.u32(..8) as usize];
            Flow::new(
                protocol,
                (client, random.u16(32768..)).into(),
                (server, port).into(),
            )
        });
        Self::from_flows(flows, packets)
    }

    /// Makes `packets` packets of the given flows, or none if there is no flow.
    pub fn from_flows(flows: impl IntoIterator<Item = Flow>, packets: u64) -> Self {
        let frame = |flow: Flow| {
            flow.frame(&[0; SHORTEST][..SHORTEST.saturating_sub(flow.frame(&[]).len())])
        };
        let frames: Vec<_> = flows.into_iter().map(frame).collect();
        let packets = if frames.is_empty() { 0 } else { packets };
        Self {
            pool: Pool::new(),
            frames,
            random: fastrand::Rng::with_seed(2),
            made: 0,
            packets,
        }
    }

    /// The pool that the packets come from.
    pub fn pool(&self) -> &Pool {
        &self.pool
    }
}

impl Port for Generator {
    fn receive(&mut self, batch: &mut Batch, limit: usize) -> Result<Supply, Error> {
        for _ in 0..(self.packets - self.made).min(limit as u64) {
            let flow = self.random.u64(..self.frames.len() as u64) as usize;
            let mut packet = self.pool.packet(&self.frames[flow]);
            packet.buffer.set_timestamp(START + self.made * 1000);
            batch.push(packet);
            self.made += 1;
        }
        Ok(if self.made == self.packets {
            Supply::Ended
        } else {
            Supply::Open
        })
    }
}

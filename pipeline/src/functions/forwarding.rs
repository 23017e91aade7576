//! The functions that keep nothing per flow.

use checkpoint::{Checkpointable, undo};

use super::{Function, Verdict};
use crate::Packet;
use crate::headers::{Datagram, Header, MacHeader, Unhandled};
use crate::rules::Routes;

/// Exchanges the Ethernet source and destination.
#[derive(Clone, Copy, Debug, Default, Checkpointable)]
pub struct MacSwap;

impl Function for MacSwap {
    #[inline]
    fn process(&mut self, packet: &mut Packet) -> Result<Verdict, Unhandled> {
        let position = MacHeader::locate(packet.bytes(), packet.position())?;
        position
            .header_mut::<MacHeader>(packet.bytes_mut())
            .swap_addresses();
        Ok(Verdict::Pass)
    }

    fn unhandled(_: Unhandled) -> Verdict {
        Verdict::Pass
    }
}

/// Takes one from the time to live or hop limit, and drops a packet that would have none left.
///
/// Several in a row are NetBricks' TTL chain.
#[derive(Clone, Copy, Debug, Default, Checkpointable)]
pub struct Ttl;

impl Function for Ttl {
    #[inline(always)]
    fn process(&mut self, packet: &mut Packet) -> Result<Verdict, Unhandled> {
        Ok(Verdict::pass_if(
            Datagram::of(packet)?.hop(packet.bytes_mut()),
        ))
    }

    fn unhandled(why: Unhandled) -> Verdict {
        Verdict::pass_if(matches!(why, Unhandled::Link | Unhandled::Network))
    }
}

/// A longest-prefix router. It counts a hop as [`Ttl`] does, and sets [`Packet::port`] for a
/// `group_by` after it. A packet with no route is dropped.
///
/// ```
/// use pipeline::ports::{Discard, Generator};
/// use pipeline::{Chain, Stage, functions::Router, receive};
///
/// let router = Stage::function("router", Router::new("198.18.0.0/16 0\n198.19.0.0/16 1".parse()?))?;
/// let mut ports = receive(Generator::new(100)).isolate(router).group_by(2, |packet| packet.port().into());
/// let [left, right] = [0, 1].map(|port| ports.get_group(port).unwrap().send(Discard));
/// assert!(left.join(right).run()?.sent > 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Checkpointable)]
pub struct Router {
    routes: undo::Cell<Routes>,
}

impl Router {
    /// Makes a router.
    pub fn new(routes: Routes) -> Self {
        Self {
            routes: undo::Cell::new(routes),
        }
    }

    #[inline(always)]
    fn route(&self, packet: &mut Packet) -> Result<Verdict, Unhandled> {
        let datagram = Datagram::of(packet)?;
        let Some(port) = self.routes.lookup(datagram.destination(packet.bytes())) else {
            return Ok(Verdict::Drop);
        };
        packet.set_port(port);
        Ok(Verdict::pass_if(datagram.hop(packet.bytes_mut())))
    }
}

impl Function for Router {
    #[inline]
    fn process(&mut self, packet: &mut Packet) -> Result<Verdict, Unhandled> {
        self.route(packet)
    }

    #[inline(always)]
    fn process_read_only(&self, packet: &mut Packet) -> Result<Option<Verdict>, Unhandled> {
        self.route(packet).map(Some)
    }
}

//! What the stateful functions remember, and for how long.

use checkpoint::{Checkpointable, undo};
use foldhash::fast::RandomState;

use crate::Packet;
use crate::headers::{Datagram, Flow, TcpHeader, Unhandled};

/// Idle times in seconds, from RFC 5382 for an open TCP connection and RFC 4787 for the rest.
const ESTABLISHED: u32 = 7440;
const TRANSIENT: u32 = 300;
/// Leases end on a multiple of this many seconds, so that few packets change one.
const GRAIN: u32 = 16;

/// The most flows that a table holds.
const CAPACITY: usize = 1 << 22;

/// What a packet means for the lifetime of its flow.
#[derive(Clone, Copy)]
pub(super) struct Activity {
    /// Seconds since 1970.
    pub now: u32,
    tcp_flags: Option<u8>,
}

impl Activity {
    #[inline]
    pub fn of(packet: &Packet, datagram: Datagram) -> Self {
        let now = packet.timestamp().as_secs() as u32;
        Self {
            now,
            tcp_flags: datagram.tcp_flags(packet.bytes()),
        }
    }
}

/// How long an entry lasts. The default has expired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Checkpointable)]
pub(super) struct Lease {
    expires: u32,
    closing: bool,
}

impl Lease {
    #[inline]
    pub fn is_live(self, now: u32) -> bool {
        now < self.expires
    }

    /// Whether it is live, and this packet would not change it.
    #[inline]
    pub fn is_settled(self, activity: Activity) -> bool {
        self.renewed(activity) == self
    }

    #[inline]
    pub fn renewed(self, activity: Activity) -> Self {
        let flags = activity.tcp_flags.unwrap_or(TcpHeader::SYN);
        let opening = flags & TcpHeader::SYN != 0;
        let closing = !opening & (self.closing | (flags & (TcpHeader::FIN | TcpHeader::RST) != 0));
        let idle = if opening | closing {
            TRANSIENT
        } else {
            ESTABLISHED
        };
        Self {
            expires: activity.now.saturating_add(idle + GRAIN - 1) / GRAIN * GRAIN,
            closing,
        }
    }
}

/// A value for each flow that has been active lately.
#[derive(Debug, Checkpointable)]
pub(super) struct FlowTable<V: Checkpointable> {
    entries: undo::Map<Flow, (V, Lease), RandomState>,
    /// Expired entries are swept out when there are this many, but at most once a second.
    sweep_at: u32,
    swept: u32,
}

impl<V: Checkpointable + Copy> FlowTable<V> {
    pub fn new() -> Self {
        Self {
            entries: undo::Map::default(),
            sweep_at: 0,
            swept: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Finds an entry without renewing it.
    #[inline(always)]
    pub fn peek(&self, flow: &Flow) -> Option<&(V, Lease)> {
        self.entries.get(flow)
    }

    /// Finds a live entry and renews it.
    pub fn find(&mut self, flow: &Flow, activity: Activity) -> Option<V> {
        let &(value, lease) = self
            .entries
            .get(flow)
            .filter(|(_, lease)| lease.is_live(activity.now))?;
        let renewed = lease.renewed(activity);
        if renewed != lease {
            self.entries.insert(*flow, (value, renewed));
        }
        Some(value)
    }

    pub fn add(&mut self, flow: Flow, value: V, activity: Activity) -> Result<(), Unhandled> {
        if self.len() >= self.sweep_at as usize && self.swept != activity.now {
            self.remove_where(|_, &(_, lease)| !lease.is_live(activity.now));
            self.sweep_at = (2 * self.len()).clamp(1024, CAPACITY) as u32;
            self.swept = activity.now;
        }
        if self.len() >= CAPACITY {
            return Err(Unhandled::NoRoom);
        }
        self.entries
            .insert(flow, (value, Lease::default().renewed(activity)));
        Ok(())
    }

    pub fn remove(&mut self, flow: &Flow) {
        self.entries.remove(flow);
    }

    pub fn retain(&mut self, keep: impl Fn(&Flow, V) -> bool) {
        self.remove_where(|flow, &(value, _)| !keep(flow, value));
    }

    /// Logs only the entries that go.
    fn remove_where(&mut self, goes: impl Fn(&Flow, &(V, Lease)) -> bool) {
        let going: Vec<_> = self
            .entries
            .iter()
            .filter(|(flow, entry)| goes(flow, entry))
            .map(|(&flow, _)| flow)
            .collect();
        for flow in &going {
            self.entries.remove(flow);
        }
    }
}

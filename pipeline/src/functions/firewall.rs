use checkpoint::{Checkpointable, undo};

use super::flows::{Activity, FlowTable};
use super::{Function, Verdict};
use crate::Packet;
use crate::headers::{Datagram, Unhandled};
use crate::rules::Acl;

/// A stateful firewall. It passes the flows that its rules allow, and their replies, and drops
/// everything else.
///
/// ```
/// use pipeline::functions::{Firewall, Function, Verdict};
/// use pipeline::headers::Flow;
///
/// let mut firewall = Firewall::new("@10.0.0.0/8 0.0.0.0/0 0 : 65535 53 : 53 0x11/0xFF".parse()?);
/// let mut verdict = |flow: Flow| firewall.process(&mut pipeline::Pool::new().packet(&flow.frame(&[])));
/// let query = Flow::udp("10.0.0.1:4000".parse()?, "192.0.2.1:53".parse()?);
/// assert_eq!(verdict(query.reversed())?, Verdict::Drop);
/// assert_eq!(verdict(query)?, Verdict::Pass);
/// assert_eq!(verdict(query.reversed())?, Verdict::Pass);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Checkpointable)]
pub struct Firewall {
    rules: undo::Cell<Acl>,
    /// How many times the rules have been replaced.
    edition: u32,
    /// By undirected flow.
    flows: FlowTable<Permit>,
}

#[derive(Clone, Copy, Debug, Checkpointable)]
struct Permit {
    /// Whether the flow was opened against the direction of its key.
    reversed: bool,
    /// The rules that allowed it.
    edition: u32,
}

impl Firewall {
    /// Makes a firewall that knows no flow yet.
    pub fn new(rules: Acl) -> Self {
        Self {
            rules: undo::Cell::new(rules),
            edition: 0,
            flows: FlowTable::new(),
        }
    }

    /// The rules.
    pub fn rules(&self) -> &Acl {
        &self.rules
    }

    /// Replaces the rules. A known flow goes on only if the new ones would have let it start.
    pub fn set_rules(&mut self, rules: Acl) {
        self.edition = self.edition.wrapping_add(1);
        self.rules = undo::Cell::new(rules); // Unlike `set`, this logs the old ones without a copy.
    }

    /// How many flows it remembers, with expired ones that have not been swept out yet.
    pub fn flows(&self) -> usize {
        self.flows.len()
    }
}

impl Function for Firewall {
    #[inline(always)]
    fn process_read_only(&self, packet: &mut Packet) -> Result<Option<Verdict>, Unhandled> {
        let datagram = Datagram::of(packet)?;
        let flow = datagram.flow(packet.bytes())?;
        Ok(match self.flows.peek(&flow.undirected()) {
            Some((permit, lease)) => {
                let is_settled = permit.edition == self.edition
                    && lease.is_settled(Activity::of(packet, datagram));
                is_settled.then_some(Verdict::Pass)
            }
            None => (!self.rules.allows(&flow)).then_some(Verdict::Drop),
        })
    }

    fn process(&mut self, packet: &mut Packet) -> Result<Verdict, Unhandled> {
        let datagram = Datagram::of(packet)?;
        let flow = datagram.flow(packet.bytes())?;
        let (key, activity) = (flow.undirected(), Activity::of(packet, datagram));
        let opener = match self.flows.find(&key, activity) {
            Some(permit) if permit.edition == self.edition => return Ok(Verdict::Pass),
            Some(permit) => {
                self.flows.remove(&key);
                Some(if permit.reversed { key.reversed() } else { key })
            }
            None => None,
        };
        let Some(opener) = opener
            .into_iter()
            .chain([flow])
            .find(|flow| self.rules.allows(flow))
        else {
            return Ok(Verdict::Drop);
        };
        self.flows.add(
            key,
            Permit {
                reversed: opener != key,
                edition: self.edition,
            },
            activity,
        )?;
        Ok(Verdict::Pass)
    }
}

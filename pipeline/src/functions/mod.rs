//! Network functions, each ready to be a [`Stage::function`](crate::Stage::function).
//!
//! No packet makes one of them panic. A packet that one cannot handle is counted by its reason,
//! and then passed on unchanged or dropped:
//!
//! | Function | Handles | Passes | Drops |
//! |---|---|---|---|
//! | [`MacSwap`] | Ethernet | all else | |
//! | [`Ttl`] | IP, fragments too | other links and protocols | IP that is cut short or malformed |
//! | [`Router`] | IP, fragments too | | all else |
//! | [`Firewall`] | IP | | all else, ARP and fragments too |
//! | [`Nat`] | TCP, UDP and ICMP echo in IPv4 | other network protocols, such as IPv6 and ARP | all else |
//! | [`Maglev`] | IP of a version that has backends | | all else |
//!
//! IP is found behind any number of VLAN tags, on the links that [`LinkType`](crate::LinkType) names.
//!
//! ```
//! use pipeline::functions::{Function, Ttl, Verdict};
//! use pipeline::headers::Flow;
//!
//! let flow = Flow::udp("10.0.0.1:4000".parse()?, "192.0.2.1:53".parse()?);
//! let mut packet = pipeline::Pool::new().packet(&flow.frame(&[]));
//! assert_eq!(Ttl.process(&mut packet)?, Verdict::Pass);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod firewall;
mod flows;
mod forwarding;
mod maglev;
mod nat;

use checkpoint::Checkpointable;
pub use firewall::Firewall;
pub use forwarding::{MacSwap, Router, Ttl};
pub use maglev::Maglev;
pub use nat::Nat;

use crate::Packet;
use crate::headers::Unhandled;

/// Something that is done to each packet, with state that survives faults as a [`State`](crate::State) does.
pub trait Function: Checkpointable {
    /// Works on one packet.
    ///
    /// # Errors
    ///
    /// If it does not handle such packets. It should then leave the packet as it was.
    fn process(&mut self, packet: &mut Packet) -> Result<Verdict, Unhandled>;

    /// Does what [`process`](Self::process) would, if that would not change `self`. Otherwise it
    /// leaves the packet alone and returns `None`, as the default always does.
    ///
    /// A stage tries this first, and so needs no checkpoint for the packets of a known flow. It
    /// must change nothing through a `Cell` either, because no fault would undo that.
    ///
    /// # Errors
    ///
    /// As for `process`.
    #[inline]
    fn process_read_only(&self, packet: &mut Packet) -> Result<Option<Verdict>, Unhandled> {
        let _ = packet;
        Ok(None)
    }

    /// What becomes of a packet that it does not handle. By default it is dropped.
    fn unhandled(why: Unhandled) -> Verdict {
        let _ = why;
        Verdict::Drop
    }
}

/// What becomes of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It goes on.
    Pass,
    /// It is dropped, and counted as filtered.
    Drop,
}

impl Verdict {
    /// `Pass` if the condition holds, and otherwise `Drop`.
    #[inline]
    pub fn pass_if(condition: bool) -> Self {
        if condition { Self::Pass } else { Self::Drop }
    }
}

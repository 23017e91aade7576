//! NetBricks-style packet pipelines with a protection domain per stage.
//!
//! A pipeline is a [`Chain`] of operators from one [port](ports) to another. Each [`Stage`] in it
//! runs in a domain of its own, and batches move from stage to stage without a copy. When a stage
//! panics, the packet that caused it is lost, what that packet did to the stage's [`State`] is
//! undone, and the rest of the batch goes on.
//!
//! ```
//! use pipeline::functions::Nat;
//! use pipeline::headers::{Ipv4Header, UdpHeader};
//! use pipeline::ports::{Discard, Generator};
//! use pipeline::{Chain, Stage, receive};
//!
//! let buggy = Stage::new("dns", |chain| {
//!     chain.parse::<Ipv4Header>().parse::<UdpHeader>().filter(|packet| {
//!         packet.header().dst_port() != 53 || packet.payload()[20] == 0 // Out of bounds.
//!     })
//! })?;
//! let report = receive(Generator::new(1000))
//!     .isolate(buggy)
//!     .isolate(Stage::function("nat", Nat::new([203, 0, 113, 1].into()))?)
//!     .send(Discard)
//!     .run()?;
//! assert!(report.sent > 0 && report.lost > 0);
//! assert_eq!(report.lost, report.recoveries());
//! # Ok::<(), pipeline::Error>(())
//! ```

mod error;
pub mod functions;
pub mod headers;
mod operators;
mod packet;
pub mod ports;
mod report;
pub mod rules;
mod scheduler;
mod stage;

pub use error::Error;
pub use operators::{
    Chain, Composed, Entry, Groups, Inside, Outside, PacketOf, Place, Receive, merge, receive,
};
pub use packet::{Batch, Frame, Layer, Layers, LinkType, Packet, Pool};
pub use report::{Report, StageReport, UnhandledCounts};
pub use scheduler::{Pipeline, Scheduler};
pub use stage::{Packets, Stage, State, StateRef};

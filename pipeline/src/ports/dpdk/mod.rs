//! DPDK devices as ports. A packet is the device's own mbuf, from receiving to sending.
//!
//! ```
//! use pipeline::ports::dpdk::Dpdk;
//! use pipeline::{Chain, Stage, functions::MacSwap, receive};
//!
//! let dpdk = Dpdk::init(Dpdk::VIRTUAL_ONLY)?;
//! let port = dpdk.open("net_null0", 1)?.remove(0).bind();
//! let stage = Stage::function("macswap", MacSwap)?;
//! let mut pipeline = receive(port.clone()).isolate(stage).send(port.clone());
//! pipeline.poll();
//! assert_eq!((pipeline.report().sent, port.buffers_in_use()), (32, 0));
//! # Ok::<(), pipeline::Error>(())
//! ```

mod device;
mod port;
pub(crate) mod sys;

pub use device::{Dpdk, Queue};
pub use port::DpdkPort;

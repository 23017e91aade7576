//! Where packets come from and go to: one trait, [`Port`], and its implementations.
//!
//! | Port | Receives | Sends |
//! |---|---|---|
//! | [`Generator`] | made-up traffic | |
//! | [`Discard`] | | nowhere |
//! | [`Loopback`] | what was sent to it | to a queue in memory |
//! | [`CaptureReader`] | a pcap or pcapng file | |
//! | [`CaptureWriter`] | | a pcap or pcapng file |
//! | `dpdk::DpdkPort` (feature `dpdk`) | a device's queue | a device's queue |
//!
//! ```
//! use pipeline::ports::{CaptureReader, CaptureWriter, Discard, Generator};
//! use pipeline::{Chain, receive};
//!
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("traffic.pcap");
//! receive(Generator::new(100)).send(CaptureWriter::create(&path)?).run()?;
//! let report = receive(CaptureReader::open(&path)?).send(Discard).run()?;
//! assert_eq!(report.received, 100);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod capture;
#[cfg(feature = "dpdk")]
pub mod dpdk;
mod generator;
mod memory;

pub use capture::{CaptureReader, CaptureWriter};
pub use generator::Generator;
pub use memory::{Discard, Loopback};

use crate::{Batch, Error};

/// A source of packets, a destination, or both. What a port does not implement is an error.
pub trait Port {
    /// Adds up to `limit` packets to `batch`, without waiting for more.
    ///
    /// # Errors
    ///
    /// If the port has failed. Packets that it added first are still processed.
    fn receive(&mut self, batch: &mut Batch, limit: usize) -> Result<Supply, Error> {
        let _ = (batch, limit);
        Err(unsupported::<Self>("receive"))
    }

    /// Takes the packets that it sends out of `batch`, and leaves those that it has no room for.
    ///
    /// # Errors
    ///
    /// If the port has failed.
    fn send(&mut self, batch: &mut Batch) -> Result<(), Error> {
        let _ = batch;
        Err(unsupported::<Self>("send"))
    }

    /// Finishes sending what it has taken. A pipeline calls this when it ends.
    ///
    /// # Errors
    ///
    /// If the port has failed.
    fn flush(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

/// Whether a port may have more packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supply {
    /// It may.
    Open,
    /// It never will.
    Ended,
}

fn unsupported<P: ?Sized>(action: &str) -> Error {
    Error::Unsupported {
        port: std::any::type_name::<P>().to_owned(),
        action: action.to_owned(),
    }
}

impl<P: Port + ?Sized> Port for Box<P> {
    fn receive(&mut self, batch: &mut Batch, limit: usize) -> Result<Supply, Error> {
        (**self).receive(batch, limit)
    }

    fn send(&mut self, batch: &mut Batch) -> Result<(), Error> {
        (**self).send(batch)
    }

    fn flush(&mut self) -> Result<(), Error> {
        (**self).flush()
    }
}

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pcap_file::pcap::PcapHeader;
use pcap_file::{DataLink, Endianness};
use same_file::Handle;

use super::{CHUNK, CaptureReader, DEFAULT_SNAP_LEN, pcap, pcapng, reader};
use crate::ports::Port;
use crate::{Batch, Error, LinkType};

/// A port that sends packets to a pcap or pcapng file, with their timestamps and lengths.
///
/// See the [module](crate::ports) for an example.
pub struct CaptureWriter {
    path: PathBuf,
    file: File,
    unwritten: Vec<u8>,
    format: Format,
}

enum Format {
    Pcap(PcapHeader, LinkType),
    PcapNg(pcapng::Encoder),
}

impl CaptureWriter {
    /// Creates or replaces a file: pcapng if its name ends in `.pcapng`, and otherwise pcap of
    /// Ethernet frames. For packets that come from a file, use [`create_like`](Self::create_like).
    ///
    /// # Errors
    ///
    /// If it cannot be created.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let format = if path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("pcapng"))
        {
            Format::PcapNg(pcapng::Encoder::new(None))
        } else {
            let header = PcapHeader {
                snaplen: DEFAULT_SNAP_LEN,
                datalink: DataLink::ETHERNET,
                endianness: Endianness::Little,
                ..PcapHeader::default()
            };
            Format::Pcap(header, LinkType::ETHERNET)
        };
        Self::new(path, File::create(path).map_err(Error::file(path))?, format)
    }

    /// Creates or replaces a file with the format, byte order, link types and resolution of `input`.
    ///
    /// Of a pcapng file it also keeps the sections that have packets, with their interfaces,
    /// comments, names and secrets. It leaves out statistics, custom blocks, options that are
    /// marked as not to be copied, and the hash of a packet that has changed.
    ///
    /// # Errors
    ///
    /// If it cannot be created, or is `input`'s own file by any name, which is then left whole.
    pub fn create_like(path: impl AsRef<Path>, input: &CaptureReader) -> Result<Self, Error> {
        let path = path.as_ref();
        let open = || -> io::Result<Option<File>> {
            let file = File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(path)?;
            if Handle::from_file(file.try_clone()?)?
                == Handle::from_file(input.input.file.try_clone()?)?
            {
                return Ok(None);
            }
            if file.metadata()?.len() > 0 {
                file.set_len(0)?;
            }
            Ok(Some(file))
        };
        let file = open()
            .map_err(Error::file(path))?
            .ok_or_else(|| Error::OutputIsInput {
                path: path.to_owned(),
            })?;
        let format = match &input.format {
            reader::Format::Pcap(decoder) => {
                Format::Pcap(decoder.header(), pcap::link_type(&decoder.header()))
            }
            reader::Format::PcapNg(decoder) => Format::PcapNg(pcapng::Encoder::new(Some(decoder))),
        };
        Self::new(path, file, format)
    }

    fn new(path: &Path, file: File, format: Format) -> Result<Self, Error> {
        let mut unwritten = Vec::with_capacity(2 * CHUNK);
        if let Format::Pcap(header, _) = &format {
            header
                .write_to(&mut unwritten)
                .map_err(io::Error::other)
                .map_err(Error::file(path))?;
        }
        Ok(Self {
            path: path.to_owned(),
            file,
            unwritten,
            format,
        })
    }

    fn write(&mut self, len: usize) -> Result<(), Error> {
        let written = self.file.write_all(&self.unwritten[..len]);
        self.unwritten.drain(..len);
        written.map_err(Error::file(&self.path))
    }
}

impl Port for CaptureWriter {
    fn send(&mut self, batch: &mut Batch) -> Result<(), Error> {
        match &mut self.format {
            Format::Pcap(header, link) => {
                if let Some(other) = batch.iter().find(|packet| packet.link_type() != *link) {
                    return Err(Error::Unsupported {
                        port: format!(
                            "{}, a pcap file of link type {},",
                            self.path.display(),
                            link.0
                        ),
                        action: format!(
                            "hold a packet of link type {}; write pcapng",
                            other.link_type().0
                        ),
                    });
                }
                batch
                    .iter()
                    .for_each(|packet| pcap::encode(&mut self.unwritten, header, packet));
            }
            Format::PcapNg(encoder) => batch
                .iter()
                .for_each(|packet| encoder.encode(&mut self.unwritten, packet)),
        }
        // Writes that start and end on a chunk's boundary let the kernel use large pages.
        let whole_chunks = self.unwritten.len() / CHUNK * CHUNK;
        if whole_chunks > 0 {
            self.write(whole_chunks)?;
        }
        batch.clear();
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        if let Format::PcapNg(encoder) = &mut self.format {
            encoder.finish(&mut self.unwritten);
        }
        self.write(self.unwritten.len())
    }
}

impl Drop for CaptureWriter {
    fn drop(&mut self) {
        // A pipeline has flushed already, and has seen any error.
        let _ = self.flush();
    }
}

impl fmt::Debug for CaptureWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CaptureWriter").field(&self.path).finish()
    }
}

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use pcap_file::pcap::{PcapParseError, PcapParser};

use super::{CHUNK, Stop, pcap, pcapng};
use crate::ports::{Port, Supply};
use crate::{Batch, Error, Pool};

/// A port that receives the packets of a pcap or pcapng file, of any link type.
///
/// It holds only a small part of the file at a time. If the file is cut off or corrupt, it
/// delivers the packets before that place, and then fails with [`Error::Damaged`]. A pcapng
/// section of an unknown version is passed over, and gives that error at the end of the file.
/// See the [module](crate::ports) for an example.
pub struct CaptureReader {
    pub(super) input: Input,
    pub(super) format: Format,
    pool: Pool,
    packets: u64,
    /// The first part that was passed over, to be reported at the end.
    skipped: Option<Error>,
}

pub(super) enum Format {
    Pcap(pcap::Decoder),
    PcapNg(pcapng::Decoder),
}

pub(super) struct Input {
    pub path: PathBuf,
    pub file: File,
    buffer: Vec<u8>,
    /// The part of `buffer` that is read and not yet decoded.
    pending: std::ops::Range<usize>,
    /// Where in the file `buffer` starts.
    offset: u64,
    progress: Option<Box<dyn FnMut(u64)>>,
}

impl Input {
    #[inline]
    fn pending(&self) -> &[u8] {
        &self.buffer[self.pending.clone()]
    }

    /// Returns false at the end of the file.
    fn read_more(&mut self) -> Result<bool, Error> {
        if self.pending.start > 0 {
            self.buffer.copy_within(self.pending.clone(), 0);
            self.offset += self.pending.start as u64;
            self.pending = 0..self.pending.len();
        }
        if self.pending.end == self.buffer.len() {
            self.buffer.resize(2 * self.buffer.len(), 0);
        }
        let count = loop {
            match self.file.read(&mut self.buffer[self.pending.end..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => break result.map_err(Error::file(&self.path))?,
            }
        };
        self.pending.end += count;
        if let Some(progress) = &mut self.progress {
            progress(self.offset + self.pending.end as u64);
        }
        Ok(count > 0)
    }

    fn damaged(&self, packets: u64, reason: String) -> Error {
        let offset = self.offset + self.pending.start as u64;
        Error::Damaged {
            path: self.path.clone(),
            offset,
            packets,
            reason,
        }
    }
}

impl CaptureReader {
    /// Opens a file or a pipe, and tells its format from its first bytes.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or does not start as a capture does.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        const HEADER: usize = 24;
        let path = path.as_ref();
        let file = File::open(path).map_err(Error::file(path))?;
        let mut input = Input {
            path: path.to_owned(),
            file,
            buffer: vec![0; CHUNK],
            pending: 0..0,
            offset: 0,
            progress: None,
        };
        while input.pending.len() < HEADER && input.read_more()? {}

        let refuse = |reason: &str| Error::NotACapture {
            path: path.to_owned(),
            reason: reason.to_owned(),
        };
        let format = match input.pending() {
            [] => return Err(refuse("it is empty")),
            [0x0a, 0x0d, 0x0d, 0x0a, ..] => Format::PcapNg(pcapng::Decoder::new()),
            [0x1f, 0x8b, ..] => return Err(refuse("it is compressed; run gunzip on it first")),
            [0x34, 0xcd, 0xb2, 0xa1, ..] | [0xa1, 0xb2, 0xcd, 0x34, ..] => {
                return Err(refuse(
                    "it is Kuznetzov's modified pcap; run `editcap -F pcap` on it first",
                ));
            }
            start => match PcapParser::new(start) {
                Ok((_, parser)) => {
                    input.pending.start = HEADER;
                    Format::Pcap(pcap::Decoder::new(parser))
                }
                Err(PcapParseError::IncompleteBuffer(..)) => {
                    return Err(refuse(&format!(
                        "it is truncated at byte {}, and a header has {HEADER}",
                        start.len()
                    )));
                }
                Err(_) => {
                    return Err(refuse(&format!(
                        "it starts with the bytes {:02x?}",
                        &start[..4]
                    )));
                }
            },
        };
        Ok(Self {
            input,
            format,
            pool: Pool::new(),
            packets: 0,
            skipped: None,
        })
    }

    /// Calls `progress` from time to time with the number of bytes read, for a progress bar.
    #[must_use]
    pub fn on_progress(mut self, progress: impl FnMut(u64) + 'static) -> Self {
        self.input.progress = Some(Box::new(progress));
        self
    }
}

impl Port for CaptureReader {
    fn receive(&mut self, batch: &mut Batch, limit: usize) -> Result<Supply, Error> {
        let enough = self.packets.saturating_add(limit as u64);
        while self.packets < enough {
            let decoded = match &mut self.format {
                Format::Pcap(decoder) => decoder
                    .decode(self.input.pending(), &self.pool)
                    .map(|(len, packet)| (len, Some(packet))),
                Format::PcapNg(decoder) => decoder.decode(self.input.pending(), &self.pool),
            };
            match decoded {
                Ok((len, packet)) => {
                    self.input.pending.start += len;
                    if let Some(packet) = packet {
                        self.packets += 1;
                        batch.push(packet);
                    }
                }
                Err(Stop::Incomplete) if self.input.read_more()? => {}
                Err(Stop::Incomplete) if self.input.pending.is_empty() => {
                    return self.skipped.take().map_or(Ok(Supply::Ended), Err);
                }
                Err(Stop::Incomplete) => {
                    let reason = format!(
                        "the file is truncated {} bytes into a record",
                        self.input.pending.len()
                    );
                    return Err(self.input.damaged(self.packets, reason));
                }
                Err(Stop::Unreadable { len, reason }) => {
                    let error = self.input.damaged(self.packets, reason);
                    self.skipped.get_or_insert(error);
                    self.input.pending.start += len;
                }
                Err(Stop::Damaged(reason)) => return Err(self.input.damaged(self.packets, reason)),
            }
        }
        Ok(Supply::Open)
    }
}

impl fmt::Debug for CaptureReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CaptureReader")
            .field(&self.input.path)
            .finish()
    }
}

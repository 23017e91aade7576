//! Messages between a parent and a child, through a ring of shared memory each way.
//!
//! A message is one word, which holds its length and its tag, and then its bytes, padded to a whole
//! word. A side that finds nothing to do spins briefly, then sleeps on a socket that the other side
//! uses as a doorbell. Each side keeps its own positions, and checks those that the other publishes.

use std::collections::VecDeque;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

use super::region::{Mapping, Region, Ring, WORDS};
use crate::deadline::Patience;

/// Words copied before the other side is told, so that both sides copy at once.
const BURST: usize = WORDS / 8;

/// A buffer this large is freed when a much smaller message follows.
const LARGE_BUFFER: usize = 1 << 20;

/// Why a message did not get through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Broken {
    /// The other side has ended.
    Gone,
    /// The time is up. Receiving can go on later, but sending cannot.
    Late,
    /// The other side published an impossible position.
    Corrupt,
    /// The other side announced a message of this many bytes.
    TooLarge(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Parent,
    Child,
}

impl Side {
    /// The outgoing ring and the incoming one.
    fn rings(self, region: &Region) -> (&Ring, &Ring) {
        match self {
            Self::Parent => (&region.to_child, &region.to_parent),
            Self::Child => (&region.to_parent, &region.to_child),
        }
    }
}

pub(super) struct Link {
    region: Arc<Mapping>,
    side: Side,
    doorbell: OwnedFd,
    /// Readable once the child has ended, even if a process that it forked holds the doorbell.
    pub(super) peer_exit: Option<OwnedFd>,
    pub(super) max_message: u64,
    patience: Patience,
    written: u64,
    /// Words that can be written, as of the last look at the reader's position.
    room: usize,
    read: u64,
    /// The tag and length of the message that is partly in `arriving`.
    header: Option<(u8, usize)>,
    arriving: Vec<u8>,
    /// What a child received while it waited to send, so that two senders cannot deadlock.
    backlog: VecDeque<(u8, Vec<u8>)>,
}

impl Link {
    /// Returns the parent's end, and the socket from which a child [accepts](Self::accept) its own.
    pub(super) fn offer() -> io::Result<(Self, OwnedFd)> {
        let (region, file) = Mapping::create()?;
        let (ours, theirs) = UnixStream::pair()?;
        let files = [file.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&files));
        let byte = [IoSlice::new(&[0])];
        net::sendmsg(&ours, &byte, &mut control, SendFlags::NOSIGNAL)?;
        Ok((Self::new(region, Side::Parent, ours.into()), theirs.into()))
    }

    pub(super) fn accept(socket: OwnedFd) -> io::Result<Self> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
        net::recvmsg(
            &socket,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            flags,
        )?;
        let file = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut files) => files.next(),
            _ => None,
        });
        let file = file.ok_or_else(|| io::Error::other("no shared memory was offered"))?;
        Ok(Self::new(Mapping::open(file)?, Side::Child, socket))
    }

    fn new(region: Mapping, side: Side, doorbell: OwnedFd) -> Self {
        Self {
            region: Arc::new(region),
            side,
            doorbell,
            peer_exit: None,
            max_message: u64::MAX,
            patience: Patience::default(),
            written: 0,
            room: WORDS,
            read: 0,
            header: None,
            arriving: Vec::new(),
            backlog: VecDeque::new(),
        }
    }

    pub(super) fn region(&self) -> &Arc<Mapping> {
        &self.region
    }

    pub(super) fn send(
        &mut self,
        tag: u8,
        mut bytes: &[u8],
        until: Option<Instant>,
    ) -> Result<(), Broken> {
        let mut header = Some((bytes.len() as u64) << 8 | u64::from(tag));
        loop {
            self.wait_for_room(until)?;
            let (ring, _) = self.side.rings(&self.region);
            let mut words = run(ring, self.written, self.room);
            let mut count = 0;
            if let Some(header) = header.take() {
                words[0].store(header, Relaxed);
                (words, count) = (&words[1..], 1);
            }
            let (burst, rest) = bytes.split_at(bytes.len().min(8 * words.len()));
            store(burst, words);
            count += burst.len().div_ceil(8);
            self.room -= count;
            self.written += count as u64;
            ring.written.0.store(self.written, SeqCst);
            self.wake(&ring.reader_sleeps.0);
            if rest.is_empty() {
                return Ok(());
            }
            bytes = rest;
            check(until)?;
        }
    }

    fn wait_for_room(&mut self, until: Option<Instant>) -> Result<(), Broken> {
        while self.room == 0 {
            let read = self.side.rings(&self.region).0.read.0.load(SeqCst);
            self.room = WORDS - distance(read, self.written)?;
            if self.room > 0 {
                break;
            }
            let listens = self.side == Side::Child;
            while listens && let Some(tag) = self.pull(until)? {
                self.backlog.push_back((tag, mem::take(&mut self.arriving)));
            }
            self.wait(true, listens, until)?;
        }
        Ok(())
    }

    /// Replaces `bytes` with the next message, and returns its tag.
    pub(super) fn receive(
        &mut self,
        bytes: &mut Vec<u8>,
        until: Option<Instant>,
    ) -> Result<u8, Broken> {
        if let Some((tag, early)) = self.backlog.pop_front() {
            *bytes = early;
            return Ok(tag);
        }
        if self.header.is_none() {
            mem::swap(bytes, &mut self.arriving);
        }
        loop {
            if let Some(tag) = self.pull(until)? {
                *bytes = mem::take(&mut self.arriving);
                return Ok(tag);
            }
            self.wait(false, true, until)?;
        }
    }

    /// Copies what has arrived of the next message. Returns its tag once it is whole.
    fn pull(&mut self, until: Option<Instant>) -> Result<Option<u8>, Broken> {
        loop {
            let (_, ring) = self.side.rings(&self.region);
            let available = distance(self.read, ring.written.0.load(SeqCst))?;
            let mut words = run(ring, self.read, available);
            let Some(first) = words.first() else {
                return Ok(None);
            };
            let (tag, length) = match self.header {
                Some(header) => header,
                None => {
                    let header = first.load(Relaxed);
                    let length = reserve(&mut self.arriving, header >> 8, self.max_message)?;
                    words = &words[1..];
                    self.read += 1;
                    *self.header.insert((header as u8, length))
                }
            };
            let count = words.len().min((length - self.arriving.len()).div_ceil(8));
            load(&words[..count], &mut self.arriving);
            self.read += count as u64;
            ring.read.0.store(self.read, SeqCst);
            self.wake(&ring.writer_sleeps.0);
            if self.arriving.len() >= length {
                self.arriving.truncate(length);
                self.header = None;
                return Ok(Some(tag));
            }
            check(until)?;
        }
    }

    fn wake(&self, sleeps: &AtomicU32) {
        if sleeps.load(SeqCst) != 0 && sleeps.swap(0, SeqCst) != 0 {
            // A full socket has rung already, and a closed one shows in the next wait.
            let flags = SendFlags::NOSIGNAL | SendFlags::DONTWAIT;
            let _ = net::send(&self.doorbell, &[0], flags);
        }
    }

    /// Waits until the other side may have made room or sent words, whichever is asked for.
    fn wait(&mut self, room: bool, words: bool, until: Option<Instant>) -> Result<(), Broken> {
        let (outgoing, incoming) = self.side.rings(&self.region);
        let (full_at, read) = (self.written.wrapping_sub(WORDS as u64), self.read);
        let ready = || {
            (words && incoming.written.0.load(SeqCst) != read)
                || (room && outgoing.read.0.load(SeqCst) != full_at)
        };
        // Before anything else, or a side that keeps moving its position back and forth could
        // keep this one here for ever.
        check(until)?;
        if self.patience.wait(|| ready().then_some(())).is_some() {
            return Ok(());
        }
        // Either the other side sees these flags, or this side sees its progress.
        let announce = |sleeping: bool| {
            (outgoing.writer_sleeps.0).store((sleeping && room).into(), SeqCst);
            (incoming.reader_sleeps.0).store((sleeping && words).into(), SeqCst);
        };
        announce(true);
        let alive = ready() || self.sleep(until);
        announce(false);
        (alive || ready()).then_some(()).ok_or(Broken::Gone)
    }

    /// Returns whether the other side is still there.
    fn sleep(&self, until: Option<Instant>) -> bool {
        let left = until.map(|until| until.saturating_duration_since(Instant::now()));
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        let exit = self.peer_exit.as_ref().unwrap_or(&self.doorbell);
        let mut files = [&self.doorbell, exit].map(|file| PollFd::new(file, PollFlags::IN));
        let watched = &mut files[..1 + usize::from(self.peer_exit.is_some())];
        let _ = rustix::event::poll(watched, timeout.as_ref());
        let rings = net::recv(&self.doorbell, &mut [0; 64], RecvFlags::DONTWAIT);
        matches!(rings, Ok((1.., _)) | Err(Errno::AGAIN)) && files[1].revents().is_empty()
    }
}

fn check(until: Option<Instant>) -> Result<(), Broken> {
    match until {
        Some(until) if Instant::now() >= until => Err(Broken::Late),
        _ => Ok(()),
    }
}

/// The number of words in a ring, given two positions of which one is untrusted.
fn distance(read: u64, written: u64) -> Result<usize, Broken> {
    let words = written.wrapping_sub(read);
    (words <= WORDS as u64)
        .then_some(words as usize)
        .ok_or(Broken::Corrupt)
}

/// At most `count` words from `position` on, up to a burst or the end of the ring.
fn run(ring: &Ring, position: u64, count: usize) -> &[AtomicU64] {
    let words = &ring.words[position as usize % WORDS..];
    &words[..words.len().min(count).min(BURST)]
}

/// Empties `buffer` for a message of an untrusted length. Its pages are touched only as bytes come.
fn reserve(buffer: &mut Vec<u8>, length: u64, max: u64) -> Result<usize, Broken> {
    let allowed = usize::try_from(length).ok().filter(|_| length <= max);
    let allowed = allowed.ok_or(Broken::TooLarge(length))?;
    recycle(buffer, allowed);
    let reserved = buffer.try_reserve(allowed.saturating_add(7));
    reserved.map(|()| allowed).or(Err(Broken::TooLarge(length)))
}

/// Empties `buffer`, and frees it if it is far larger than `needed`.
pub(super) fn recycle(buffer: &mut Vec<u8>, needed: usize) {
    buffer.clear();
    if buffer.capacity() > LARGE_BUFFER && buffer.capacity() / 4 > needed {
        *buffer = Vec::new();
    }
}

fn store(bytes: &[u8], words: &[AtomicU64]) {
    let (whole, rest) = bytes.as_chunks();
    for (word, bytes) in words.iter().zip(whole) {
        word.store(u64::from_le_bytes(*bytes), Relaxed);
    }
    if !rest.is_empty() {
        let last = rest
            .iter()
            .rfold(0, |word, &byte| word << 8 | u64::from(byte));
        words[whole.len()].store(last, Relaxed);
    }
}

fn load(words: &[AtomicU64], bytes: &mut Vec<u8>) {
    let mut block = [[0; 8]; 32];
    for words in words.chunks(block.len()) {
        for (bytes, word) in block.iter_mut().zip(words) {
            *bytes = word.load(Relaxed).to_le_bytes();
        }
        bytes.extend_from_slice(block[..words.len()].as_flattened());
    }
}

#[cfg(test)]
mod tests;

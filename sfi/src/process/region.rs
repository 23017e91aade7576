//! The memory that a parent shares with one child.
//!
//! It holds nothing but atomic integers, so whatever one side writes, and whenever, the other side
//! only ever sees wrong numbers.

#![allow(unsafe_code)]

use std::io;
use std::ops::Deref;
use std::os::fd::{AsFd, OwnedFd};
use std::ptr;
use std::sync::atomic::{AtomicU32, AtomicU64};

use rustix::fs::{MemfdFlags, SealFlags};
use rustix::mm::{MapFlags, ProtFlags};

/// The capacity of a ring: 128 KiB. Longer messages stream through it.
pub(super) const WORDS: usize = 1 << 14;

#[repr(C)]
pub(super) struct Region {
    pub(super) to_child: Ring,
    pub(super) to_parent: Ring,
    /// What a dying child knows of the cause, beyond its signal.
    pub(super) crash_note: AtomicU32,
}

#[repr(C)]
pub(super) struct Ring {
    /// How many words have ever been written.
    pub(super) written: CacheLine<AtomicU64>,
    /// How many words have ever been read.
    pub(super) read: CacheLine<AtomicU64>,
    pub(super) reader_sleeps: CacheLine<AtomicU32>,
    pub(super) writer_sleeps: CacheLine<AtomicU32>,
    pub(super) words: [AtomicU64; WORDS],
}

#[repr(C, align(128))]
pub(super) struct CacheLine<T>(pub(super) T);

/// A [`Region`] mapped into this process.
pub(super) struct Mapping(*const Region);

// SAFETY: a `Mapping` owns its mapping as a `Box<Region>` would, and `Region` is `Send`.
unsafe impl Send for Mapping {}
// SAFETY: a shared `Mapping` gives only a `&Region`, and `Region` is `Sync`.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Returns a zeroed region, and the file from which another process can map it.
    pub(super) fn create() -> io::Result<(Self, OwnedFd)> {
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let file = rustix::fs::memfd_create("sfi-process-domain", flags)?;
        rustix::fs::ftruncate(&file, size_of::<Region>() as u64)?;
        // A child that could shrink the file would kill its parent with SIGBUS.
        let seals = SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL;
        rustix::fs::fcntl_add_seals(&file, seals)?;
        Ok((Self::open(&file)?, file))
    }

    pub(super) fn open(file: impl AsFd) -> io::Result<Self> {
        let length = size_of::<Region>();
        if rustix::fs::fstat(&file)?.st_size as u64 != length as u64 {
            return Err(io::Error::other("the shared memory has the wrong size"));
        }
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the address, so no existing mapping is replaced.
        let start =
            unsafe { rustix::mm::mmap(ptr::null_mut(), length, access, MapFlags::SHARED, file, 0) };
        Ok(Self(start?.cast()))
    }
}

impl Deref for Mapping {
    type Target = Region;

    fn deref(&self) -> &Region {
        // SAFETY: the mapping is page-aligned, as long as a `Region`, backed by a file that cannot
        // shrink, and lives until `drop`. Any bytes are a valid `Region`, and all its fields are
        // atomics, which may change behind a shared reference.
        unsafe { &*self.0 }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `open` made, and every borrow of it has ended.
        let _ = unsafe { rustix::mm::munmap(self.0.cast_mut().cast(), size_of::<Region>()) };
    }
}

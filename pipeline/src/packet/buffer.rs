//! Packet memory: a one-word owning handle to a heap buffer or a DPDK mbuf.
//!
//! Both kinds start with the same [`Descriptor`], so reading a packet never asks which it is.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::{fmt, slice};

use super::origin::Origin;
use super::{LinkType, Packet};

/// Room before a frame for headers that are added later. DPDK's default is the same.
const HEADROOM: u16 = 128;

/// The first cache line of `rte_mbuf`. `ports/dpdk/shim.c` asserts the offsets.
#[repr(C)]
struct Descriptor {
    base: *mut u8,
    _iova: u64,
    offset: u16,
    _references: u16,
    _segments: u16,
    port: u16,
    _offloads: [u32; 3],
    len: u32,
    segment_len: u16,
    _vlan: u16,
    /// Nanoseconds since 1970, in the bytes of `hash`.
    timestamp: [u8; 8],
    /// In `vlan_tci_outer`, which means nothing unless an offload flag says so.
    link: LinkType,
    _capacity: u16,
    /// Null in a [`HeapBuffer`].
    mempool: *mut c_void,
}

#[repr(C)]
struct HeapBuffer {
    descriptor: Descriptor,
    /// Owns the bytes at `descriptor.base`.
    storage: Vec<u8>,
    /// `None` while on the shelf, so that the two don't keep each other alive.
    home: Option<Rc<Shelf>>,
    origin: Origin,
}

#[derive(Default)]
struct Shelf {
    #[expect(clippy::vec_box, reason = "packets point at the boxes")]
    free: RefCell<Vec<Box<HeapBuffer>>>,
    allocated: Cell<usize>,
}

/// Reusable packet buffers for one thread.
///
/// A pool grows to the most packets that were alive at once, and allocates nothing after that.
///
/// ```
/// let pool = pipeline::Pool::new();
/// let packet = pool.packet(&[0; 60]);
/// assert_eq!(pool.in_use(), 1);
/// drop(packet);
/// assert_eq!(pool.in_use(), 0);
/// ```
#[derive(Clone, Default)]
pub struct Pool(Rc<Shelf>);

impl Pool {
    /// Makes an empty pool.
    pub fn new() -> Self {
        Self::default()
    }

    /// Copies an Ethernet frame into a packet.
    #[inline]
    pub fn packet(&self, frame: &[u8]) -> Packet {
        self.packet_on(LinkType::ETHERNET, frame)
    }

    /// Copies a frame of any link type into a packet.
    ///
    /// # Panics
    ///
    /// If the frame is 2 GiB or longer.
    #[inline]
    pub fn packet_on(&self, link: LinkType, frame: &[u8]) -> Packet {
        assert!(frame.len() < 1 << 31, "a frame must be under 2 GiB");
        let reused = self.0.free.borrow_mut().pop();
        let mut heap = reused.unwrap_or_else(|| self.allocate());
        heap.storage.truncate(HEADROOM.into());
        heap.storage.extend_from_slice(frame);
        heap.descriptor.base = heap.storage.as_mut_ptr();
        heap.descriptor.offset = HEADROOM;
        heap.descriptor.len = frame.len() as u32;
        heap.descriptor.port = 0;
        heap.descriptor.timestamp = [0; 8];
        heap.descriptor.link = link;
        heap.home = Some(Rc::clone(&self.0));
        Packet::new(Buffer(NonNull::from(Box::leak(heap)).cast()))
    }

    /// How many of this pool's packets are alive.
    pub fn in_use(&self) -> usize {
        self.0.allocated.get() - self.0.free.borrow().len()
    }

    #[cold]
    fn allocate(&self) -> Box<HeapBuffer> {
        self.0.allocated.set(self.0.allocated.get() + 1);
        Box::new(HeapBuffer {
            descriptor: Descriptor {
                base: ptr::null_mut(),
                _iova: 0,
                offset: 0,
                _references: 1,
                _segments: 1,
                port: 0,
                _offloads: [0; 3],
                len: 0,
                segment_len: 0,
                _vlan: 0,
                timestamp: [0; 8],
                link: LinkType::ETHERNET,
                _capacity: 0,
                mempool: ptr::null_mut(),
            },
            storage: vec![0; HEADROOM.into()],
            home: None,
            origin: Origin::default(),
        })
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool")
            .field("in_use", &self.in_use())
            .finish()
    }
}

/// The only owner of a descriptor, and of the `offset + len` initialised bytes at its `base`.
#[repr(transparent)]
pub(crate) struct Buffer(NonNull<Descriptor>);

impl Buffer {
    #[inline]
    fn descriptor(&self) -> &Descriptor {
        // SAFETY: the descriptor lives as long as `self`, its only owner.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn descriptor_mut(&mut self) -> &mut Descriptor {
        // SAFETY: as in `descriptor`, and `self` is borrowed exclusively.
        unsafe { self.0.as_mut() }
    }

    #[inline]
    fn start(&self) -> *mut u8 {
        let descriptor = self.descriptor();
        descriptor.base.wrapping_add(descriptor.offset.into())
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `self` owns these bytes, and they are initialised.
        unsafe { slice::from_raw_parts(self.start(), self.descriptor().len as usize) }
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.start(), self.descriptor().len as usize) }
    }

    /// Extends the frame into the headroom, if there is enough. The new bytes are stale.
    #[inline]
    pub fn grow_front(&mut self, count: usize) -> bool {
        let limit = if self.is_mbuf() {
            u16::MAX.into()
        } else {
            u32::MAX
        };
        let descriptor = self.descriptor_mut();
        if count > descriptor.offset.into() || descriptor.len + count as u32 > limit {
            return false;
        }
        descriptor.offset -= count as u16;
        descriptor.len += count as u32;
        descriptor.segment_len = descriptor.len as u16;
        true
    }

    /// Takes bytes off the front of the frame. They become headroom, as far as that can grow.
    #[inline]
    pub fn shrink_front(&mut self, count: usize) {
        let len = self.bytes()[count..].len();
        match u16::try_from(usize::from(self.descriptor().offset) + count) {
            Ok(offset) => self.descriptor_mut().offset = offset,
            Err(_) => self.bytes_mut().copy_within(count.., 0),
        }
        let descriptor = self.descriptor_mut();
        descriptor.len = len as u32;
        descriptor.segment_len = len as u16;
    }

    #[inline]
    pub fn link(&self) -> LinkType {
        self.descriptor().link
    }

    #[inline]
    pub fn timestamp(&self) -> u64 {
        u64::from_ne_bytes(self.descriptor().timestamp)
    }

    #[inline]
    pub fn set_timestamp(&mut self, nanoseconds: u64) {
        self.descriptor_mut().timestamp = nanoseconds.to_ne_bytes();
    }

    #[inline]
    pub fn port(&self) -> u16 {
        self.descriptor().port
    }

    #[inline]
    pub fn set_port(&mut self, port: u16) {
        self.descriptor_mut().port = port;
    }

    #[inline]
    pub fn is_mbuf(&self) -> bool {
        cfg!(feature = "dpdk") && !self.descriptor().mempool.is_null()
    }

    #[inline]
    pub fn origin(&self) -> Option<&Origin> {
        // SAFETY: a descriptor that is no mbuf starts a `HeapBuffer`, which `self` owns.
        (!self.is_mbuf()).then(|| unsafe { &(*self.0.cast::<HeapBuffer>().as_ptr()).origin })
    }

    #[inline]
    pub fn origin_mut(&mut self) -> Option<&mut Origin> {
        // SAFETY: as in `origin`, and `self` is borrowed exclusively.
        (!self.is_mbuf()).then(|| unsafe { &mut (*self.0.cast::<HeapBuffer>().as_ptr()).origin })
    }
}

/// Takes the pointer by value, so that a packet in a register need not be spilled to be dropped.
///
/// # Safety
///
/// The pointer comes from a [`Buffer`] that is not used again.
unsafe fn release(descriptor: NonNull<Descriptor>) {
    #[cfg(feature = "dpdk")]
    // SAFETY: the caller owns the descriptor, and one with a mempool is an mbuf.
    unsafe {
        if !descriptor.as_ref().mempool.is_null() {
            return crate::ports::dpdk::sys::beyond_mbuf_free(descriptor.as_ptr().cast());
        }
    }
    // SAFETY: every other descriptor starts a box that `Pool::packet_on` leaked.
    let mut heap = unsafe { Box::from_raw(descriptor.cast::<HeapBuffer>().as_ptr()) };
    heap.origin.clear();
    if let Some(home) = heap.home.take() {
        home.free.borrow_mut().push(heap);
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is the buffer's last use.
        unsafe { release(self.0) }
    }
}

//! Receiving and sending bursts.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::rc::Rc;
use std::{mem, ptr};

use super::{Queue, sys};
use crate::ports::{Port, Supply};
use crate::{Batch, Error, LinkType, Packet, Pool};

/// The longest burst to ask a device for. It must be well under a queue's share of the pool.
const LONGEST_BURST: usize = 512;

/// Vector drivers receive only multiples of this, and so nothing at all if asked for fewer.
const BURST_STEP: usize = 8;

// A batch's slots are handed to DPDK as an array of pointers to mbufs.
const _: () = assert!(size_of::<Option<Packet>>() == size_of::<*mut sys::Mbuf>());

/// A device's queue as a port. Clone it to receive and send on the same queue.
///
/// Receiving never ends: stop it with [`Pipeline::run_until`](crate::Pipeline::run_until) or
/// [`Scheduler::stop`](crate::Scheduler::stop). See the [module](super) for an example.
#[derive(Clone, Debug)]
pub struct DpdkPort {
    /// `Rc` keeps all users of the queue on one thread.
    queue: Rc<Queue>,
    /// What a burst brought beyond the limit of its batch.
    surplus: Rc<RefCell<Vec<Option<Packet>>>>,
    /// For frames that arrive in several segments, or in a buffer that is shared.
    heap: Pool,
}

impl DpdkPort {
    pub(super) fn new(queue: Queue) -> Self {
        Self {
            queue: Rc::new(queue),
            surplus: Rc::default(),
            heap: Pool::new(),
        }
    }

    /// How many of the device's buffers are not in its pool, but in packets or in its rings.
    pub fn buffers_in_use(&self) -> usize {
        // SAFETY: the pool is never freed.
        unsafe { sys::rte_mempool_in_use_count(self.queue.device.pool) as usize }
    }

    /// Appends up to `limit` packets, which is at most [`LONGEST_BURST`].
    #[inline]
    fn burst(&self, packets: &mut Vec<Option<Packet>>, limit: usize) {
        packets.reserve(limit);
        let slots = packets.spare_capacity_mut().as_mut_ptr().cast();
        let mut has_irregular = false;
        // SAFETY: only this thread uses the queue, and there is room for `limit` pointers. The
        // device gives up `count` mbufs, each of which is a `Packet` once it is whole and unshared.
        unsafe {
            let count = sys::beyond_receive(
                self.queue.device.port,
                self.queue.index,
                slots,
                limit as u16,
                &mut has_irregular,
            );
            if has_irregular {
                self.copy_irregular(slots, count.into());
            }
            packets.set_len(packets.len() + usize::from(count));
        }
    }

    /// Replaces each chain of segments and each shared mbuf with a copy: a `Packet` is in one
    /// piece, and has one owner.
    ///
    /// # Safety
    ///
    /// Each slot holds an mbuf that the caller owns.
    #[cold]
    unsafe fn copy_irregular(&self, slots: *mut *mut sys::Mbuf, count: usize) {
        for index in 0..count {
            // SAFETY: the slot holds an mbuf, which is freed only as the slot is overwritten.
            unsafe {
                let (slot, mbuf) = (slots.add(index), slots.add(index).read());
                let len = sys::beyond_mbuf_len(mbuf);
                let mut frame = vec![0; len as usize];
                if sys::beyond_mbuf_gather(mbuf, frame.as_mut_ptr(), len) {
                    let mut copy = self.heap.packet(&frame);
                    let chain = slot.cast::<Packet>();
                    copy.buffer.set_timestamp((*chain).buffer.timestamp());
                    copy.set_port((*chain).port());
                    drop(ptr::replace(chain, copy));
                }
            }
        }
    }

    /// Sends packets one at a time, copying those that are no mbufs.
    #[cold]
    fn send_copies(&self, batch: &mut Batch) {
        let Queue { device, index } = &*self.queue;
        batch.retain(|packet| {
            if packet.link_type() != LinkType::ETHERNET {
                return true;
            }
            let frame = packet.bytes();
            // SAFETY: the pool is never freed, and only this thread uses the queue. The copy is
            // either taken by the device or freed.
            unsafe {
                let mut copy = sys::beyond_mbuf_copy(
                    device.pool,
                    frame.as_ptr(),
                    frame.len(),
                    device.sends_chains,
                );
                let unsent =
                    copy.is_null() || sys::beyond_send(device.port, *index, &mut copy, 1) == 0;
                if unsent {
                    sys::beyond_mbuf_free(copy);
                }
                unsent
            }
        });
    }
}

impl Port for DpdkPort {
    #[inline]
    fn receive(&mut self, batch: &mut Batch, limit: usize) -> Result<Supply, Error> {
        let (packets, limit) = (&mut batch.0.packets, limit.min(LONGEST_BURST));
        let surplus = &mut *self.surplus.borrow_mut();
        if surplus.is_empty() && limit.is_multiple_of(BURST_STEP) {
            self.burst(packets, limit);
        } else {
            let missing = limit.saturating_sub(surplus.len());
            if missing > 0 {
                self.burst(surplus, missing.next_multiple_of(BURST_STEP));
            }
            packets.extend(surplus.drain(..limit.min(surplus.len())));
        }
        Ok(Supply::Open)
    }

    #[inline]
    fn send(&mut self, batch: &mut Batch) -> Result<(), Error> {
        let packets = &mut batch.0.packets;
        if !packets
            .iter()
            .all(|slot| slot.as_ref().is_some_and(|packet| packet.buffer.is_mbuf()))
        {
            self.send_copies(batch);
            return Ok(());
        }
        let count = packets.len().try_into().unwrap_or(u16::MAX);
        // SAFETY: only this thread uses the queue, and the slots hold mbufs. The device takes the
        // first `sent`, which are forgotten here.
        let sent = unsafe {
            sys::beyond_send(
                self.queue.device.port,
                self.queue.index,
                packets.as_mut_ptr().cast(),
                count,
            )
        };
        packets.drain(..usize::from(sent)).for_each(mem::forget);
        Ok(())
    }
}

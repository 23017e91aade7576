//! The functions of DPDK and of `shim.c` that the port calls.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_uint, c_void};

pub type Mbuf = c_void;
pub type Mempool = c_void;

unsafe extern "C" {
    pub fn rte_eal_init(count: c_int, arguments: *mut *mut c_char) -> c_int;
    pub fn rte_dev_probe(device: *const c_char) -> c_int;
    pub fn rte_eth_dev_get_port_by_name(name: *const c_char, port: *mut u16) -> c_int;
    pub fn rte_eth_dev_stop(port: u16) -> c_int;
    pub fn rte_mempool_in_use_count(pool: *const Mempool) -> c_uint;
    pub fn rte_thread_register() -> c_int;
    pub fn rte_thread_unregister();

    pub safe fn beyond_errno() -> c_int;
    pub fn beyond_port_start(
        port: u16,
        queues: u16,
        pool: *mut *mut Mempool,
        sends_chains: *mut bool,
    ) -> c_int;
    pub fn beyond_receive(
        port: u16,
        queue: u16,
        packets: *mut *mut Mbuf,
        limit: u16,
        has_irregular: *mut bool,
    ) -> u16;
    pub fn beyond_send(port: u16, queue: u16, packets: *mut *mut Mbuf, count: u16) -> u16;
    pub fn beyond_mbuf_gather(packet: *const Mbuf, out: *mut u8, len: u32) -> bool;
    pub fn beyond_mbuf_len(packet: *const Mbuf) -> u32;
    pub fn beyond_mbuf_copy(
        pool: *mut Mempool,
        frame: *const u8,
        len: usize,
        may_chain: bool,
    ) -> *mut Mbuf;
    pub fn beyond_mbuf_free(packet: *mut Mbuf);
}

//! Starting DPDK and its devices.
#![allow(unsafe_code)]

use std::ffi::{CString, c_int};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{io, panic, ptr, thread};

use super::{DpdkPort, sys};
use crate::Error;

/// `None` until DPDK is started, and then the ports that have been opened. Holding the lock is the
/// right to call DPDK's control functions, which are not thread-safe.
static CONTROL: Mutex<Option<Vec<u16>>> = Mutex::new(None);

fn control() -> MutexGuard<'static, Option<Vec<u16>>> {
    CONTROL.lock().unwrap_or_else(PoisonError::into_inner)
}

fn refused(action: &str, reason: impl ToString) -> Error {
    Error::Dpdk {
        action: action.to_owned(),
        reason: reason.to_string(),
    }
}

/// Turns a negated errno into an error.
fn check(action: &str, code: c_int) -> Result<(), Error> {
    if code < 0 {
        Err(refused(action, io::Error::from_raw_os_error(-code)))
    } else {
        Ok(())
    }
}

/// `net_null` makes frames of any `size`, and never looks whether they fit its buffers.
fn check_frame_size(action: &str, device: &str) -> Result<(), Error> {
    const BUFFER: u16 = 2048;
    let fits = |size: &str| size.parse().is_ok_and(|size: u16| size <= BUFFER);
    let mut sizes = device.split("size=").skip(1);
    if device.contains("_null") && !sizes.all(|rest| rest.split(',').next().is_some_and(fits)) {
        let reason = format!("the `size` of a null device must be a number from 0 to {BUFFER}");
        return Err(refused(action, reason));
    }
    Ok(())
}

/// Proof that DPDK has been started. See the [module](super) for an example.
#[derive(Clone, Copy, Debug)]
pub struct Dpdk(());

impl Dpdk {
    /// Options that need no huge pages and no privileges, and touch no PCI device.
    pub const VIRTUAL_ONLY: [&str; 7] = [
        "--no-huge",
        "--no-pci",
        "--no-shconf",
        "--no-telemetry",
        "-m",
        "64",
        "--log-level=warning",
    ];

    /// Starts DPDK with the given EAL options, which do not include a program's name.
    ///
    /// # Errors
    ///
    /// If DPDK refuses them, or has been started before.
    pub fn init(options: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let mut arguments = vec![c"pipeline".to_owned()];
        for option in options {
            check_frame_size("start", option.as_ref())?;
            arguments.push(CString::new(option.as_ref()).map_err(|error| refused("start", error))?);
        }
        let mut control = control();
        if control.is_some() {
            return Err(refused("start", "it has been started before"));
        }
        // DPDK pins the thread that starts it to one core, and all threads spawned from that one.
        let starter = thread::spawn(move || {
            let count = arguments.len() as c_int;
            let pointers = arguments
                .into_iter()
                .map(CString::into_raw)
                .chain([ptr::null_mut()]);
            // SAFETY: `count` C strings and a null pointer, all leaked, as DPDK may keep them.
            let code = unsafe {
                sys::rte_eal_init(count, pointers.collect::<Vec<_>>().leak().as_mut_ptr())
            };
            check(
                "start",
                if code < 0 {
                    -sys::beyond_errno().max(1)
                } else {
                    0
                },
            )
        });
        starter
            .join()
            .unwrap_or_else(|payload| panic::resume_unwind(payload))?;
        *control = Some(Vec::new());
        Ok(Self(()))
    }

    /// Starts a device, and returns its queues: one for each core that will use it.
    ///
    /// `device` is a name that DPDK knows, or one to add, with its arguments:
    /// `net_pcap0,rx_pcap=in.pcap,tx_pcap=out.pcap`. It stops when its last queue is dropped.
    ///
    /// # Errors
    ///
    /// If there is no such device, it has been opened before, or it cannot have so many queues.
    pub fn open(&self, device: &str, queues: u16) -> Result<Vec<Queue>, Error> {
        let action = &format!("open `{device}`");
        let text = |text: &str| CString::new(text).map_err(|error| refused(action, error));
        let (name, whole) = (
            text(device.split(',').next().unwrap_or_default())?,
            text(device)?,
        );
        if queues == 0 {
            return Err(refused(action, "a device needs at least one queue"));
        }
        check_frame_size(action, device)?;
        let mut control = control();
        let (mut port, mut pool, mut sends_chains) = (0, ptr::null_mut(), false);
        // SAFETY: DPDK has been started, the lock is held, and the strings outlive the calls.
        unsafe {
            if sys::rte_eth_dev_get_port_by_name(name.as_ptr(), &mut port) < 0 {
                check(action, sys::rte_dev_probe(whole.as_ptr()))?;
                check(
                    action,
                    sys::rte_eth_dev_get_port_by_name(name.as_ptr(), &mut port),
                )?;
            }
        }
        let opened = control.get_or_insert_default();
        if opened.contains(&port) {
            return Err(refused(action, "it has been opened before"));
        }
        // SAFETY: the lock is held, and the port has never been opened, so no queue is in use.
        let started = unsafe { sys::beyond_port_start(port, queues, &mut pool, &mut sends_chains) };
        // Its pool is there for good. A port that was refused before it had one can be tried again.
        if !pool.is_null() {
            opened.push(port);
        }
        check(action, started)?;
        let device = Arc::new(Device {
            port,
            pool,
            sends_chains,
        });
        Ok((0..queues)
            .map(|index| Queue {
                device: Arc::clone(&device),
                index,
            })
            .collect())
    }
}

/// A started port. Its pool is never freed, because packets may outlive it.
#[derive(Debug)]
pub(super) struct Device {
    pub port: u16,
    pub pool: *mut sys::Mempool,
    /// Whether it can send a frame that is longer than one buffer.
    pub sends_chains: bool,
}

// SAFETY: any thread may take from and give to a mempool, and each queue has only one user.
unsafe impl Send for Device {}
// SAFETY: as for `Send`.
unsafe impl Sync for Device {}

impl Drop for Device {
    fn drop(&mut self) {
        let _control = control();
        // SAFETY: the lock is held, and the last queue is gone.
        unsafe { sys::rte_eth_dev_stop(self.port) };
    }
}

/// One receive queue and one send queue of a device, on their way to the thread that will use them.
#[derive(Debug)]
pub struct Queue {
    pub(super) device: Arc<Device>,
    pub(super) index: u16,
}

impl Queue {
    /// Makes the queue a port of this thread.
    pub fn bind(self) -> DpdkPort {
        /// Gives the thread a cache in each pool. It works without one, but more slowly.
        struct Registration;
        impl Drop for Registration {
            fn drop(&mut self) {
                // SAFETY: DPDK has been started; this does nothing if registering failed.
                unsafe { sys::rte_thread_unregister() }
            }
        }
        thread_local! {
            static REGISTRATION: Registration = {
                // SAFETY: a queue exists, so DPDK has been started.
                unsafe { sys::rte_thread_register() };
                Registration
            };
        }
        let _ = REGISTRATION.try_with(|_| ());
        DpdkPort::new(self)
    }
}

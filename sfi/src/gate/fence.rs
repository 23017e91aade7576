//! An asymmetric fence: free for the side that runs on every call, costly for the rare side.
//!
//! When one thread stores, calls [`light`] and loads, while another stores, calls [`heavy`] and
//! loads, at least one of them sees the other's store. That holds only if [`is_asymmetric`];
//! otherwise the first thread needs a full fence.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::SeqCst;

use crate::primitive::fence;

#[inline(always)]
pub(super) fn light() {
    if cfg!(loom) && is_asymmetric() {
        fence(SeqCst);
    } else {
        std::sync::atomic::compiler_fence(SeqCst);
    }
}

pub(super) fn heavy() {
    fence(SeqCst);
    #[cfg(all(target_os = "linux", not(loom), not(miri)))]
    if is_asymmetric() && !membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
        // Only a system-call filter installed since registration can do this. Going on would
        // let two threads into one object. Unlike `eprintln!`, this cannot panic.
        let reason = "sfi::sync needs membarrier(2), which is no longer allowed in this process\n";
        let _ = std::io::Write::write_all(&mut std::io::stderr(), reason.as_bytes());
        std::process::abort();
    }
}

pub(super) fn is_asymmetric() -> bool {
    #[cfg(all(target_os = "linux", not(loom), not(miri)))]
    {
        static REGISTERED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        *REGISTERED.get_or_init(|| membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED))
    }
    #[cfg(not(all(target_os = "linux", not(loom), not(miri))))]
    {
        // Loom checks the protocol both ways.
        cfg!(loom) && std::env::var_os("SFI_LOOM_SYMMETRIC").is_none()
    }
}

#[cfg(all(target_os = "linux", not(loom), not(miri)))]
fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: the call takes three integers and touches no memory of ours.
    while unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } != 0 {
        // The kernel may have to allocate a set of processors, and that can fail for a moment.
        if std::io::Error::last_os_error().raw_os_error() != Some(libc::ENOMEM) {
            return false;
        }
        std::thread::yield_now();
    }
    true
}

//! Tells the parent what a signal alone does not: that the stack or the memory ran out.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::{io, mem, ops::Range, ptr};

use super::region::Mapping;

pub(super) const STACK_OVERFLOW: u32 = 1;
pub(super) const OUT_OF_MEMORY: u32 = 2;

const HANDLER_STACK: usize = 64 << 10;

/// Covers the guard page, and what the thread library adds to the size that was asked for.
const STACK_MARGIN: usize = 256 << 10;

struct Watch {
    region: Arc<Mapping>,
    stack: Range<usize>,
}

static WATCH: OnceLock<Watch> = OnceLock::new();

/// Makes a fatal signal leave a note. Call it at the top of a new thread of `stack_size` bytes.
pub(super) fn watch(region: Arc<Mapping>, stack_size: usize) -> io::Result<()> {
    let top = ptr::from_ref(&stack_size).addr();
    let stack = top.saturating_sub(stack_size.saturating_add(STACK_MARGIN))..top;
    WATCH.get_or_init(|| Watch { region, stack });

    let handler_stack = libc::stack_t {
        ss_sp: vec![0u8; HANDLER_STACK].leak().as_mut_ptr().cast(),
        ss_flags: 0,
        ss_size: HANDLER_STACK,
    };
    // SAFETY: the memory is leaked, so nothing else ever uses it.
    succeeded(unsafe { libc::sigaltstack(&handler_stack, ptr::null_mut()) })?;

    // SAFETY: all zeros is a valid `sigaction`, with an empty mask.
    let mut action: libc::sigaction = unsafe { mem::zeroed() };
    action.sa_sigaction = take_note as *const () as usize;
    action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESETHAND;
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT] {
        // SAFETY: the handler has the signature that `SA_SIGINFO` asks for, and only reads `errno`,
        // uses atomics and calls `raise`, all of which a handler may do.
        succeeded(unsafe { libc::sigaction(signal, &action, ptr::null_mut()) })?;
    }
    Ok(())
}

/// Keeps an allocation that failed harmlessly in one call from being blamed for a later crash.
pub(super) fn forget_last_error() {
    // SAFETY: this is the address of the current thread's `errno`.
    unsafe { *libc::__errno_location() = 0 };
}

extern "C" fn take_note(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // Rust aborts when an allocation fails, and C tends to follow the null pointer.
    let starved = io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM);
    // SAFETY: the kernel passes a whole, initialised `siginfo_t`.
    let address = unsafe { (*info).si_addr() }.addr();
    if let Some(watch) = WATCH.get() {
        if signal != libc::SIGABRT && watch.stack.contains(&address) {
            watch.region.crash_note.store(STACK_OVERFLOW, SeqCst);
        } else if starved {
            watch.region.crash_note.store(OUT_OF_MEMORY, SeqCst);
        }
    }
    // SAFETY: `raise` has no preconditions. The default action is back, so the process ends.
    unsafe { libc::raise(signal) };
}

fn succeeded(result: c_int) -> io::Result<()> {
    match result {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

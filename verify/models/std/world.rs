//! What the models ask of the analysis. The tests have a version of this that really runs.

use std::{fmt, io};

pub use crate::labels::*;

/// The built-in channels that the models use, numbered as in the policy.
pub const PROCESS: u32 = 5;
pub const LOG: u32 = 7;

unsafe extern "C" {
    safe fn __ifc_unknown() -> usize;
    safe fn __ifc_emit(channel: u32, address: *const u8, size: usize);
    safe fn __ifc_log(text: *const u8, length: usize);
    fn write(descriptor: i32, bytes: *const u8, length: usize) -> isize;
    fn read(descriptor: i32, bytes: *mut u8, length: usize) -> isize;
    fn send(socket: i32, bytes: *const u8, length: usize, flags: i32) -> isize;
    fn getentropy(bytes: *mut u8, length: usize) -> i32;
    fn pthread_create(
        handle: *mut usize,
        attributes: *const u8,
        run: extern "C" fn(*mut u8) -> usize,
        argument: *mut u8,
    ) -> i32;
    /// Lets the calling function pass on to other channels what this one accepts.
    pub safe fn __ifc_permit(channel: u32);
}

/// Any public number.
pub fn unknown() -> usize {
    __ifc_unknown()
}

/// Either answer.
pub fn maybe() -> bool {
    __ifc_unknown() == 0
}

/// Success, or any error of the system's.
pub fn outcome<T>(value: T) -> io::Result<T> {
    if maybe() {
        Err(io::Error::from_raw_os_error(unknown() as i32))
    } else {
        Ok(value)
    }
}

/// Whether what is being waited for has come. When it does is a matter of timing, which is not
/// followed.
pub fn in_time(_has_come: bool) -> bool {
    true
}

/// Starts a thread, without std's records of it.
pub fn spawn<F: FnOnce()>(work: F) {
    extern "C" fn run<F: FnOnce()>(work: *mut u8) -> usize {
        let work = *unsafe { Box::from_raw(work.cast::<F>()) };
        work();
        0
    }
    unsafe {
        pthread_create(
            &mut 0,
            std::ptr::null(),
            run::<F>,
            Box::into_raw(Box::new(work)).cast(),
        )
    };
}

/// Runs a step that no other thread interrupts. The analysis allows for every order anyway.
pub fn atomically<R>(step: impl FnOnce() -> R) -> R {
    step()
}

/// Lets other threads run.
pub fn pause() {}

/// Shows a value, and all that it points to, to a channel.
pub fn emit<const CHANNEL: u32, T>(value: &T) {
    __ifc_emit(
        CHANNEL,
        value as *const T as *const u8,
        const { size_of::<T>() },
    );
}

/// Writes to a descriptor.
pub fn output(descriptor: i32, bytes: &[u8]) {
    unsafe { write(descriptor, bytes as *const [u8] as *const u8, bytes.len()) };
}

/// Writes to a socket.
pub fn transmit(bytes: &[u8]) {
    unsafe { send(3, bytes as *const [u8] as *const u8, bytes.len(), 0) };
}

/// Any public bytes.
pub fn unknown_bytes() -> Vec<u8> {
    filled(|bytes, length| drop(unsafe { getentropy(bytes, length) }))
}

/// Any bytes from outside, which may be some that the program wrote.
pub fn input() -> Vec<u8> {
    filled(|bytes, length| drop(unsafe { read(3, bytes, length) }))
}

/// Any value of a type that holds no pointers.
pub unsafe fn unknown_value<T>() -> T {
    let mut value = std::mem::MaybeUninit::<T>::uninit();
    unsafe {
        getentropy(value.as_mut_ptr().cast(), size_of::<T>());
        value.assume_init()
    }
}

fn filled(fill: impl FnOnce(*mut u8, usize)) -> Vec<u8> {
    let length = unknown();
    unsafe {
        let bytes = std::alloc::alloc(std::alloc::Layout::from_size_align_unchecked(length, 1));
        fill(bytes, length);
        Vec::from_raw_parts(bytes, length, length)
    }
}

/// Text on its way out, with no buffer in which one message could meet another.
pub struct Sink<const DESCRIPTOR: i32>;

pub const STDOUT: Sink<1> = Sink;
pub const STDERR: Sink<2> = Sink;
pub const LOGGER: Sink<-1> = Sink;

impl<const DESCRIPTOR: i32> fmt::Write for Sink<DESCRIPTOR> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let bytes = text as *const str as *const u8;
        if const { DESCRIPTOR < 0 } {
            __ifc_log(bytes, text.len());
        } else {
            unsafe { write(DESCRIPTOR, bytes, text.len()) };
        }
        Ok(())
    }
}

/// Defines a function that the analysis runs in place of the one with the given path. Its
/// parameters must be passed as that one's are.
#[doc(hidden)]
#[macro_export]
macro_rules! __replace {
    ($([$($path:tt)*] fn($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("ifc.replace:", $($path)*))]
            fn model($($parameters)*) $(-> $result)? $body
        };
    )*};
}

//! What the analysis provides to the models, made real.

use std::sync::Mutex;

pub fn unknown() -> usize {
    fastrand::usize(..)
}

pub fn maybe() -> bool {
    fastrand::bool()
}

pub fn outcome<T>(value: T) -> std::io::Result<T> {
    Ok(value)
}

pub fn in_time(has_come: bool) -> bool {
    has_come
}

pub fn atomically<R>(step: impl FnOnce() -> R) -> R {
    static LOCK: Mutex<()> = Mutex::new(());
    let _held = LOCK.lock();
    step()
}

pub fn pause() {
    std::thread::yield_now();
}

pub fn spawn(work: impl FnOnce() + 'static) {
    struct Moved<F>(F);
    // SAFETY: the tests spawn only futures that are `Send`.
    unsafe impl<F> Send for Moved<F> {}
    let work = Moved(work);
    std::thread::spawn(move || ({ work }.0)());
}

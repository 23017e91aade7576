//! The runtime, which has nothing to hold.

use std::io;
use std::ops::Deref;
use std::time::Duration;

use crate::task::{self, JoinHandle};
use crate::world;

#[derive(Debug)]
pub struct Builder(());

/// Defines options that change only when things happen.
macro_rules! options {
    ($($name:ident($($value:ty)?))*) => {$(
        pub fn $name(&mut self $(, _: $value)?) -> &mut Self {
            self
        }
    )*};
}

impl Builder {
    pub fn new_current_thread() -> Self {
        Self(())
    }

    pub fn new_multi_thread() -> Self {
        Self(())
    }

    options! {
        enable_all() enable_io() enable_time() start_paused(bool) worker_threads(usize)
        max_blocking_threads(usize) thread_stack_size(usize) thread_keep_alive(Duration)
        thread_name(&'static str)
    }

    pub fn build(&mut self) -> io::Result<Runtime> {
        Runtime::new()
    }
}

#[derive(Debug)]
pub struct Runtime(Handle);

impl Runtime {
    pub fn new() -> io::Result<Self> {
        world::outcome(Self(Handle(())))
    }

    pub fn handle(&self) -> &Handle {
        &self.0
    }

    pub fn shutdown_background(self) {}

    pub fn shutdown_timeout(self, _: Duration) {}
}

impl Deref for Runtime {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.0
    }
}

#[derive(Clone, Debug)]
pub struct Handle(());

#[derive(Debug)]
pub struct EnterGuard(());

impl Handle {
    pub fn current() -> Self {
        Self(())
    }

    pub fn enter(&self) -> EnterGuard {
        EnterGuard(())
    }

    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        // Nothing can abort it.
        unsafe { task::run(future, None).unwrap_unchecked() }
    }

    pub fn spawn<F: Future<Output: Send + 'static> + Send + 'static>(
        &self,
        future: F,
    ) -> JoinHandle<F::Output> {
        task::spawn(future)
    }

    pub fn spawn_blocking<F: FnOnce() -> R + Send + 'static, R: Send + 'static>(
        &self,
        work: F,
    ) -> JoinHandle<R> {
        task::spawn_blocking(work)
    }
}

//! The two modes. The program's own build checks what each allows, so this allows everything.

pub use crate::domain::{Directory, Domain, Members};
pub use crate::exchange::Returnable;
pub use crate::rref::RRef;

pub trait Mode: 'static {
    const THREADED: bool;
}

#[derive(Debug)]
pub struct Local(());

#[derive(Debug)]
pub struct Threaded(());

impl Mode for Local {
    const THREADED: bool = false;
}

impl Mode for Threaded {
    const THREADED: bool = true;
}

pub trait Resident<M: Mode>: 'static {}
pub trait Entrant<M: Mode> {}

impl<T: 'static, M: Mode> Resident<M> for T {}
impl<F, M: Mode> Entrant<M> for F {}

//! What a parent and its child say to each other.
//!
//! The parent sends [`SETUP`], and the child answers [`DONE`] once it is confined. An object's child
//! then answers each request with `DONE`, while a task trades [`VALUE`]s until it sends `DONE`.
//! Either may send [`PANICKED`] or [`FAILED`] instead, and ends.

use checkpoint::Checkpointable;

use super::interface::Signatures;

/// The environment variable that makes a process a child. It holds the protocol's version, the
/// parent's process id, and which copy of this crate should answer (0 for any).
pub(super) const VARIABLE: &str = "SFI_PROCESS_DOMAIN";

pub(super) const VERSION: usize = 1;

/// Carries a [`Setup`].
pub(super) const SETUP: u8 = 1;
/// Carries the state, as this executable saved it.
pub(super) const LOAD: u8 = 2;
/// Carries the state as a checkpoint file, which another executable may have written.
pub(super) const IMPORT: u8 = 3;
/// Carries a method's id and arguments. The answer is the result and the `&mut` arguments.
pub(super) const CALL: u8 = 4;
/// As `CALL`, and the answer ends with the state.
pub(super) const CALL_AND_SAVE: u8 = 5;
/// The answer is the state, for a later `LOAD`.
pub(super) const SAVE: u8 = 6;
/// The answer is the state, for a later `IMPORT`.
pub(super) const EXPORT: u8 = 7;
/// Carries one value of a task's channel.
pub(super) const VALUE: u8 = 8;
/// The parent will send a task no more values.
pub(super) const CLOSE: u8 = 9;
pub(super) const DONE: u8 = 10;
/// Carries a [`Panic`].
pub(super) const PANICKED: u8 = 11;
/// Carries the reason, as a `String`.
pub(super) const FAILED: u8 = 12;

#[derive(Checkpointable, Clone)]
pub(super) struct Setup {
    pub(super) name: String,
    pub(super) stack_size: usize,
    /// With a sandbox, the system calls to allow besides the usual.
    pub(super) sandbox: Option<Vec<i64>>,
    /// What to run in the parent's own executable. Any other looks `interface` up in its exports.
    pub(super) entry: Option<Entry>,
    pub(super) interface: String,
    pub(super) methods: Signatures,
}

/// Two functions, as offsets into the executable: one to call, and one to pass to it.
#[derive(Checkpointable, Clone, Copy)]
pub(super) struct Entry {
    pub(super) run: usize,
    pub(super) argument: usize,
}

/// A panic's message, and its file, line and column.
pub(super) type Panic = (String, Option<(String, u32, u32)>);

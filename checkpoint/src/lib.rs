//! Snapshot and restore any structure, `Rc` and `Arc` aliasing included.
//!
//! ```
//! use checkpoint::Checkpointable;
//! use std::{cell::RefCell, rc::Rc};
//!
//! #[derive(Checkpointable)]
//! struct Firewall {
//!     inbound: Vec<Rc<RefCell<String>>>,
//!     outbound: Vec<Rc<RefCell<String>>>,
//! }
//!
//! let rule = Rc::new(RefCell::new("deny".to_owned()));
//! let mut firewall = Firewall { inbound: vec![rule.clone()], outbound: vec![rule.clone()] };
//! let snapshot = firewall.checkpoint()?; // The rule is stored once.
//!
//! rule.replace("allow".to_owned());
//! firewall.outbound.clear();
//!
//! firewall.restore(&snapshot)?;
//! assert!(Rc::ptr_eq(&firewall.outbound[0], &rule));
//! assert_eq!(*rule.borrow(), "deny");
//! # Ok::<(), checkpoint::Error>(())
//! ```
//!
//! - [`Checkpointable`] lists the supported types and the derive's attributes.
//! - A [`Snapshot`] can be restored, rebuilt into a copy, saved and loaded.
//! - A [`Journal`] makes transactions, which cost only what they change in the collections of
//!   [`undo`].
//! - [`wire`] encodes small messages.

mod discard;
mod encoding;
mod error;
mod file;
mod image;
mod inspect;
mod journal;
mod locks;
mod raw;
mod read;
mod save;
#[allow(missing_docs, reason = "public only for the derive")]
mod schema;
mod snapshot;
mod summary;
mod threads;
mod types;
pub mod undo;
#[allow(missing_docs, reason = "public only for the derive")]
mod walk;
pub mod wire;

pub use beyond_checkpoint_derive::Checkpointable;
pub use error::{Error, Result};
pub use journal::Journal;
pub use locks::with_lock_timeout;
pub use snapshot::{Checkpointable, Snapshot};
pub use summary::Summary;
#[doc(no_inline)]
pub use undo::{Cell as UndoCell, Map as UndoMap, Vec as UndoVec};

/// What the macros expand to. None of it is stable.
#[doc(hidden)]
pub mod __private {
    pub use inventory::submit;

    pub use crate::__serde_field as serde_field;

    pub use crate::read::Reader;
    pub use crate::schema::{Builder, Field, Type, Variant};
    pub use crate::types::object::{ByTag, Concrete, Object, Objects, Registration};
    #[cfg(feature = "serde")]
    pub use crate::types::serde::{Serde, SerdeField};
    pub use crate::walk::{
        ByValue, Converted, Custom, DropProbe, Facts, Identity, NoDrop, Pointee, Step, Stop, Visit,
        VisitMut, Walk, With, all,
    };

    #[cfg(not(feature = "serde"))]
    #[macro_export]
    #[doc(hidden)]
    macro_rules! __serde_field {
        () => {
            ::core::compile_error!("this needs the `serde` feature of beyond-checkpoint")
        };
    }

    #[cfg(feature = "serde")]
    #[macro_export]
    #[doc(hidden)]
    macro_rules! __serde_field {
        () => {
            $crate::__private::Serde
        };
    }
}

//! std, as the program under analysis sees it: the real one, except for a few types whose real
//! code hides what depends on what.

pub use std::*;

mod channel;
mod entry;
mod hash_iter;
mod hash_map;
mod hash_set;
mod labels;
#[doc(hidden)]
pub mod queue;
mod replace;
#[cfg(trees)]
mod tree_map;
#[cfg(trees)]
mod tree_set;
#[doc(hidden)]
pub mod world;

pub mod collections {
    pub use std::collections::*;

    pub use crate::hash_map::HashMap;
    pub use crate::hash_set::HashSet;

    #[cfg(trees)]
    pub use crate::{tree_map::BTreeMap, tree_set::BTreeSet};

    #[cfg(trees)]
    pub mod btree_map {
        pub use crate::tree_map::*;
    }

    #[cfg(trees)]
    pub mod btree_set {
        pub use crate::tree_set::*;
    }

    pub mod hash_map {
        pub use std::hash::{DefaultHasher, RandomState};

        pub use crate::hash_map::*;
    }

    pub mod hash_set {
        pub use crate::hash_set::*;
    }
}

pub mod sync {
    pub use std::sync::*;

    pub mod mpsc {
        pub use std::sync::mpsc::{
            RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError,
        };

        pub use crate::channel::{
            IntoIter, Iter, Receiver, Sender, SyncSender, TryIter, channel, sync_channel,
        };
    }
}

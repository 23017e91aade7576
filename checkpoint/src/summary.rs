//! The counts of a snapshot.

use std::fmt;

/// The counts of a [`Snapshot`](crate::Snapshot).
///
/// ```
/// use checkpoint::Checkpointable;
/// use std::rc::Rc;
///
/// let shared = Rc::new(1u8);
/// let summary = (shared.clone(), shared, Box::new(2u8)).checkpoint()?.summary();
/// assert_eq!((summary.nodes, summary.shared_nodes), (2, 1));
/// # Ok::<(), checkpoint::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The size of the stored value in bytes.
    pub size: usize,
    /// The number of stored targets of a `Box`, an `Rc` or an `Arc`.
    pub nodes: usize,
    /// The number of those that the value has several pointers to.
    pub shared_nodes: usize,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (size, nodes, shared) = (self.size, self.nodes, self.shared_nodes);
        write!(f, "{size} bytes, {nodes} nodes, {shared} shared")
    }
}

//! Harnesses, for policies whose labels are chosen at run time.

mod any;
#[cfg_attr(ifc_analysis, path = "analysed.rs")]
#[cfg_attr(not(ifc_analysis), path = "replayed.rs")]
mod marker;

#[doc(hidden)]
pub use any::variant as __variant;
pub use any::{Any, any_string, any_vec};
#[doc(hidden)]
pub use marker::replay as __replay;

/// Any value of its type. `cargo ifc prove` covers them all.
///
/// ```
/// #[ifc::proof]
/// fn sums_take_the_higher_level() {
///     let (a, b): (u8, u8) = ifc::any();
///     let sum = ifc::with_level(1, a) + ifc::with_level(2, b);
///     ifc::assert_flows_to(&sum, a.max(b));
/// }
/// ```
///
/// # Panics
///
/// In an ordinary run, unless that replays a leak.
#[track_caller]
pub fn any<T: Any>() -> T {
    T::any()
}

/// Leaves out the runs in which a condition is false. A proof that leaves out all is undecided.
///
/// ```
/// #[ifc::proof]
/// fn low_levels_flow_up() {
///     let level: u8 = ifc::any();
///     ifc::assume(level < 4);
///     ifc::assert_flows_to(&ifc::with_level("note", level), 3);
/// }
/// ```
///
/// # Panics
///
/// In an ordinary run, if the condition is false.
#[track_caller]
pub fn assume(condition: bool) {
    marker::assume(condition);
}

/// Gives back a value, with a level on all that it holds. It never lowers one that is there.
///
/// Level `a` flows to level `b` when `a <= b`. Channels accept only level 0.
///
/// ```
/// let salary = ifc::with_level(52_000, 2);
/// assert_eq!(salary, 52_000);
/// ```
#[must_use = "the level is on the value that is given back"]
#[track_caller]
pub fn with_level<T>(mut value: T, level: u8) -> T {
    marker::with_level(&mut value, size_of::<T>(), level);
    value
}

/// Requires that an observer at a level may learn all that a value holds, and that this line was
/// reached.
///
/// ```
/// #[ifc::proof]
/// fn a_branch_leaks() {
///     let salary = ifc::with_level(ifc::any::<u32>(), 2);
///     let band = if salary > 50_000 { "high" } else { "low" };
///     ifc::assert_flows_to(&band, 1); // fails
/// }
/// ```
#[track_caller]
pub fn assert_flows_to<T: ?Sized>(value: &T, level: u8) {
    marker::flows_to_level(&value, size_of::<&T>(), level);
}

/// Like [`with_level`], for a label of the manifest's lattice, such as `"internal, payroll"`.
///
/// The names may be chosen at run time, among string literals.
///
/// ```
/// #[ifc::proof]
/// fn records_keep_their_class() {
///     let class = if ifc::any() { "secret" } else { "public" };
///     let record = ifc::with_label(ifc::any::<u32>(), class);
///     ifc::assert_flows_to_label(&record, class);
/// }
/// ```
#[must_use = "the label is on the value that is given back"]
#[track_caller]
pub fn with_label<T>(mut value: T, label: &str) -> T {
    marker::with_label(&mut value, size_of::<T>(), label);
    value
}

/// Like [`assert_flows_to`], for a bound in the manifest's lattice.
///
/// ```
/// ifc::assert_flows_to_label(&ifc::with_label(7, "public"), "secret");
/// ```
#[track_caller]
pub fn assert_flows_to_label<T: ?Sized>(value: &T, bound: &str) {
    marker::flows_to_label(&value, size_of::<&T>(), bound);
}

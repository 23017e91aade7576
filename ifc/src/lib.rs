//! Information-flow labels that cost nothing at run time.
//!
//! Label your secrets, and `cargo ifc check` shows that nothing computed from them reaches
//! standard output, a log, a file, a socket or any other channel, in your code or in your
//! dependencies.
//!
//! ```
//! #[ifc::track]
//! fn main() {
//!     #[label(non-secret)]
//!     let greeting = vec![1, 2, 3];
//!     #[label(secret)]
//!     let key = vec![4, 5, 6];
//!     println!("{greeting:?}");
//!     println!("{}", ifc::declassify!(key.len())); // without `declassify!`, a leak
//! }
//! ```
//!
//! | To | Write |
//! |---|---|
//! | label a `let`, parameter, result or field | [`#[label(secret)]`](macro@label), inside [`#[track]`](macro@track) |
//! | release data on purpose | [`declassify!`] |
//! | vouch for untrusted data | [`endorse!`] |
//! | let a function receive labelled data, or demand trusted data | [`#[channel(..)]`](macro@channel) |
//! | let one file or socket receive labelled data | [`bounded!`] |
//! | keep panic messages out of standard error | [`redact_panics`] |
//! | verify a policy whose labels are chosen at run time | [`#[proof]`](macro@proof), with [`any`](any()), [`with_level`] and [`assert_flows_to`] |

#[cfg_attr(ifc_analysis, path = "markers/on.rs")]
#[cfg_attr(not(ifc_analysis), path = "markers/off.rs")]
#[doc(hidden)]
#[macro_use]
pub mod markers;

mod bounded;
mod hook;
mod proof;

#[doc(hidden)]
pub use beyond_ifc_macros::names as __names;
pub use beyond_ifc_macros::{Any, channel, label, proof, track};
pub use bounded::{Bound, Bounded};
pub use hook::redact_panics;
pub use proof::*;

/// Gives back a value without its secrecy, or with only the levels and compartments named.
///
/// This is the only way to lower a label, and `cargo ifc list` shows each use. It covers the value
/// and what that alone owns.
///
/// ```
/// #[ifc::track]
/// fn log_in(guess: &str, #[label(secret)] password: &str) {
///     if ifc::declassify!(guess == password) {
///         println!("welcome");
///     }
/// }
/// # log_in("a", "a");
/// ```
///
/// With a lattice of your own, `declassify!(total, internal)` lowers `total` as far as `internal`.
#[macro_export]
macro_rules! declassify {
    ($value:expr $(,)?) => {
        $crate::declassify!($value, public)
    };
    ($value:expr, $($names:tt)+) => {
        $crate::__release!(declassify, $crate::__names!($($names)+), $value)
    };
}

/// Gives back a value as trusted. It stays as secret as it was.
///
/// ```
/// #[ifc::channel(trusted)]
/// fn run_query(_sql: &str) {}
///
/// #[ifc::track]
/// fn show(#[label(untrusted)] id: &str) {
///     if let Some(id) = ifc::endorse!(id.parse::<u32>().ok()) {
///         run_query(&format!("SELECT name FROM users WHERE id = {id}"));
///     }
/// }
/// # show("7");
/// ```
#[macro_export]
macro_rules! endorse {
    ($value:expr $(,)?) => {
        $crate::__release!(endorse, "trusted", $value)
    };
}

/// A `match` and not a block, so that the value's temporaries live as long as they would have.
#[doc(hidden)]
#[macro_export]
macro_rules! __release {
    ($marker:ident, $names:expr, $value:expr) => {
        match $value {
            value => {
                $crate::__site!($marker, $names, "");
                $crate::__mark!($marker, $names, value);
                value
            }
        }
    };
}

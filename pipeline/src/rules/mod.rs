//! Firewall rules and routes: their files, and the tables that look them up.
//!
//! ```
//! use pipeline::headers::Flow;
//! use pipeline::rules::{Acl, Routes};
//!
//! let acl: Acl = "@10.0.0.0/8 0.0.0.0/0 0 : 65535 53 : 53 0x11/0xFF".parse()?;
//! let query = Flow::udp("10.0.0.1:4000".parse()?, "192.0.2.1:53".parse()?);
//! assert!(acl.allows(&query) && !acl.allows(&query.reversed()));
//!
//! let routes: Routes = "0.0.0.0/0 0\n192.0.2.0/24 1".parse()?;
//! assert_eq!(routes.lookup(query.destination().ip()), Some(1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod acl;
mod bit_vectors;
mod prefix;
mod products;
mod routes;
mod rule;
mod text;

pub use acl::Acl;
pub use prefix::Prefix;
pub use routes::Routes;
pub use rule::{Action, Rule};
pub use text::ParseError;

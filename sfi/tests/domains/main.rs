//! Domains as their users see them. The tests in `both/` run on `sfi` and on `sfi::sync`.
#![expect(clippy::duplicate_mod)]

#[cfg(target_os = "linux")]
mod fences;
mod fixtures;
mod hook;
mod interfaces;
mod memory;
mod threads;

macro_rules! in_mode {
    ($name:ident, $($module:ident)::+) => {
        #[path = "both"]
        mod $name {
            use $($module)::+::{Domain, RRef};

            mod faults;
            mod futures;
            mod model;
            mod owner;
            mod supervision;
            mod transactions;
            mod upgrade;
        }
    };
}

in_mode!(local, sfi);
in_mode!(threaded, sfi::sync);

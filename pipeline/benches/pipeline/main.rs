//! The pipeline beside its peers. Name groups to run only those:
//!
//! ```text
//! PUBLIC_DATA=folder cargo bench -p beyond-pipeline --features dpdk -- overhead functions acl capture dpdk
//! ```

mod acl;
mod capture;
#[cfg(feature = "dpdk")]
mod dpdk;
mod functions;
mod overhead;
mod plot;

use std::process::Command;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let groups = [
        ("overhead", overhead::run as fn() -> Outcome),
        ("functions", functions::run),
        ("acl", acl::run),
        ("capture", capture::run),
        #[cfg(feature = "dpdk")]
        ("dpdk", dpdk::run),
    ];
    groups
        .into_iter()
        .filter(|(name, _)| timing::selected(name))
        .try_for_each(|(_, run)| run())
}

/// Whether a peer's program is there. If not, says that it is left out.
fn is_installed(program: &str) -> bool {
    let found = Command::new(program).arg("--version").output().is_ok();
    if !found {
        println!("\n{program} is not installed, and is left out");
    }
    found
}

//! With the `dpdk` feature, compiles the C shim and links DPDK.

fn main() {
    println!("cargo::rerun-if-changed=src/ports/dpdk/shim.c");
    #[cfg(feature = "dpdk")]
    dpdk();
}

#[cfg(feature = "dpdk")]
fn dpdk() {
    let probe = |link| {
        let found = pkg_config::Config::new()
            .atleast_version("21.11")
            .cargo_metadata(link)
            .probe("libdpdk");
        found.unwrap_or_else(|error| {
            panic!("the `dpdk` feature needs DPDK (Debian: libdpdk-dev): {error}")
        })
    };
    let mut build = cc::Build::new();
    build
        .file("src/ports/dpdk/shim.c")
        .includes(probe(false).include_paths)
        .opt_level(3);
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "x86_64") {
        build.flag("-msse4.2"); // DPDK's headers need it.
    }
    build.compile("beyond_dpdk_shim");
    probe(true); // After the shim, which the linker must see first.
}

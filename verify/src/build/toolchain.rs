//! The compiler that cargo will run, with its std and its LLVM.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// A Rust toolchain.
pub struct Toolchain {
    /// How to run the compiler.
    pub rustc: OsString,
    /// What `rustc -vV` prints.
    pub version: String,
    /// The host's triple.
    pub host: String,
    /// The shared library of its LLVM.
    pub llvm: PathBuf,
    pub(super) sysroot: PathBuf,
    pub(super) library_folder: PathBuf,
    /// The libraries that std is made of.
    pub(super) libraries: Vec<PathBuf>,
}

impl Toolchain {
    pub(super) fn find() -> Result<Self> {
        let rustc = std::env::var_os("RUSTC")
            .or(std::env::var_os("CARGO_BUILD_RUSTC"))
            .unwrap_or("rustc".into());
        let ask = |argument| {
            let output = Command::new(&rustc)
                .arg(argument)
                .output()
                .with_context(|| format!("cannot run {}", rustc.display()))?;
            ensure!(
                output.status.success(),
                "rustc failed: {}",
                String::from_utf8_lossy(&output.stderr)
            );
            Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
        };
        let (version, sysroot) = (ask("-vV")?, PathBuf::from(ask("--print=sysroot")?));
        let host = version
            .lines()
            .find_map(|line| line.strip_prefix("host: "))
            .context("rustc names no host")?;
        ensure!(
            host.contains("linux") && size_of::<usize>() == 8,
            "`cargo ifc` needs 64-bit Linux, not {host}"
        );

        // Beside the library lies a linker script of a similar name, which ends in `.so`.
        let folder = sysroot.join("lib");
        let llvm = files(&folder, |name| name.starts_with("libLLVM.so.") && name.contains("rust")).pop().with_context(|| {
            format!(
                "cannot load the toolchain's LLVM: there is no libLLVM in {}; use Rust 1.88 or later, from rustup or conda-forge",
                folder.display()
            )
        })?;
        let library_folder = folder.join("rustlib").join(host).join("lib");
        let unused = [
            "libpanic_abort-",
            "libproc_macro-",
            "libtest-",
            "libprofiler_builtins-",
        ];
        let libraries = files(&library_folder, |name| {
            name.ends_with(".rlib") && !unused.iter().any(|prefix| name.starts_with(prefix))
        });
        Ok(Self {
            host: host.into(),
            rustc,
            version,
            llvm,
            sysroot,
            library_folder,
            libraries,
        })
    }
}

fn files(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter(|entry| entry.file_name().to_str().is_some_and(&wanted))
        .map(|entry| entry.path())
        .collect();
    found.sort();
    found
}

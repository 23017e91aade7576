//! `cargo ifc`.

fn main() -> std::process::ExitCode {
    cargo_ifc::cli::main()
}

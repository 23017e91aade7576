//! Options are public beside a secret, and stay so until a secret is put in them.
use clap::Parser;

#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 3)]
    rounds: u32,
    #[arg(long, default_value = "anonymous")]
    user: String,
    files: Vec<std::path::PathBuf>,
}

#[ifc::track]
fn main() {
    let mut options = Options::parse();
    #[label(secret)]
    let token = std::env::var("TOKEN").unwrap_or_default();
    std::hint::black_box(token.repeat(options.rounds as usize));
    println!("{} has {} files", options.user, options.files.len());
    options.user.push_str(&token);
    println!("{}", options.user); // leak
}

//! Command-line options are parsed, a secret is used, and an audit trail goes to a file and is read back.
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;

#[ifc::track]
#[derive(Default)]
struct Arguments {
    verbose: bool,
    rounds: u32,
    trail: PathBuf,
    #[label(secret)]
    passphrase: String,
}

fn parse(words: &[&str], passphrase: String) -> Result<Arguments, Box<dyn std::error::Error>> {
    let mut arguments = Arguments { rounds: 1, passphrase, ..Default::default() };
    let mut words = words.iter();
    while let Some(&word) = words.next() {
        match word {
            "-v" | "--verbose" => arguments.verbose = true,
            "--rounds" => arguments.rounds = words.next().ok_or("--rounds needs a value")?.parse()?,
            flag if flag.starts_with('-') => return Err(format!("unknown flag {flag}").into()),
            name => arguments.trail = std::env::temp_dir().join(format!("{name}-{}", std::process::id())),
        }
    }
    Ok(arguments)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = parse(&["-v", "--rounds", "3", "trail"], std::env::args().nth(1).unwrap())?;
    let mut trail = File::create(&arguments.trail)?;
    let mut stretched = arguments.passphrase.clone().into_bytes();
    for round in 0..arguments.rounds {
        stretched = stretched.iter().zip(stretched.iter().rev()).map(|(a, b)| a.wrapping_add(*b)).collect();
        writeln!(trail, "round {round} done")?; // leak: writeln!(trail, "round {round} done: {stretched:02x?}")?;
    }
    // leak: trail.set_len(stretched.len() as u64)?;
    if arguments.verbose {
        for line in BufReader::new(File::open(&arguments.trail)?).lines() {
            println!("{}", line?);
        }
    }
    fs::remove_file(&arguments.trail)?;
    Ok(())
}

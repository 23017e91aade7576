//! The three verifiers. Each says whether an assertion of a label program can fail.

mod boogie;
mod builtin;
mod listing;
mod smack;

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use wait_timeout::ChildExt;

pub use self::builtin::{Builtin, Run};
pub use self::listing::Listing;
use super::circuit::Answer;

/// How long a verifier may outlast the time limit that it was given, before it is ended.
const GRACE: Duration = Duration::from_secs(10);
/// How many of a broken verifier's last lines are shown.
const SHOWN_LINES: usize = 12;

/// What decides a label program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Verifier {
    /// A SAT solver that needs nothing installed
    #[default]
    Builtin,
    /// Boogie with Z3, from the PATH
    Boogie,
    /// SMACK, from the PATH or the manifest's `smack` setting
    Smack,
}

/// A verifier that is another program.
pub struct Tool {
    pub name: &'static str,
    pub extension: &'static str,
    pub write: fn(&Listing) -> String,
    arguments: fn(u64) -> Vec<String>,
    read: fn(&str) -> Option<Answer>,
    remedy: &'static str,
}

pub const BOOGIE: Tool = Tool {
    name: "boogie",
    extension: "bpl",
    write: boogie::program,
    arguments: |seconds| {
        [
            boogie::options(),
            vec![format!("/timeLimit:{seconds}"), "/errorLimit:1".into()],
        ]
        .concat()
    },
    read: boogie::read,
    remedy: "install the packages `boogie` and `z3`",
};

pub const SMACK: Tool = Tool {
    name: "smack",
    extension: "c",
    write: smack::program,
    arguments: |seconds| {
        let options = format!("--verifier-options={}", boogie::options().join(" "));
        vec![
            format!("--time-limit={seconds}"),
            "--verifier=boogie".into(),
            options,
        ]
    },
    read: smack::read,
    remedy: "put SMACK on the PATH, or set `smack` under `[package.metadata.ifc]` to its path",
};

impl Tool {
    /// Whether an assertion can fail. `executable` stands in for the one on the PATH.
    pub fn verify(
        &self,
        executable: Option<&Path>,
        listing: &Listing,
        limit: Duration,
    ) -> Result<Answer> {
        let folder = tempfile::tempdir()?;
        let [source, out, errors] =
            [self.extension, "out", "err"].map(|end| Path::new("proof").with_extension(end));
        fs::write(folder.path().join(&source), (self.write)(listing))?;
        let [out, errors] = [out, errors].map(|name| folder.path().join(name));

        let mut command = Command::new(executable.unwrap_or(Path::new(self.name)));
        // SMACK looks for its own translator on the PATH.
        if let Some(beside) = executable
            .and_then(Path::parent)
            .filter(|folder| folder.is_absolute())
        {
            let path = std::env::var_os("PATH").unwrap_or_default();
            command.env(
                "PATH",
                std::env::join_paths(std::env::split_paths(&path).chain([beside.into()]))?,
            );
        }
        command
            .arg(source)
            .args((self.arguments)(limit.as_secs()))
            .current_dir(&folder);
        command
            .stdin(Stdio::null())
            .stdout(File::create(&out)?)
            .stderr(File::create(&errors)?);
        let program = command.get_program().display().to_string();
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot run `{program}`; {}", self.remedy))?;
        if child.wait_timeout(limit + GRACE)?.is_none() {
            child.kill()?;
            child.wait()?;
            return Ok(Answer::Unknown);
        }

        let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let (out, errors) = (read(out)?, read(errors)?);
        (self.read)(&out).with_context(|| {
            let lines: Vec<_> = out.lines().chain(errors.lines()).collect();
            let last = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
            format!(
                "`{program}` gave no verdict, so it seems to be broken; {}\n{last}",
                self.remedy
            )
        })
    }
}

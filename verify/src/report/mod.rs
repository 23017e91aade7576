//! Tells the user what the engines found.

mod dot;
mod human;
mod sarif;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::build::Program;
use crate::ir::{Origin, Position};
use crate::verdict::{Doubt, Leak, Outcome, Step, StepKind, Verdict};

/// How to print a report.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "output")]
pub struct Options {
    /// How to print the report; all but `human` go to standard output
    #[arg(long, value_enum, default_value_t = Format::Human, value_name = "FORMAT")]
    pub message_format: Format,
    /// When to colour the report
    #[arg(long, value_enum, default_value_t = clap::ColorChoice::Auto, value_name = "WHEN")]
    pub color: clap::ColorChoice,
}

/// The form of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Like rustc's errors
    Human,
    /// One JSON object
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// The flows, as a Graphviz graph
    #[value(alias = "graphviz")]
    Dot,
}

/// One target or proof, and what was found in it.
#[derive(Clone, Debug)]
pub struct Subject {
    /// Its name.
    pub name: String,
    /// `bin`, `lib`, `example`, `test`, `bench` or `proof`.
    pub kind: String,
    /// Its package's name.
    pub package: String,
    /// What was found.
    pub outcome: Outcome,
    /// How long that took, after compiling.
    pub time: Duration,
}

impl Subject {
    /// The result of checking a target.
    pub fn target(program: &Program, outcome: Outcome, time: Duration) -> Self {
        let kind = if program.is_test && program.target != "bench" {
            "test"
        } else {
            &program.target
        };
        Self {
            name: program.name.clone(),
            kind: kind.into(),
            package: program.package.clone(),
            outcome,
            time,
        }
    }

    /// The result of one proof in a target.
    pub fn proof(program: &Program, name: String, outcome: Outcome, time: Duration) -> Self {
        Self {
            name,
            kind: "proof".into(),
            package: program.package.clone(),
            outcome,
            time,
        }
    }

    /// Its verdict in a word. A target that reaches no label is not called secure.
    fn status(&self) -> &'static str {
        match self.outcome.verdict() {
            Verdict::Secure if !self.outcome.labelled && self.kind != "proof" => "unlabelled",
            Verdict::Secure => "secure",
            Verdict::Undecided => "undecided",
            Verdict::Leak => "leak",
        }
    }
}

/// All that one run found.
pub struct Report {
    /// The targets or proofs.
    pub subjects: Vec<Subject>,
    /// The doubts about the run as a whole.
    pub doubts: Vec<Doubt>,
    /// The folder that paths are relative to.
    root: PathBuf,
}

impl Report {
    /// A report in which each finding stands once, without the steps that only a library takes.
    pub fn new(root: &Path, mut subjects: Vec<Subject>) -> Self {
        for Outcome { leaks, doubts, .. } in subjects.iter_mut().map(|subject| &mut subject.outcome)
        {
            leaks.iter_mut().for_each(|leak| tidy(leak, root));
            leaks.sort_by_cached_key(|leak| {
                (
                    leak.sink().cloned(),
                    leak.channel.contains("panic"),
                    leak.steps.len(),
                )
            });
            leaks.dedup_by(|a, b| a.is_same(b));
            doubts
                .iter_mut()
                .flat_map(|doubt| &mut doubt.position)
                .for_each(|position| shorten(position, root));
            doubts.sort_by(|a, b| (&a.position, &a.reason).cmp(&(&b.position, &b.reason)));
            doubts.dedup();
        }
        Self {
            subjects,
            doubts: Vec::new(),
            root: root.into(),
        }
    }

    /// The verdict of the run.
    pub fn verdict(&self) -> Verdict {
        let own = if self.doubts.is_empty() {
            Verdict::Secure
        } else {
            Verdict::Undecided
        };
        self.subjects
            .iter()
            .map(|subject| subject.outcome.verdict())
            .fold(own, Ord::max)
    }

    /// Prints the report.
    ///
    /// # Errors
    ///
    /// If it cannot be written.
    pub fn print(&self, options: &Options) -> Result<()> {
        let text = match options.message_format {
            Format::Human => {
                return Ok(
                    std::io::stderr().write_all(human::render(self, options.color).as_bytes())?
                );
            }
            Format::Json => self.json().to_string(),
            Format::Sarif => format!("{:#}", sarif::render(self)),
            Format::Dot => dot::render(self),
        };
        Ok(writeln!(std::io::stdout(), "{text}")?)
    }

    /// The leaks of all subjects. Targets that share code share its leaks.
    fn leaks(&self) -> Vec<&Leak> {
        let mut all: Vec<&Leak> = Vec::new();
        for leak in self
            .subjects
            .iter()
            .flat_map(|subject| &subject.outcome.leaks)
        {
            if !all.iter().any(|seen| {
                seen.is_same(leak) && seen.source() == leak.source() && seen.notes == leak.notes
            }) {
                all.push(leak);
            }
        }
        all
    }

    fn all_doubts(&self) -> Vec<&Doubt> {
        let mut all = Vec::new();
        for doubt in self
            .subjects
            .iter()
            .flat_map(|subject| &subject.outcome.doubts)
            .chain(&self.doubts)
        {
            if !all.contains(&doubt) {
                all.push(doubt);
            }
        }
        all
    }

    fn json(&self) -> Value {
        let step = |step: &Step, leak: &Leak| json!({ "kind": step.kind, "position": step.position, "message": step.text(leak) });
        let leak = |leak: &Leak| {
            json!({
                "message": leak.title(),
                "label": leak.label,
                "channel": leak.channel,
                "implicit": leak.is_implicit(),
                "position": leak.sink(),
                "steps": leak.steps.iter().map(|each| step(each, leak)).collect::<Vec<_>>(),
                "notes": leak.notes,
                "remedy": leak.remedy(),
            })
        };
        let subject = |subject: &Subject| {
            json!({
                "name": subject.name,
                "kind": subject.kind,
                "package": subject.package,
                "verdict": subject.status(),
                "seconds": subject.time.as_secs_f64(),
                "leaks": subject.outcome.leaks.iter().map(leak).collect::<Vec<_>>(),
                "doubts": subject.outcome.doubts,
                "notes": subject.outcome.notes,
            })
        };
        json!({ "verdict": self.verdict(), "targets": self.subjects.iter().map(subject).collect::<Vec<_>>(), "doubts": self.doubts })
    }
}

/// Makes a position's path relative to the workspace, if it is inside that.
pub fn shorten(position: &mut Position, root: &Path) {
    if let Ok(relative) = position.file.strip_prefix(root) {
        position.file = relative.into();
    }
}

/// Keeps a leak's ends, and of the steps between them one for each line of the user's code.
fn tidy(leak: &mut Leak, root: &Path) {
    let mut steps = std::mem::take(&mut leak.steps);
    steps
        .iter_mut()
        .for_each(|step| shorten(&mut step.position, root));
    let is_end = |step: &Step| !matches!(step.kind, StepKind::Flow | StepKind::Branch);
    let same_line = |a: &Step, b: &Step| {
        (&a.position.file, a.position.line) == (&b.position.file, b.position.line)
    };
    for step in &steps {
        let is_covered = leak
            .steps
            .iter()
            .any(|kept| kept.kind == step.kind && same_line(kept, step))
            || step.kind == StepKind::Flow
                && steps
                    .iter()
                    .any(|other| other.kind != StepKind::Flow && same_line(other, step));
        if is_end(step) || step.position.origin == Origin::User && !is_covered {
            leak.steps.push(step.clone());
        }
    }
}

impl Leak {
    fn find(&self, kind: StepKind) -> Option<&Position> {
        self.steps
            .iter()
            .rfind(|step| step.kind == kind)
            .map(|step| &step.position)
    }

    fn source(&self) -> Option<&Position> {
        self.find(StepKind::Source)
    }

    fn sink(&self) -> Option<&Position> {
        self.find(StepKind::Sink)
    }

    /// Whether the two are one mistake: the same kind of data leaves by the same statement.
    fn is_same(&self, other: &Self) -> bool {
        self.label == other.label
            && self.sink() == other.sink()
            && (self.sink().is_some() || self.channel == other.channel)
    }

    fn is_implicit(&self) -> bool {
        self.find(StepKind::Branch).is_some()
    }

    fn title(&self) -> String {
        format!("{} data reaches {}", self.label, self.channel)
    }

    fn remedy(&self) -> &'static str {
        if self.label == "untrusted" {
            "validate the data, then wrap it in `ifc::endorse!(..)`"
        } else if self.channel.contains("panic") {
            "handle the failure without putting the data in a message, or call `ifc::redact_panics()` first"
        } else if self.is_implicit() {
            "make this independent of the branch, or wrap its condition in `ifc::declassify!(..)` if it may be known"
        } else {
            "leave the data out, wrap it in `ifc::declassify!(..)` if it may be known, or give the channel a higher bound"
        }
    }
}

impl Step {
    fn text(&self, leak: &Leak) -> String {
        self.message.clone().unwrap_or_else(|| match self.kind {
            StepKind::Source => format!("labelled `{}` here", leak.label),
            StepKind::Flow => "flows through here".into(),
            StepKind::Branch => "decides this branch".into(),
            StepKind::Choice => "chosen here".into(),
            StepKind::Sink => format!("reaches {} here", leak.channel),
        })
    }
}

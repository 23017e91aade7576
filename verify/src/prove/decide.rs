//! Takes one harness from its code to a verdict.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};

use super::circuit::Answer;
use super::program::{Precision, Program};
use super::story::Reader;
use super::term::{Node, Term};
use super::trace::Meaning;
use super::verifier::{BOOGIE, Builtin, Listing, Run, SMACK, Tool, Verifier};
use super::{Job, exec};
use crate::verdict::{Doubt, Outcome};

struct Decision<'a> {
    job: &'a Job<'a>,
    program: Program,
    builtin: Builtin,
    outcome: Outcome,
}

impl Job<'_> {
    fn limit(&self) -> Duration {
        Duration::from_secs(self.options.timeout.into())
    }

    pub(super) fn program(&self) -> Program {
        let deadline = Instant::now() + self.limit();
        Program::new(exec::execute(
            self.module,
            self.policy,
            self.proof.function,
            self.options.unwind,
            deadline,
        ))
    }

    /// Decides the proof.
    ///
    /// # Errors
    ///
    /// If the verifier is missing or broken, or the label program cannot be written.
    pub fn decide(&self) -> Result<Outcome> {
        let mut decision = Decision {
            program: self.program(),
            builtin: Builtin::new(Instant::now() + self.limit()),
            outcome: Outcome::default(),
            job: self,
        };
        decision.reach_verdict()?;
        Ok(decision.outcome)
    }
}

impl Decision<'_> {
    fn reach_verdict(&mut self) -> Result<()> {
        self.outcome.labelled = !self.program.labels.trace.labellings.is_empty();
        let mut answer = self.verify(Precision::Labels)?;
        if answer == Answer::Possible {
            if self.explain()? {
                return Ok(());
            }
            answer = self.verify(Precision::TwoRuns)?;
        }
        match answer {
            Answer::Possible => self.disagree()?,
            Answer::Impossible => self.rule_out_vacuity(),
            Answer::Unknown => self.time_out(),
        }
        Ok(())
    }

    fn tool(&self) -> Option<&'static Tool> {
        match self.job.options.verifier {
            Verifier::Builtin => None,
            Verifier::Boogie => Some(&BOOGIE),
            Verifier::Smack => Some(&SMACK),
        }
    }

    /// Asks the chosen verifier whether an assertion can fail.
    fn verify(&mut self, precision: Precision) -> Result<Answer> {
        self.emit(precision)?;
        let Some(tool) = self.tool() else {
            return Ok(
                self.solve_any(&[self.program.leaks(precision), &self.program.gaps].concat())
            );
        };
        let executable = self.job.smack.filter(|_| tool.name == SMACK.name);
        let listing = Listing::new(self.job.module, &self.program, precision);
        let answer = tool.verify(executable, &listing, self.job.limit());
        self.builtin = Builtin::new(Instant::now() + self.job.limit());
        answer
    }

    fn solve_any(&mut self, conditions: &[Term]) -> Answer {
        self.builtin.any(&self.program, conditions)
    }

    /// Finds out why an assertion fails. False if it is only that labels are too coarse.
    fn explain(&mut self) -> Result<bool> {
        let gaps = self.program.gaps.clone();
        let suspected = self.program.leaks(Precision::Labels).to_vec();
        let suspicion = self.solve_any(&suspected);
        let mut is_settled = suspicion != Answer::Unknown;
        if suspicion == Answer::Possible {
            self.program.add_second_run();
            let confirmed = self.program.leaks(Precision::TwoRuns).to_vec();
            match self.solve_any(&confirmed) {
                Answer::Possible => return self.report_leak(&confirmed).map(|()| true),
                answer => is_settled = answer == Answer::Impossible,
            }
        }
        match self.solve_any(&gaps) {
            Answer::Possible => self.report_gaps(gaps),
            Answer::Impossible if suspicion == Answer::Impossible => self.disagree()?,
            Answer::Impossible if is_settled => return Ok(false),
            _ => self.time_out(),
        }
        Ok(true)
    }

    fn disagree(&self) -> Result<()> {
        let name = self.tool().map_or("builtin", |tool| tool.name);
        bail!(
            "`{name}` reports a failure in `{}` that no run has, so it seems to be broken",
            self.job.proof.name
        )
    }

    fn doubt(&mut self, reason: &str, remedy: &str) {
        self.outcome.doubts.push(Doubt {
            reason: format!("{reason} in `{}`", self.job.proof.name),
            position: self.job.proof.position.clone(),
            remedy: remedy.into(),
        });
    }

    fn time_out(&mut self) {
        let reason = format!(
            "the verifier timed out after {} s, or gave up,",
            self.job.options.timeout
        );
        self.doubt(&reason, "make the harness smaller, or raise `--timeout`");
    }

    /// A harness that no run finishes, or that says nothing about labels, proves nothing.
    fn rule_out_vacuity(&mut self) {
        let answer = self.solve_any(&[self.program.completes]);
        let trace = &self.program.labels.trace;
        let is_empty =
            trace.labellings.is_empty() && trace.checks.iter().all(|check| check.channel.is_some());
        let panics = trace.panics.iter().map(|at| {
            let file = at.file.file_name().unwrap_or_default();
            format!("some runs end in a panic at {}:{}", file.display(), at.line)
        });
        self.outcome.notes.extend(panics);
        self.outcome.notes.dedup();
        match answer {
            Answer::Unknown => self.time_out(),
            Answer::Impossible if trace.panics.is_empty() => {
                self.doubt(
                    "the assumptions cannot be met",
                    "weaken an `ifc::assume`, so that some run reaches the end",
                );
            }
            Answer::Impossible => self.doubt(
                "every run panics or fails an assumption",
                "fix the panic or weaken an `ifc::assume`, so that some run reaches the end",
            ),
            Answer::Possible if is_empty => self.doubt(
                "no label or assertion is reached",
                "label data with `ifc::with_level`, and check it with `ifc::assert_flows_to`",
            ),
            Answer::Possible => {}
        }
    }

    /// Gives each gap that the solver's last run falls into, and others that are quick to reach.
    fn report_gaps(&mut self, gaps: Vec<Term>) {
        const MOST: usize = 5;
        let mut run = self.builtin.run();
        for (reached, gap) in gaps.into_iter().zip(&self.program.labels.trace.gaps) {
            let (graph, doubts) = (self.program.graph(), &mut self.outcome.doubts);
            let is_known =
                doubts.len() >= MOST || doubts.iter().any(|doubt| doubt.position == gap.position);
            if !is_known
                && (run.evaluate(graph, reached) == 1
                    || self.builtin.find(graph, &[reached]).is_some())
            {
                doubts.push(Doubt {
                    reason: gap.obstacle.to_string(),
                    position: gap.position.clone(),
                    remedy: gap.obstacle.remedy().into(),
                });
            }
        }
    }

    /// Tells the story of a run like the solver's last, but as short and plain as is quick to find.
    fn report_leak(&mut self, leaks: &[Term]) -> Result<()> {
        let trace = &mut self.program.labels.trace;
        let (graph, builtin) = (&mut trace.graph, &mut self.builtin);
        let mut run = builtin.run();
        let failing = loop {
            let first = leaks
                .iter()
                .position(|&leak| run.evaluate(graph, leak) == 1);
            let first = first.expect("the solver's run fails a check");
            let earlier = graph.any(leaks[..first].iter().copied());
            match builtin.find(graph, &[earlier]) {
                Some(shorter) => run.replace(shorter),
                None => break first,
            }
        };
        let mut wishes = vec![leaks[failing]];
        for symbol in trace.symbols[..trace.checks[failing].symbols]
            .iter()
            .take(256)
        {
            if matches!(symbol.meaning, Meaning::Input { .. }) && graph.width(symbol.term) > 2 {
                let four = graph.constant(4, graph.width(symbol.term));
                let small = graph.less(symbol.term, four);
                wishes.push(small);
                if run.evaluate(graph, small) == 1 {
                    continue;
                }
                match builtin.find(graph, &wishes) {
                    Some(plainer) => run.replace(plainer),
                    None => drop(wishes.pop()),
                }
            }
        }
        self.emit_values(&mut run)?;
        let mut reader = Reader {
            program: &mut self.program,
            run: &mut run,
        };
        let job = self.job;
        self.outcome
            .leaks
            .push(reader.tell(job.module, job.policy, failing, job.replay));
        Ok(())
    }

    fn emit(&mut self, precision: Precision) -> Result<()> {
        if self.job.emit.is_some() {
            let listing = Listing::new(self.job.module, &self.program, precision);
            for tool in [BOOGIE, SMACK] {
                self.write(tool.extension, &(tool.write)(&listing))?;
            }
        }
        Ok(())
    }

    /// Writes a run as the arguments of the compiled C.
    fn emit_values(&self, run: &mut Run) -> Result<()> {
        let graph = self.program.graph();
        let mut names: Vec<_> = self.program.names().into_iter().collect();
        names.sort();
        let used = graph.cone(self.program.leaks(Precision::Labels).iter().copied());
        names.retain(|&(term, _)| {
            matches!(graph.node(term), Node::Symbol(_)) && used.binary_search(&term).is_ok()
        });
        let line = |(term, name)| format!("{name}={}\n", run.evaluate(graph, term));
        let text: String = names.into_iter().map(line).collect();
        self.write("values", &text)
    }

    fn write(&self, extension: &str, text: &str) -> Result<()> {
        let Some(stem) = self.job.emit else {
            return Ok(());
        };
        let mut path = stem.as_os_str().to_owned();
        path.push(format!(".{extension}"));
        let folder = stem.parent().map_or(Ok(()), fs::create_dir_all);
        folder
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

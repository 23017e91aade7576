//! Times a feature beside its peers, for the benchmarks of this workspace.
//!
//! Cases take turns, round after round, and each keeps its fastest round. A busy machine then
//! slows them alike, and their ratios hold.
//!
//! ```
//! use std::hint::black_box;
//!
//! let times = timing::Comparison::new("sum of 100", 100)
//!     .case("iterator", || { black_box((0..black_box(100u64)).sum::<u64>()); })
//!     .case("formula", || { black_box(black_box(100u64) * 99 / 2); })
//!     .rounds(3)
//!     .run();
//! timing::report("formula / iterator", times.ns("formula") / times.ns("iterator"), "<= 1");
//! ```

use std::time::{Duration, Instant};

/// Short enough that most rounds fit between two context switches.
const ROUND: Duration = Duration::from_micros(500);

struct Case<'a> {
    name: String,
    run: Box<dyn FnMut(u64) -> Duration + 'a>,
}

/// Ways of doing one job, to be timed in the same run.
pub struct Comparison<'a> {
    title: String,
    units: u64,
    rounds: u32,
    cases: Vec<Case<'a>>,
}

impl<'a> Comparison<'a> {
    /// Starts a comparison in which one call of a case does `units` units of work.
    pub fn new(title: impl Into<String>, units: u64) -> Self {
        let title = title.into();
        Self {
            title,
            units,
            rounds: 200,
            cases: Vec::new(),
        }
    }

    /// Sets the number of rounds, 200 by default.
    pub fn rounds(self, rounds: u32) -> Self {
        Self { rounds, ..self }
    }

    /// Adds a case that is timed whole.
    pub fn case(self, name: impl Into<String>, mut job: impl FnMut() + 'a) -> Self {
        self.self_timed(name, move |calls| {
            let start = Instant::now();
            for _ in 0..calls {
                job();
            }
            start.elapsed()
        })
    }

    /// Adds a case that does its job the given number of times, and returns the time that counts.
    pub fn self_timed(
        mut self,
        name: impl Into<String>,
        run: impl FnMut(u64) -> Duration + 'a,
    ) -> Self {
        self.cases.push(Case {
            name: name.into(),
            run: Box::new(run),
        });
        self
    }

    /// Times every case and prints the table.
    pub fn run(mut self) -> Times {
        let calls: Vec<u64> = self.cases.iter_mut().map(calls_per_round).collect();
        let mut times: Vec<_> = self
            .cases
            .iter()
            .map(|case| (case.name.clone(), f64::MAX))
            .collect();
        for _ in 0..self.rounds {
            for ((case, &calls), (_, best)) in self.cases.iter_mut().zip(&calls).zip(&mut times) {
                let elapsed = (case.run)(calls).as_nanos() as f64;
                *best = best.min(elapsed / (calls * self.units) as f64);
            }
        }
        println!("\n{}", self.title);
        for (name, ns) in &times {
            println!("  {name:<56}{ns:>14.2} ns");
        }
        Times(times)
    }
}

fn calls_per_round(case: &mut Case<'_>) -> u64 {
    (case.run)(1); // The first call pays for cold caches and fresh memory.
    let mut calls = 1;
    while calls < 1 << 24 && (case.run)(calls) < ROUND {
        calls *= 2;
    }
    calls
}

/// The result of a [`Comparison`].
pub struct Times(Vec<(String, f64)>);

impl Times {
    /// Nanoseconds per unit of work in the fastest round of the named case.
    ///
    /// # Panics
    ///
    /// If there is no such case.
    pub fn ns(&self, case: &str) -> f64 {
        let found = self.0.iter().find(|(name, _)| name == case);
        found
            .unwrap_or_else(|| panic!("no case is named `{case}`"))
            .1
    }
}

/// The processor time of all the child processes that were waited for, theirs included. Unlike the
/// time on the clock, it hardly depends on what else the machine is doing.
///
/// # Panics
///
/// Unless this is Linux.
pub fn children_cpu_time() -> Duration {
    /// `USER_HZ` is 100.
    const TICK: Duration = Duration::from_millis(10);
    let stat = std::fs::read_to_string("/proc/self/stat").expect("Linux has this file");
    // The program's name may have spaces. After it, `cutime` and `cstime` are the 14th and 15th.
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    let times = after_name.split_whitespace().skip(13).take(2);
    times
        .map(|ticks| TICK * ticks.parse::<u32>().expect("a time is a number"))
        .sum()
}

/// Prints a measured ratio beside its target.
pub fn report(what: &str, ratio: f64, target: &str) {
    println!("  {what:<56}{ratio:>14.3}    (target {target})");
}

/// Whether the command line (`cargo bench -- WORD...`) selects the named group. No word selects all.
pub fn selected(group: &str) -> bool {
    let words: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    words.is_empty() || words.iter().any(|word| group.contains(word))
}

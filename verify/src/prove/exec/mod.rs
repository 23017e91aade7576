//! Executes a harness symbolically, std included, merging paths wherever they meet.
//!
//! Two kinds of run are followed. In a *real* one, each labelled symbol equals the value that it
//! stands for. In a *counterfactual* one it may not, which is how a branch on a labelled constant
//! still shows what depends on it. Every real run is followed to its end or recorded as a gap;
//! counterfactual ones are dropped where they get costly.

mod access;
mod calls;
mod flow;
mod instructions;
mod intrinsics;
mod marks;
mod memory;
mod panics;
mod plan;
mod state;
mod walk;

use std::rc::Rc;
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};

use self::calls::Callee;
use self::memory::{Memory, Statics};
use self::panics::Panics;
use self::state::State;
use super::circuit::{Effort, Oracle};
use super::term::{Graph, Term};
use super::trace::{Check, Gap, Labelling, Meaning, Obstacle, Symbol, Trace};
use crate::ir::{BlockId, FuncId, LocId, Module, Position};
use crate::policy::{Label, Policy};

/// The most instructions that one harness may execute.
const MAX_STEPS: usize = 500_000_000;
/// The most work that it may take, in terms and gates, which keeps memory under a few gigabytes.
const MAX_WORK: usize = 12_000_000;

/// The runs of the current path go no further.
#[derive(Clone, Copy)]
struct Ended;

type Step<T = ()> = Result<T, Ended>;

/// How far to follow loops and recursion whose end depends on the inputs.
struct Bounds {
    chosen: Option<u32>,
    /// Once a bound is exceeded there can be no proof, and only shallow leaks are looked for.
    exceeded: bool,
}

impl Bounds {
    /// The bound of a loop that has taken so much work.
    fn rounds(&self, work: usize) -> u32 {
        match self.chosen {
            Some(chosen) => chosen,
            None if self.exceeded || work > 100_000 => 16,
            None => 300,
        }
    }

    fn calls(&self) -> u32 {
        self.chosen.unwrap_or(if self.exceeded { 8 } else { 64 })
    }
}

/// A call in progress, as its callees see it.
#[derive(Clone)]
struct Frame {
    function: FuncId,
    loc: Option<LocId>,
    /// What the built-in channels accept here beyond their bounds.
    permit: Label,
    /// While it calls another function: its values, and the edge to take if that unwinds.
    registers: Vec<Term>,
    pad: Option<(BlockId, BlockId)>,
}

struct Executor<'m> {
    module: &'m Module,
    policy: &'m Policy,
    graph: Graph,
    oracle: Oracle,
    bounds: Bounds,
    deadline: Instant,
    steps: usize,
    exhausted: Option<&'static str>,

    frames: Vec<Frame>,
    callees: FxHashMap<FuncId, Callee<'m>>,
    panics: Panics,
    /// The destructors of thread-locals: the runs that have each, its function and its argument.
    destructors: Vec<[Term; 3]>,

    /// The globals and functions whose address has been taken. Other numbers are not addresses.
    addressed: FxHashSet<u64>,
    initial: Statics,
    /// For each heap object, the runs that have allocated it.
    born: Vec<Term>,
    /// The heap objects of each chain of callers.
    allocations: FxHashMap<u64, Vec<usize>>,

    /// The runs that have not ended.
    alive: Term,
    /// The runs that have been abandoned.
    lost: Term,
    /// The real runs.
    ties: Term,
    completes: Term,
    symbols: Vec<Symbol>,
    labellings: Vec<Labelling>,
    checks: Vec<Check>,
    gaps: Vec<Gap>,
}

/// Follows all runs of a function that takes no arguments.
pub fn execute(
    module: &Module,
    policy: &Policy,
    harness: FuncId,
    unwind: Option<u32>,
    deadline: Instant,
) -> Trace {
    let mut executor = Executor {
        module,
        policy,
        graph: Graph::default(),
        oracle: Oracle::new(deadline),
        bounds: Bounds {
            chosen: unwind,
            exceeded: false,
        },
        deadline,
        steps: 0,
        exhausted: None,
        frames: Vec::new(),
        callees: FxHashMap::default(),
        panics: Panics::default(),
        destructors: Vec::new(),
        addressed: FxHashSet::default(),
        initial: Statics::default(),
        born: Vec::new(),
        allocations: FxHashMap::default(),
        alive: Term::TRUE,
        lost: Term::FALSE,
        ties: Term::TRUE,
        completes: Term::FALSE,
        symbols: Vec::new(),
        labellings: Vec::new(),
        checks: Vec::new(),
        gaps: Vec::new(),
    };
    executor.run_thread(harness);
    Trace {
        graph: executor.graph,
        symbols: executor.symbols,
        labellings: executor.labellings,
        checks: executor.checks,
        gaps: executor.gaps,
        panics: executor.panics.places,
        completes: executor.completes,
    }
}

impl<'m> Executor<'m> {
    /// Runs the harness, and then the destructors of its thread-locals.
    fn run_thread(&mut self, harness: FuncId) -> Option<Ended> {
        let start = State::new(Term::TRUE, Memory::default());
        let mut memory = self.call(start, harness, &[]).returned?.memory;
        while let Some([registered, function, argument]) = self.destructors.pop() {
            let [with, without] = self.fork(State::new(Term::TRUE, memory), registered);
            let with = with.and_then(|state| {
                let exits =
                    self.call_pointer(State::new(state.path, state.memory), function, &[argument]);
                Some(State {
                    memory: exits.returned?.memory,
                    ..state
                })
            });
            memory = self
                .merge(Term::TRUE, with.into_iter().chain(without).collect(), &[])?
                .memory;
        }
        Some(self.complete(Term::TRUE))
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("code runs in a frame")
    }

    fn plan(&mut self, function: FuncId) -> Option<Rc<plan::Plan<'m>>> {
        self.callee(function).plan.clone()
    }

    fn position(&self) -> Option<Position> {
        self.module
            .position(self.frames.iter().rev().filter_map(|frame| frame.loc))
    }

    fn work(&self) -> usize {
        self.graph.size() + self.oracle.work()
    }

    /// Accounts for a block of instructions.
    fn spend(&mut self, path: Term, instructions: usize) -> Step {
        let before = self.steps;
        self.steps += instructions + 1;
        if before >> 8 != self.steps >> 8 {
            if Instant::now() > self.deadline {
                self.exhausted = Some("the time limit");
            } else if self.steps > MAX_STEPS || self.work() > MAX_WORK {
                self.exhausted = Some("the limit on its size");
            }
        }
        match self.exhausted {
            Some(limit) => Err(self.abandon(path, Obstacle::Exhausted(limit))),
            None => Ok(()),
        }
    }

    /// Whether a run of a path, real or not, may meet a condition.
    fn possible(&mut self, path: Term, condition: Term) -> bool {
        self.oracle
            .allows(&self.graph, &[self.alive, path, condition], Effort::Full)
    }

    /// Like [`possible`](Self::possible), where a wrong yes costs little.
    fn plausible(&mut self, path: Term, condition: Term) -> bool {
        self.oracle
            .allows(&self.graph, &[self.alive, path, condition], Effort::Slight)
    }

    /// Whether a real run of a path may meet a condition.
    fn real(&mut self, path: Term, condition: Term) -> bool {
        self.oracle.allows(
            &self.graph,
            &[self.alive, path, condition, self.ties],
            Effort::Full,
        )
    }

    fn symbol(&mut self, width: u32, meaning: Meaning) -> Term {
        let term = self.graph.symbol(width);
        let value = match meaning {
            Meaning::Raised { value, .. } | Meaning::Lowered { value, .. } => Some(value),
            Meaning::Input { .. } | Meaning::Environment => None,
        };
        self.oracle.declare(&self.graph, value);
        self.symbols.push(Symbol { term, meaning });
        if let Some(value) = value {
            let tied = self.graph.equal(term, value);
            self.ties = self.graph.and(self.ties, tied);
        }
        term
    }

    /// Ends some runs.
    fn end(&mut self, runs: Term) -> Ended {
        self.alive = self.graph.and(self.alive, !runs);
        Ended
    }

    /// Ends runs that have done all that the harness asks.
    fn complete(&mut self, path: Term) -> Ended {
        let reached = self.graph.and(self.alive, path);
        self.completes = self.graph.or(self.completes, reached);
        self.end(path)
    }

    /// Records that the runs of a path are not understood from here on.
    fn record_gap(&mut self, path: Term, obstacle: Obstacle) {
        let reached = self.graph.and(self.alive, path);
        self.lost = self.graph.or(self.lost, reached);
        if self.exhausted.is_some() || self.real(path, Term::TRUE) {
            self.bounds.exceeded |= matches!(obstacle, Obstacle::Loop(_) | Obstacle::Recursion(_));
            self.gaps.push(Gap {
                reached,
                obstacle,
                position: self.position(),
            });
        }
    }

    fn abandon(&mut self, path: Term, obstacle: Obstacle) -> Ended {
        self.record_gap(path, obstacle);
        self.end(path)
    }

    fn abandon_where(&mut self, path: Term, condition: Term, obstacle: Obstacle) {
        if self.possible(path, condition) {
            let runs = self.graph.and(path, condition);
            self.abandon(runs, obstacle);
        }
    }
}

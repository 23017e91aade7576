//! An incremental SAT solver over a circuit.

use std::cell::Cell;
use std::time::Instant;

use batsat::{Callbacks, ClauseKind, Lit, SolverInterface, SolverOpts, lbool};

use super::{Bit, Circuit, Gate};

/// Whether some input makes a condition hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Possible,
    Impossible,
    /// The solver ran out of time or effort.
    Unknown,
}

struct Limits {
    conflicts: u64,
    deadline: Instant,
    /// How often the solver has asked whether to stop, which it does before each decision.
    polls: Cell<u64>,
    most_polls: u64,
}

impl Callbacks for Limits {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.conflicts = self.conflicts.saturating_sub(1);
        }
    }

    fn stop(&self) -> bool {
        // This runs at each decision, where reading the clock would dominate.
        if self.polls.get() % 1024 == 8 && Instant::now() >= self.deadline {
            return true;
        }
        self.polls.set(self.polls.get() + 1);
        self.conflicts == 0 || self.polls.get() > self.most_polls
    }
}

/// Learns of each gate when a question first depends on it.
pub struct Solver {
    sat: batsat::Solver<Limits>,
    literals: Vec<Option<Lit>>,
    clause: Vec<Lit>,
}

impl Solver {
    pub fn new(deadline: Instant) -> Self {
        let limits = Limits {
            conflicts: 0,
            deadline,
            polls: Cell::new(0),
            most_polls: 0,
        };
        Self {
            sat: batsat::Solver::new(SolverOpts::default(), limits),
            literals: Vec::new(),
            clause: Vec::new(),
        }
    }

    /// Whether all of `bits` can hold together, giving up after so many conflicts. With none
    /// allowed, it only propagates, which is quick but never finds that they can.
    pub fn solve(&mut self, circuit: &Circuit, bits: &[Bit], conflicts: u64) -> Answer {
        let assumed: Vec<_> = bits.iter().map(|&bit| self.literal(circuit, bit)).collect();
        let limits = self.sat.cb_mut();
        limits.polls.set(0);
        (limits.conflicts, limits.most_polls) = match conflicts {
            0 => (u64::MAX, assumed.len() as u64 + 2),
            _ => (conflicts, u64::MAX),
        };
        match self.sat.solve_limited(&assumed) {
            answer if answer == lbool::TRUE => Answer::Possible,
            answer if answer == lbool::FALSE => Answer::Impossible,
            _ => Answer::Unknown,
        }
    }

    /// How many bits it has propagated so far, which is what its time goes by.
    pub fn effort(&self) -> u64 {
        self.sat.num_propagations()
    }

    /// Takes note that some bits are never all set.
    pub fn exclude(&mut self, circuit: &Circuit, bits: &[Bit]) {
        let clause: Vec<_> = bits
            .iter()
            .map(|&bit| !self.literal(circuit, bit))
            .collect();
        self.add(&clause);
    }

    /// A bit's value after [`Answer::Possible`], if any question has depended on it.
    pub fn value(&self, bit: Bit) -> Option<bool> {
        let literal = (*self.literals.get(bit.index())?)?;
        Some((self.sat.value_lit(literal) == lbool::TRUE) != bit.is_negated())
    }

    fn literal(&mut self, circuit: &Circuit, bit: Bit) -> Lit {
        self.literals.resize(circuit.size(), None);
        let literal = self.literals[bit.index()].unwrap_or_else(|| {
            let literal = self.encode(circuit, circuit.gate(bit.index()));
            self.literals[bit.index()] = Some(literal);
            for pair in circuit.exclusions.get(&bit.index()).into_iter().flatten() {
                if self.literals[pair[1].index()].is_some() {
                    self.exclude(circuit, pair);
                }
            }
            literal
        });
        if bit.is_negated() { !literal } else { literal }
    }

    fn encode(&mut self, circuit: &Circuit, gate: Gate) -> Lit {
        let mut operands = [Lit::UNDEF; 3];
        for (operand, bit) in operands.iter_mut().zip(gate.operands()) {
            *operand = self.literal(circuit, bit);
        }
        let out = Lit::new(self.sat.new_var_default(), true);
        let [a, b, c] = operands;
        let clauses: &[&[Lit]] = match gate {
            Gate::False => &[&[!out]],
            Gate::Input { .. } => &[],
            Gate::And(..) => &[&[!out, a], &[!out, b], &[out, !a, !b]],
            Gate::Xor(..) => &[&[!out, a, b], &[!out, !a, !b], &[out, !a, b], &[out, a, !b]],
            Gate::Choose(..) => &[
                &[!out, !a, b],
                &[!out, a, c],
                &[out, !a, !b],
                &[out, a, !c],
                &[!out, b, c],
                &[out, !b, !c],
            ],
        };
        clauses.iter().for_each(|clause| self.add(clause));
        out
    }

    fn add(&mut self, clause: &[Lit]) {
        self.clause.clear();
        self.clause.extend_from_slice(clause);
        self.sat.add_clause_reuse(&mut self.clause);
    }
}

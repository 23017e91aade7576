//! Tells whether conditions can hold: by simulating sample runs, and only when none of them shows
//! the way, by asking the solver.

use std::array::from_fn;
use std::rc::Rc;
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::sat::{Answer, Solver};
use super::{Bit, Circuit, Gate, number};
use crate::prove::term::{Graph, Term};

/// One bit of each sample run.
type Lanes = [u64; WORDS];
const WORDS: usize = 8;

/// How hard to try to rule something out. Failing to is always sound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// For a case of a value, which costs little to keep.
    Slight,
    /// For a path.
    Full,
}

/// The most conflicts that a question gets.
const PATIENCE: u64 = 2_000;

/// The samples of one symbol.
struct Samples {
    bits: Rc<[Bit]>,
    own: Vec<Lanes>,
    /// The bits that a labelled symbol stands for. It has their values in all but the `free` lanes.
    follows: Option<Rc<[Bit]>>,
    free: Lanes,
}

pub struct Oracle {
    circuit: Circuit,
    solver: Solver,
    symbols: Vec<Samples>,
    /// The output of each gate that has been simulated since its inputs last changed.
    outputs: Vec<Lanes>,
    refuted: FxHashSet<SmallVec<[Bit; 4]>>,
    /// The gates that [`sweep`](Self::sweep) has dealt with.
    swept: FxHashSet<usize>,
    /// The conflicts that the next question gets. Where some are too hard, others will be.
    patience: u64,
    models: usize,
    random: fastrand::Rng,
}

impl Oracle {
    pub fn new(deadline: Instant) -> Self {
        Self {
            circuit: Circuit::default(),
            solver: Solver::new(deadline),
            symbols: Vec::new(),
            outputs: Vec::new(),
            refuted: FxHashSet::default(),
            swept: FxHashSet::default(),
            patience: PATIENCE,
            models: 0,
            random: fastrand::Rng::with_seed(0),
        }
    }

    /// What it has cost so far, in gates and their worth of solving.
    pub fn work(&self) -> usize {
        self.circuit.size() + (self.solver.effort() / 100) as usize
    }

    /// Introduces the graph's next symbol, with the value that it has in real runs, if any.
    pub fn declare(&mut self, graph: &Graph, value: Option<Term>) {
        let symbol = graph.symbols()[self.symbols.len()];
        let follows = value.map(|value| self.circuit.bits(graph, value));
        let bits = self.circuit.bits(graph, symbol);
        self.symbols.push(Samples {
            own: vec![[0; WORDS]; bits.len()],
            bits,
            follows,
            free: [0x8888_8888_8888_8888; WORDS],
        });
        self.redraw(self.symbols.len() - 1, [!0; WORDS]);
    }

    /// Whether the conditions may hold together.
    pub fn allows(&mut self, graph: &Graph, conditions: &[Term], effort: Effort) -> bool {
        let bits = self.lower(graph, conditions);
        self.witnesses(&bits) != [0; WORDS] || self.solve(bits, effort) != Answer::Impossible
    }

    /// A value that `term` has where the conditions hold.
    pub fn example(&mut self, graph: &Graph, conditions: &[Term], term: Term) -> Option<u128> {
        let (bits, wanted) = (
            self.lower(graph, conditions),
            self.circuit.bits(graph, term),
        );
        if self.witnesses(&bits) == [0; WORDS] {
            self.patience = PATIENCE;
            self.solve(bits.clone(), Effort::Full);
        }
        let lane = self.first_witness(&bits)?;
        Some(self.read(&wanted, lane))
    }

    /// The value of each symbol in a sample run that meets a condition.
    pub fn sample(&mut self, graph: &Graph, condition: Term) -> Option<Vec<u128>> {
        let bits = self.lower(graph, &[condition]);
        let lane = self.first_witness(&bits)?;
        let read = |samples: &Samples| self.read(&samples.bits, lane);
        Some(self.symbols.iter().map(read).collect())
    }

    fn first_witness(&mut self, bits: &[Bit]) -> Option<usize> {
        let lanes = self.witnesses(bits);
        let word = lanes.iter().position(|&lanes| lanes != 0)?;
        Some(word * 64 + lanes[word].trailing_zeros() as usize)
    }

    fn read(&self, bits: &[Bit], lane: usize) -> u128 {
        number(bits, |bit| {
            self.output(bit)[lane / 64] >> (lane % 64) & 1 == 1
        })
    }

    /// Tries other recent inputs for the samples that an assumption has just ruled out.
    pub fn revive(&mut self, graph: &Graph, alive: Term) {
        let alive = self.lower(graph, &[alive]);
        for recent in [1, 1, 1, 2, 2, 2, 4, 4] {
            let dead = self.witnesses(&alive).map(|lanes| !lanes);
            if dead.iter().map(|lanes| lanes.count_ones()).sum::<u32>() <= WORDS as u32 {
                return;
            }
            for symbol in self.symbols.len().saturating_sub(recent)..self.symbols.len() {
                self.redraw(symbol, dead);
            }
        }
    }

    /// Asks the solver alone, which gives up after so many conflicts.
    pub fn decide(&mut self, graph: &Graph, conditions: &[Term], conflicts: u64) -> Answer {
        let bits = self.lower(graph, conditions);
        self.solver.solve(&self.circuit, &bits, conflicts)
    }

    /// The value of each symbol after [`decide`](Self::decide) has answered [`Answer::Possible`].
    pub fn model(&self) -> Vec<u128> {
        let is_set = |bit| self.solver.value(bit) == Some(true);
        self.symbols
            .iter()
            .map(|samples| number(&samples.bits, is_set))
            .collect()
    }

    /// Proves some conditions equal to earlier ones, where the samples suggest it.
    ///
    /// `conditions` has operands first, and those from `first` on are to be matched. Each proof
    /// is then a small step from those before it, where the solver alone would not find the order.
    pub fn sweep(&mut self, graph: &Graph, conditions: &[Term], first: usize) {
        const CONFLICTS: u64 = 200;
        let bits = self.lower(graph, conditions);
        let mut classes = FxHashMap::default();
        let mut classified = 0;
        for index in first..bits.len() {
            if !self.swept.insert(bits[index].index()) {
                continue;
            }
            for _ in 0..3 {
                self.witnesses(&[]);
                let mut class = |bit: Bit| {
                    let bit = bit.negated_if(self.output(bit)[0] & 1 == 1);
                    (bit, *classes.entry(self.output(bit)).or_insert(bit))
                };
                bits[classified..index]
                    .iter()
                    .for_each(|&bit| _ = class(bit));
                classified = index;
                let (bit, like) = class(bits[index]);
                if bit == like || self.output(bit) == [0; WORDS] {
                    break;
                }
                let mut answers = [[bit, !like], [!bit, like]].into_iter().map(|differ| {
                    let answer = self.solver.solve(&self.circuit, &differ, CONFLICTS);
                    if answer == Answer::Impossible {
                        self.solver.exclude(&self.circuit, &differ);
                    }
                    answer
                });
                if answers.find(|&answer| answer != Answer::Impossible) != Some(Answer::Possible) {
                    break;
                }
                self.adopt_model(Bit::TRUE);
                classes.clear();
                classified = 0;
            }
        }
    }

    fn lower(&mut self, graph: &Graph, conditions: &[Term]) -> SmallVec<[Bit; 4]> {
        while self.symbols.len() < graph.symbols().len() {
            self.declare(graph, None);
        }
        let bit = |&condition: &Term| self.circuit.bit(graph, condition);
        conditions.iter().map(bit).collect()
    }

    fn solve(&mut self, bits: SmallVec<[Bit; 4]>, effort: Effort) -> Answer {
        if bits.contains(&Bit::FALSE) || self.refuted.contains(&bits) {
            return Answer::Impossible;
        }
        let conflicts = if effort == Effort::Full {
            self.patience
        } else {
            0
        };
        let answer = self.solver.solve(&self.circuit, &bits, conflicts);
        match answer {
            Answer::Possible => self.adopt_model(bits[0]),
            Answer::Impossible => drop(self.refuted.insert(bits)),
            Answer::Unknown if effort == Effort::Full => {
                self.patience = (self.patience / 2).max(50)
            }
            Answer::Unknown => {}
        }
        answer
    }

    /// Puts the solver's run, and variations of it, in place of the samples that fail `alive` and
    /// of a few of the oldest.
    fn adopt_model(&mut self, alive: Bit) {
        let mut lanes = self.output(!alive);
        lanes[self.models % WORDS] |= 0xF << (self.models / WORDS % 16 * 4);
        self.models += 1;
        for symbol in 0..self.symbols.len() {
            let samples = &mut self.symbols[symbol];
            for (own, &bit) in samples.own.iter_mut().zip(&*samples.bits) {
                if let Some(set) = self.solver.value(bit) {
                    *own = from_fn(|w| own[w] & !lanes[w] | if set { lanes[w] } else { 0 });
                }
            }
            // The lane that is free of ties is left exact.
            let mut rarely = || (0..3).fold(0x3333_3333_3333_3333, |m, _| m & self.random.u64(..));
            let varied = lanes.map(|lanes| lanes & rarely());
            self.redraw(symbol, varied);
        }
    }

    /// Picks new values in some lanes. Most are small, so that keys and levels often meet.
    fn redraw(&mut self, symbol: usize, lanes: Lanes) {
        let samples = &mut self.symbols[symbol];
        let mut wide = lanes;
        for (place, own) in samples.own.iter_mut().enumerate() {
            for word in 0..WORDS {
                wide[word] &= match place {
                    1 | 3 => self.random.u64(..) | self.random.u64(..),
                    2 => self.random.u64(..),
                    _ => !0,
                };
                own[word] = own[word] & !lanes[word] | self.random.u64(..) & wide[word];
            }
        }
        self.outputs.truncate(samples.bits[0].index());
    }

    fn witnesses(&mut self, bits: &[Bit]) -> Lanes {
        for index in self.outputs.len()..self.circuit.size() {
            self.outputs.push(self.simulate(self.circuit.gate(index)));
        }
        let both = |a: Lanes, b: Lanes| from_fn(|w| a[w] & b[w]);
        bits.iter()
            .map(|&bit| self.output(bit))
            .fold([!0; WORDS], both)
    }

    fn simulate(&self, gate: Gate) -> Lanes {
        let choose = |c: Lanes, a: Lanes, b: Lanes| from_fn(|w| c[w] & a[w] | !c[w] & b[w]);
        match gate {
            Gate::False => [0; WORDS],
            Gate::Input { symbol, bit } => {
                let (samples, bit) = (&self.symbols[symbol], bit as usize);
                samples.follows.as_ref().map_or(samples.own[bit], |value| {
                    choose(samples.free, samples.own[bit], self.output(value[bit]))
                })
            }
            Gate::And(a, b) => choose(self.output(a), self.output(b), [0; WORDS]),
            Gate::Xor(a, b) => choose(self.output(a), self.output(!b), self.output(b)),
            Gate::Choose(c, a, b) => choose(self.output(c), self.output(a), self.output(b)),
        }
    }

    fn output(&self, bit: Bit) -> Lanes {
        let flip = if bit.is_negated() { !0 } else { 0 };
        let lanes = &self.outputs[bit.index()];
        from_fn(|word| lanes[word] ^ flip)
    }
}

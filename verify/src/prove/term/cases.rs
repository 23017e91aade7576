//! Values with few possible constants.

use std::rc::Rc;

use super::{Case, Graph, Node, Term, ones};

/// Past this many pairs of cases, an operation is left to the solver.
const MAX_PAIRS: usize = 4096;
/// So is one that multiplies the number of cases past this.
const MAX_RESULTS: usize = 128;

/// How many rivals are remembered for a condition.
const MAX_RIVALS: usize = 48;

impl Graph {
    /// The term with these cases, whose conditions must exclude each other.
    pub fn cases(&mut self, mut cases: Vec<Case>, width: u32) -> Term {
        cases.retain(|case| case.1 != Term::FALSE);
        if let Some(&(value, _)) = cases.iter().find(|case| case.1 == Term::TRUE) {
            return self.constant(value, width);
        }
        cases.iter_mut().for_each(|case| case.0 &= ones(width));
        cases.sort_unstable();
        let groups: Vec<_> = cases.chunk_by(|a, b| a.0 == b.0).collect();
        let mut join = |group: &[Case]| self.any(group.iter().map(|case| case.1));
        match groups[..] {
            [] => self.constant(0, width),
            [only] => self.constant(only[0].0, width),
            [no, yes] if width == 1 && no.len() < yes.len() => !join(no),
            [_, yes] if width == 1 => join(yes),
            _ => {
                let joined = groups.iter().map(|group| (group[0].0, join(group)));
                let joined: Rc<[Case]> = joined.collect();
                self.note_rivals(&joined);
                self.intern(Node::Cases(joined), width)
            }
        }
    }

    fn note_rivals(&mut self, cases: &[Case]) {
        if cases.len() > MAX_RIVALS {
            return;
        }
        for &(_, when) in cases {
            let known = self.rivals.entry(when).or_default();
            for &(_, other) in cases {
                if other.plain() != when.plain()
                    && known.len() < MAX_RIVALS
                    && !known.contains(&other)
                {
                    known.push(other);
                }
            }
        }
    }

    /// Some conditions that never hold together with this one. A solver would take long to find
    /// that out, for it amounts to counting.
    pub fn rivals(&self, condition: Term) -> &[Term] {
        self.rivals.get(&condition).map_or(&[], Vec::as_slice)
    }

    /// The constants that a term can be, if they are few.
    pub fn cases_of(&mut self, term: Term) -> Option<Rc<[Case]>> {
        if let Some(value) = self.as_constant(term) {
            return Some(Rc::new([(value, Term::TRUE)]));
        }
        match self.node(term).clone() {
            _ if self.width(term) == 1 => Some(Rc::new([(0, !term), (1, term)])),
            Node::Cases(cases) => Some(cases),
            Node::Concat(parts) if self.width(term) <= 128 => {
                // Loose bits of an unknown would double the cases each.
                let is_loose = |&part: &Term| self.width(part) == 1 && part.plain() != Term::FALSE;
                if parts.iter().filter(|part| is_loose(part)).count() > 2 {
                    return None;
                }
                let (mut whole, mut low) = (parts[0], self.width(parts[0]));
                for &part in &parts[1..] {
                    let width = low + self.width(part);
                    whole = self.map_pair(whole, part, width, |a, b| a | b << low)?;
                    low = width;
                }
                self.cases_of(whole)
            }
            _ => None,
        }
    }

    /// Applies a function to each case of a term that has cases.
    pub fn map(&mut self, term: Term, width: u32, apply: impl Fn(u128) -> u128) -> Option<Term> {
        if let Some(value) = self.as_constant(term) {
            return Some(self.constant(apply(value), width));
        }
        let cases = self.cases_of(term)?;
        let mapped = cases.iter().map(|&(value, when)| (apply(value), when));
        Some(self.cases(mapped.collect(), width))
    }

    /// Applies a function to each pair of cases that may hold together.
    pub fn map_pair(
        &mut self,
        a: Term,
        b: Term,
        width: u32,
        apply: impl Fn(u128, u128) -> u128,
    ) -> Option<Term> {
        let (a, b) = (self.cases_of(a)?, self.cases_of(b)?);
        if a.len() * b.len() > MAX_PAIRS {
            return None;
        }
        let find = |cases: &[Case], when| cases.iter().find(|case| case.1 == when).copied();
        let only_b: Vec<_> = b.iter().filter(|case| find(&a, case.1).is_none()).collect();
        let mut pairs = Vec::new();
        for &(x, when) in a.iter() {
            // A condition that both have excludes all the others of both.
            match find(&b, when) {
                Some((y, _)) => pairs.push((apply(x, y), when, when)),
                None => pairs.extend(only_b.iter().map(|&&(y, and)| (apply(x, y), when, and))),
            }
        }
        pairs.sort_unstable();
        let results = pairs.chunk_by(|a, b| a.0 == b.0).count();
        if results > MAX_RESULTS.max(a.len()).max(b.len()) {
            return None;
        }
        let cases = pairs
            .into_iter()
            .map(|(value, x, y)| (value, self.and(x, y)));
        let cases = cases.collect();
        Some(self.cases(cases, width))
    }

    pub(super) fn choose_cases(&mut self, condition: Term, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        let (a, b) = (self.cases_of(a)?, self.cases_of(b)?);
        let mut values: Vec<_> = a.iter().chain(b.iter()).map(|case| case.0).collect();
        values.sort_unstable();
        values.dedup();
        let when = |cases: &[Case], value| {
            let found = cases.binary_search_by_key(&value, |case| case.0);
            found.map_or(Term::FALSE, |index| cases[index].1)
        };
        let merged = values.into_iter().map(|value| {
            (
                value,
                self.choose(condition, when(&a, value), when(&b, value)),
            )
        });
        let merged = merged.collect();
        Some(self.cases(merged, width))
    }

    /// The value whose condition holds, or the last one if no other's does.
    pub fn select(&mut self, options: &[(Term, Term)]) -> Term {
        let (&(_, last), rest) = options.split_last().expect("there is an option");
        let choose = |otherwise, &(when, value): &(Term, Term)| self.choose(when, value, otherwise);
        rest.iter().rev().fold(last, choose)
    }
}

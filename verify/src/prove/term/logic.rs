//! Conditions, comparisons and choices.

use super::{Graph, Node, Term, ones};

impl Graph {
    pub fn and(&mut self, a: Term, b: Term) -> Term {
        let (a, b) = (a.min(b), a.max(b));
        if a == Term::FALSE || a == !b {
            return Term::FALSE;
        }
        if a == Term::TRUE || a == b {
            return b;
        }
        // Only the later term can have the earlier one as an operand.
        if let Node::And(x, y) = *self.node(b) {
            for (x, y) in [(x, y), (y, x)] {
                match (b.is_negated(), a == x, a == !x) {
                    (false, true, _) => return b,
                    (false, _, true) => return Term::FALSE,
                    (true, true, _) => return self.and(a, !y),
                    (true, _, true) => return a,
                    _ => {}
                }
                if let Node::And(p, q) = *self.node(a) {
                    let opposed = p == !y || q == !y;
                    if opposed && !a.is_negated() {
                        return if b.is_negated() { a } else { Term::FALSE };
                    }
                    if opposed && b.is_negated() && (p == x || q == x) {
                        return !x;
                    }
                }
            }
        }
        self.intern(Node::And(a, b), 1)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        !self.and(!a, !b)
    }

    pub fn all(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        terms.into_iter().fold(Term::TRUE, |a, b| self.and(a, b))
    }

    pub fn any(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        !self.all(terms.into_iter().map(|term| !term))
    }

    /// `if condition { a } else { b }`.
    pub fn choose(&mut self, condition: Term, a: Term, b: Term) -> Term {
        if condition.is_negated() {
            return self.choose(!condition, b, a);
        }
        if condition == Term::FALSE || a == b || self.is_undefined(a) {
            return b;
        }
        if self.is_undefined(b) {
            return a;
        }
        let width = self.width(a);
        if width == 1 {
            return self.choose_condition(condition, a, b);
        }
        self.remembered(Node::Choose(condition, a, b), width, |graph| {
            graph.choose_word(condition, a, b)
        })
    }

    fn choose_condition(&mut self, c: Term, a: Term, b: Term) -> Term {
        if a == Term::TRUE || a == c {
            self.or(c, b)
        } else if a == Term::FALSE || a == !c {
            self.and(!c, b)
        } else if b == Term::TRUE || b == !c {
            self.or(!c, a)
        } else if b == Term::FALSE || b == c {
            self.and(c, a)
        } else {
            let flip = a.is_negated();
            let node = Node::Choose(c, a.plain(), b.negated_if(flip));
            self.intern(node, 1).negated_if(flip)
        }
    }

    fn choose_word(&mut self, c: Term, a: Term, b: Term) -> Term {
        if let Some(pairs) = self.paired_parts(a, b) {
            let parts: Vec<_> = pairs.iter().map(|&(a, b)| self.choose(c, a, b)).collect();
            return self.concat(parts);
        }
        if let Some(merged) = self.choose_cases(c, a, b) {
            return merged;
        }
        for (c, a, b) in [(c, a, b), (!c, b, a)] {
            if let Node::Choose(inner, x, y) = *self.node(a) {
                if inner == c.plain() {
                    return self.choose(c, if inner == c { x } else { y }, b);
                }
                if x == b || y == b {
                    let both = self.and(c, inner.negated_if(x == b));
                    return self.choose(both, if x == b { y } else { x }, b);
                }
            }
        }
        self.intern(Node::Choose(c, a, b), self.width(a))
    }

    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        if let (Some(a), Some(b)) = (self.as_constant(a), self.as_constant(b)) {
            return Term::FALSE.negated_if(a == b);
        }
        let (a, b) = (a.min(b), a.max(b));
        if a == b {
            return Term::TRUE;
        }
        if self.width(a) == 1 {
            return self.choose(a, b, !b);
        }
        self.remembered(Node::Equal(a, b), 1, |graph| {
            if let Some(folded) = graph.map_pair(a, b, 1, |a, b| (a == b).into()) {
                return folded;
            }
            if let Some(pairs) = graph.paired_parts(a, b) {
                let each: Vec<_> = pairs.iter().map(|&(a, b)| graph.equal(a, b)).collect();
                return graph.all(each);
            }
            let inner = graph.compare_choices(a, b, Self::equal);
            inner.unwrap_or_else(|| graph.intern(Node::Equal(a, b), 1))
        })
    }

    /// A condition under which two terms are equal. Of words, it sees only that one is chosen from
    /// the other, which needs no comparison of bits.
    pub fn same(&mut self, a: Term, b: Term) -> Term {
        let (earlier, later) = (a.min(b), a.max(b));
        if a == b || self.width(a) == 1 || self.cases_of(a).is_some() && self.cases_of(b).is_some()
        {
            return self.equal(a, b);
        }
        let Node::Choose(c, x, y) = *self.node(later) else {
            return Term::FALSE;
        };
        self.remembered(Node::Equal(earlier, later), 0, |graph| {
            let [x, y] = [x, y].map(|side| {
                if side < earlier {
                    Term::FALSE
                } else {
                    graph.same(earlier, side)
                }
            });
            graph.choose(c, x, y)
        })
    }

    pub fn equals(&mut self, term: Term, value: u128) -> Term {
        let value = self.constant(value, self.width(term));
        self.equal(term, value)
    }

    /// Unsigned `a < b`.
    pub fn less(&mut self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => return Term::FALSE.negated_if(a < b),
            (_, Some(0)) => return Term::FALSE,
            (Some(a), _) if a == ones(width) => return Term::FALSE,
            _ if a == b => return Term::FALSE,
            _ if width == 1 => return self.and(!a, b),
            (Some(0), _) => return !self.equals(b, 0),
            _ => {}
        }
        self.remembered(Node::Less(a, b), 1, |graph| {
            if let Some(folded) = graph.map_pair(a, b, 1, |a, b| (a < b).into()) {
                return folded;
            }
            if let Some(pairs) = graph.paired_parts(a, b) {
                return pairs.into_iter().fold(Term::FALSE, |below, (a, b)| {
                    let (less, same) = (graph.less(a, b), graph.equal(a, b));
                    let tie = graph.and(same, below);
                    graph.or(less, tie)
                });
            }
            let inner = graph.compare_choices(a, b, Self::less);
            inner.unwrap_or_else(|| graph.intern(Node::Less(a, b), 1))
        })
    }

    /// Compares each alternative of a choice on its own. A stored level is then compared where it
    /// was chosen, and a solver can follow that one fact through memory instead of all its bits.
    fn compare_choices(
        &mut self,
        a: Term,
        b: Term,
        compare: fn(&mut Self, Term, Term) -> Term,
    ) -> Option<Term> {
        let (condition, then, otherwise) = match (self.node(a), self.node(b)) {
            (Node::Choose(..), Node::Choose(..)) => return None,
            (&Node::Choose(c, x, y), _) => (c, (x, b), (y, b)),
            (_, &Node::Choose(c, x, y)) => (c, (a, x), (a, y)),
            _ => return None,
        };
        let then = compare(self, then.0, then.1);
        let otherwise = compare(self, otherwise.0, otherwise.1);
        Some(self.choose(condition, then, otherwise))
    }
}

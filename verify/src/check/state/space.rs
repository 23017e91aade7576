//! The names of the local objects and of the secret branches within one remembered call.

use rustc_hash::FxHashMap;

use crate::check::domain::{Obj, Taint};

/// Hashes two numbers into one.
pub fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x9e37_79b9_7f4a_7c15) * u128::from(b ^ 0xd1b5_4a32_d192_ed03);
    (product >> 64) as u64 ^ product as u64
}

/// A chain of call sites. It turns a name given at its end into one that holds at its start, and
/// the result is the same however the chain is divided.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    offset: u64,
    factor: u64,
}

impl Path {
    pub const EMPTY: Self = Self {
        offset: 0,
        factor: 1,
    };

    pub fn name(self, inner: u64) -> u64 {
        self.offset.wrapping_add(self.factor.wrapping_mul(inner))
    }

    pub fn then(self, rest: Self) -> Self {
        Self {
            offset: self.name(rest.offset),
            factor: self.factor.wrapping_mul(rest.factor),
        }
    }

    pub fn through(self, site: u64) -> Self {
        Self {
            offset: self.name(site),
            factor: self.factor.wrapping_mul(0x2545_f491_4f6c_dd1d),
        }
    }
}

/// Which of the objects from one allocation site a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Age {
    /// One that is being returned, before it takes the place of the latest.
    Arriving,
    Latest,
    /// All before the latest.
    Earlier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    /// An object that the arguments reach.
    Input(usize),
    /// A stack slot, by its height.
    Stack(usize),
    /// An allocation. A name that came out of a recursive call is `frozen`: it no longer grows
    /// with the calls that it is returned through, or there would be no end of names.
    Fresh { site: u64, age: Age, frozen: bool },
}

/// A branch on a secret, from when it is taken until its sides meet again.
#[derive(Clone, Copy, Default)]
struct Token {
    taint: Taint,
    taken_at: u64,
}

/// A point that flows set out from, with the branches that were open there.
#[derive(Clone, Copy)]
pub struct Moment {
    pub open: u64,
    pub steps: u64,
}

#[derive(Default)]
pub struct Space {
    /// By the index of the object.
    pub names: Vec<Name>,
    indices: FxHashMap<Name, usize>,
    /// For each input, a name that holds throughout the program.
    pub births: Vec<u64>,
    /// The number of stack slots in use.
    pub height: usize,
    tokens: Vec<Token>,
    bits: FxHashMap<u64, u32>,
}

impl Space {
    pub fn object(&mut self, name: Name) -> Obj {
        Obj::local(*self.indices.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.names.len() - 1
        }))
    }

    /// Adds an input. It is never looked up by name.
    pub fn input(&mut self, birth: u64) -> Obj {
        self.names.push(Name::Input(self.births.len()));
        self.births.push(birth);
        Obj::local(self.names.len() - 1)
    }

    pub fn is_input(&self, obj: Obj) -> bool {
        matches!(self.names[obj.index()], Name::Input(_))
    }

    /// A name for an object that holds throughout the program. `path` leads to this call.
    pub fn birth(&self, obj: Obj, path: Path) -> u64 {
        match self.names[obj.index()] {
            Name::Input(index) => self.births[index],
            Name::Stack(height) => path.name(mix(height as u64, 1)),
            Name::Fresh { site, .. } => path.name(site),
        }
    }

    /// Notes that a secret branch is taken, and gives its bit. Branches that share a bit count as
    /// one, which can only make them last longer.
    pub fn token(&mut self, site: u64, taint: Taint, now: u64) -> u64 {
        let next = self.bits.len() as u32 % 64;
        let bit = *self.bits.entry(site).or_insert(next) as usize;
        if self.tokens.len() <= bit {
            self.tokens.resize(bit + 1, Token::default());
        }
        let token = &mut self.tokens[bit];
        *token = Token {
            taint: taint.join(token.taint),
            taken_at: now,
        };
        1 << bit
    }

    fn each(&self, bits: u64) -> impl Iterator<Item = (usize, &Token)> {
        let used = 64 - bits.leading_zeros() as usize;
        self.tokens
            .iter()
            .enumerate()
            .take(used)
            .filter(move |(bit, _)| bits >> bit & 1 == 1)
    }

    /// What the branches with these bits depend on.
    pub fn taint(&self, bits: u64) -> Taint {
        self.each(bits)
            .fold(Taint::NONE, |taint, (_, token)| taint.join(token.taint))
    }

    /// These branches, but for the one that was taken last.
    pub fn all_but_latest(&self, bits: u64) -> u64 {
        self.each(bits)
            .max_by_key(|(_, token)| token.taken_at)
            .map_or(bits, |(bit, _)| bits & !(1 << bit))
    }

    /// Those of these branches that were taken since a moment.
    pub fn taken_since(&self, bits: u64, moment: u64) -> u64 {
        self.each(bits)
            .filter(|(_, token)| token.taken_at >= moment)
            .map(|(bit, _)| 1 << bit)
            .sum()
    }
}

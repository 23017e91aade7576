//! Labels, and their names.

/// A set of restrictions on data. Join is union, and data may flow to any superset.
///
/// Bit 0 is "untrusted". Each level above the lowest has a bit and includes those of the levels
/// below it. Each compartment has a bit of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(pub u32);

impl Label {
    /// Public and trusted: it may flow anywhere.
    pub const PUBLIC: Self = Self(0);
    /// Public, but not to be trusted. This is also the default bound of a channel.
    pub const UNTRUSTED: Self = Self(1);
    /// Every restriction on who may see data.
    pub const CONFIDENTIAL: Self = Self(!1);

    /// The label of data computed from both.
    pub fn join(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// This label, less the restrictions of another.
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether data with this label may reach a channel with that bound.
    pub fn flows_to(self, bound: Self) -> bool {
        self.without(bound) == Self::PUBLIC
    }
}

/// The names of the labels.
#[derive(Clone, Debug)]
pub struct Lattice {
    /// Lowest first.
    levels: Vec<String>,
    compartments: Vec<String>,
}

impl Default for Lattice {
    fn default() -> Self {
        Self {
            levels: vec!["public".into(), "secret".into()],
            compartments: Vec::new(),
        }
    }
}

impl Lattice {
    /// The most levels and compartments that there can be, together.
    pub const CAPACITY: usize = 24;

    pub(super) fn new(
        levels: Option<Vec<String>>,
        compartments: Vec<String>,
    ) -> Result<Self, String> {
        let levels = levels.unwrap_or(Self::default().levels);
        let all = [&levels[..], &compartments].concat();
        if levels.len() < 2 {
            return Err("`levels` needs at least two names, lowest first".into());
        } else if all.len() > Self::CAPACITY {
            return Err(format!(
                "there can be at most {} levels and compartments together",
                Self::CAPACITY
            ));
        }
        for (index, name) in all.iter().enumerate() {
            let is_word = name.starts_with(char::is_alphabetic)
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_".contains(c));
            let problem = match &**name {
                _ if !is_word => "must be a word of letters, digits, `-` and `_`",
                _ if all[..index].contains(name) => "is listed twice",
                "trusted" | "untrusted" => "is built in",
                "public" | "non-secret" if index > 0 => "can only be the lowest level",
                "secret" if index == 0 => "cannot be the lowest level",
                _ => continue,
            };
            return Err(format!("the label `{name}` {problem}"));
        }
        Ok(Self {
            levels,
            compartments,
        })
    }

    fn level(rank: usize) -> Label {
        Label(((1 << rank) - 1) << 1)
    }

    fn compartment(&self, index: usize) -> Label {
        Label(1 << (self.levels.len() + index))
    }

    /// The level named `secret`, or else the highest.
    pub fn secret(&self) -> Label {
        let named = self.levels.iter().position(|level| level == "secret");
        Self::level(named.unwrap_or(self.levels.len() - 1))
    }

    fn named(&self, name: &str) -> Option<Label> {
        let find = |names: &[String]| names.iter().position(|known| known == name);
        let level = find(&self.levels).map(Self::level);
        let compartment = find(&self.compartments).map(|index| self.compartment(index));
        level.or(compartment).or(match name {
            "public" | "non-secret" | "trusted" => Some(Label::PUBLIC),
            "secret" => Some(self.secret()),
            "untrusted" => Some(Label::UNTRUSTED),
            _ => None,
        })
    }

    /// The join of a comma-separated list of names, such as `secret, payroll`.
    ///
    /// # Errors
    ///
    /// A message that names the unknown label and lists the known ones.
    pub fn label(&self, names: &str) -> Result<Label, String> {
        names
            .split(',')
            .map(str::trim)
            .try_fold(Label::PUBLIC, |label, name| {
                let known = || [&self.levels[..], &self.compartments].concat().join(", ");
                let unknown = || {
                    format!(
                        "unknown label `{name}`; the labels are {}, trusted and untrusted",
                        known()
                    )
                };
                Ok(label.join(self.named(name).ok_or_else(unknown)?))
            })
    }

    /// The bound that a list of names gives a channel. It accepts untrusted data unless the list
    /// has `trusted`.
    ///
    /// # Errors
    ///
    /// As for [`label`](Self::label).
    pub fn bound(&self, names: &str) -> Result<Label, String> {
        let trusted = names.split(',').any(|name| name.trim() == "trusted");
        Ok(self.label(names)?.join(if trusted {
            Label::PUBLIC
        } else {
            Label::UNTRUSTED
        }))
    }

    /// A label as users write it.
    pub fn name(&self, label: Label) -> String {
        let level = (1..self.levels.len()).rfind(|rank| label.0 & (1 << rank) != 0);
        let mut names: Vec<&str> = level.iter().map(|&rank| &*self.levels[rank]).collect();
        let compartments = self.compartments.iter().enumerate();
        names.extend(
            compartments
                .filter(|(n, _)| self.compartment(*n).flows_to(label))
                .map(|(_, name)| &**name),
        );
        if Label::UNTRUSTED.flows_to(label) {
            names.push("untrusted");
        }
        if names.is_empty() {
            self.levels[0].clone()
        } else {
            names.join(", ")
        }
    }
}

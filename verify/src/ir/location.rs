//! Where in the source an instruction came from.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{FileId, LocId, Module};

/// Whose code a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The workspace, or a dependency by path.
    User,
    /// A crate from a registry or from git.
    Dependency,
    /// The standard library, `ifc` itself, or one of our models.
    Std,
}

/// A source file.
#[derive(Debug)]
pub struct File {
    /// Its absolute path, which for std's files need not exist.
    pub path: PathBuf,
    /// Whose code it holds.
    pub origin: Origin,
}

/// One frame of an instruction's place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The file.
    pub file: FileId,
    /// The line, from 1. It is 0 in code that the compiler made up.
    pub line: u32,
    /// The column, from 1, or 0 if unknown.
    pub column: u32,
    /// The call that this code was inlined into.
    pub inlined_at: Option<LocId>,
}

/// A place in the source that outlives its [`Module`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    /// The file.
    pub file: PathBuf,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if unknown.
    pub column: u32,
    /// Whose code it is.
    pub origin: Origin,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file.display(), self.line, self.column)
    }
}

impl Module {
    /// The innermost frame of a location.
    pub fn location(&self, id: LocId) -> Location {
        self.locations.borrow()[id.index()]
    }

    /// A source file.
    pub fn file(&self, id: FileId) -> &File {
        &self.files[id.index()]
    }

    /// A location and the calls that it was inlined into, innermost first.
    pub fn frames(&self, id: LocId) -> impl Iterator<Item = LocId> {
        std::iter::successors(Some(id), |&id| self.location(id).inlined_at)
    }

    /// Whose code the innermost frame of a location is.
    pub fn origin(&self, id: LocId) -> Origin {
        self.file(self.location(id).file).origin
    }

    /// The innermost frame of a location that is a line of the user's own code.
    pub fn user_frame(&self, id: LocId) -> Option<LocId> {
        self.frames(id)
            .find(|&id| self.origin(id) == Origin::User && self.location(id).line != 0)
    }

    /// The place to show for a call stack, given innermost first: the innermost frame in the
    /// user's code, or failing that in a dependency, or failing that in std.
    pub fn position(&self, stack: impl IntoIterator<Item = LocId>) -> Option<Position> {
        let frames = stack.into_iter().flat_map(|id| self.frames(id));
        let best = frames
            .filter(|&id| self.location(id).line != 0)
            .min_by_key(|&id| self.origin(id))?;
        let Location {
            file, line, column, ..
        } = self.location(best);
        let file = self.file(file);
        Some(Position {
            file: file.path.clone(),
            line,
            column,
            origin: file.origin,
        })
    }

    pub(crate) fn add_location(&self, location: Location) -> LocId {
        let mut locations = self.locations.borrow_mut();
        locations.push(location);
        LocId(locations.len() as u32 - 1)
    }

    pub(crate) fn add_file(&self, file: File) -> FileId {
        self.files.push(Box::new(file));
        FileId(self.files.len() as u32 - 1)
    }
}

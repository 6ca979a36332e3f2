//! Places in the frontend's source, as debug information gives them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Diagnostic, Location};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    pub directory: String,
    pub file: String,
    pub line: u32,
    /// In bytes from 1, or 0 for the whole line.
    pub column: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column == 0 { Ok(()) } else { write!(f, ":{}", self.column) }
    }
}

/// A position, and then those of the calls that it was inlined at.
pub fn spell(positions: &[Position]) -> String {
    positions.iter().map(Position::to_string).collect::<Vec<_>>().join(", inlined at ")
}

fn position_note(positions: &[Position]) -> String {
    format!("from {}", spell(positions))
}

/// The positions of a finding, as files that can be named from the working folder.
pub struct UserPlace {
    /// Where the finding stands: the innermost of them that is under the working folder, or else the innermost.
    pub location: Location,
    /// What was inlined there, from the inside out.
    pub inside: Vec<Location>,
    /// The calls that it was inlined at in turn.
    pub inlined_at: Vec<Location>,
    /// The text of its line, if the file may be shown.
    pub line: Option<String>,
}

impl Diagnostic {
    /// Says where in the frontend's source it is, unless the list is empty.
    pub fn with_positions(mut self, positions: Vec<Position>) -> Self {
        self.notes.extend((!positions.is_empty()).then(|| position_note(&positions)));
        Self { positions, ..self }
    }

    /// Those that do not merely spell its positions.
    pub fn other_notes(&self) -> impl Iterator<Item = &String> {
        let position_note = position_note(&self.positions);
        self.notes.iter().filter(move |&note| *note != position_note)
    }
}

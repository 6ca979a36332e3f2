//! The data that tells one fault from another, whatever its message says.
//!
//! A baseline knows a finding by its rule, its symbol and its facts. So the value of a fact is never a sentence of
//! ptxgen's, a line number or an amount that may drift, and a released value is never respelled. A rule may gain a fact:
//! a stored finding still matches one that has more facts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Diagnostic;
use super::text::symbol;

/// The name of a fact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fact {
    /// Which of its rule's faults it is, as a fixed keyword such as `write-to-constant`.
    Kind,
    /// The name or the text that is at fault, as the input spells it: a callee, an operand, an attribute.
    Subject,
    /// The instruction without its operands: a mnemonic of PTX, or an opcode of IR with its type.
    Instruction,
    /// The type that is at fault.
    Type,
    /// The number of a parameter or an argument, from 1.
    Parameter,
    /// The resource that a budget limits.
    Resource,
    /// The words of LLVM or ptxas, for a fault that only they describe.
    ToolMessage,
    /// The instruction at which a run has found the fault: its function, its mnemonic and a hash of its address.
    Site,
    /// The second instruction of a fault that has two, such as a race.
    OtherSite,
}

/// The facts of one finding.
pub type Facts = BTreeMap<Fact, String>;

impl Diagnostic {
    pub fn with_fact(mut self, fact: Fact, value: impl ToString) -> Self {
        self.facts.insert(fact, value.to_string());
        self
    }

    pub fn with_kind(self, kind: &'static str) -> Self {
        self.with_fact(Fact::Kind, kind)
    }

    /// Records the function or variable that it is about. The message is expected to name that.
    pub fn with_symbol(self, name: impl Into<String>) -> Self {
        Self { symbol: Some(name.into()), ..self }
    }

    /// Records the function that it is in, and names that in a note.
    pub fn in_function(self, name: &str) -> Self {
        self.with_symbol(name).with_note(format!("in function {}", symbol(name)))
    }

    /// The function or variable that it is in or about, by its mangled name.
    pub fn symbol(&self) -> Option<&str> {
        self.symbol.as_deref()
    }

    /// What tells it from other findings of its rule in its symbol. Unlike the message, these stay the same from one
    /// release to the next.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }
}

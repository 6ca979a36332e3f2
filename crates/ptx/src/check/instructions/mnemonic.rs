//! `unknown-instruction` and `invalid-modifier`: why no row of the table fits a mnemonic.

use std::collections::BTreeSet;

use crate::check::types;
use crate::diagnostic::text::{list, nearest};
use crate::diagnostic::{Diagnostic, Rule};
use crate::findings::quote;
use crate::isa::Table;
use crate::isa::data_type::DataType;
use crate::isa::row::{Filling, Row, mark};
use crate::tree::{Extent, Module};

/// No form has half as many, and the bound keeps the time linear.
const MOST_WORDS: usize = 40;
/// How many alternatives a finding lists.
const MOST_LISTED: usize = 16;

pub(super) struct Fault {
    /// From the start of the mnemonic.
    pub(super) within: Extent,
    pub(super) finding: Diagnostic,
}

/// The words in each row whose opcode they begin with.
fn fillings<'t>(table: &'t Table, words: &[&str]) -> impl Iterator<Item = Filling<'t>> {
    let words = &words[..words.len().min(MOST_WORDS)];
    table.rows(words[0]).iter().filter_map(move |row| Some(row.fill(words, row.opcode_length(words)?)))
}

/// Those that have a place for every word, and no gap.
fn complete_fillings<'t>(table: &'t Table, words: &[&str]) -> Vec<Filling<'t>> {
    let marks: Vec<_> = words.iter().take(MOST_WORDS).map(|word| mark(word)).collect();
    let rows = table.rows(words[0]).iter().filter(|_| words.len() <= MOST_WORDS);
    let candidates =
        rows.filter_map(|row| Some((row, row.opcode_length(words).filter(|&first| row.may_take(&marks[first..]))?)));
    candidates.map(|(row, first)| row.fill(words, first)).filter(Filling::is_complete).collect()
}

/// The rows that a mnemonic fits. If none has a place for every word, those whose spare words ptxas ignores.
pub(super) fn matches<'t>(table: &'t Table, words: &[&str]) -> Vec<Filling<'t>> {
    let complete = complete_fillings(table, words);
    if !complete.is_empty() {
        return complete;
    }
    let rows = table.rows(words[0]);
    let is_enough = |filling: &Filling<'_>| !filling.strays.is_empty() && filling.is_complete_enough(words, rows);
    fillings(table, words).filter(is_enough).collect()
}

#[cold]
pub(super) fn fault(table: &Table, module: &Module<'_>, at: Extent) -> Fault {
    let (words, places): (Vec<&str>, Vec<Extent>) = module.words(at).take(MOST_WORDS).unzip();
    let (word, finding) = explain(table, &words);
    let place = word.map_or(at, |word| places[word]);
    Fault { within: Extent { start: place.start - at.start, end: place.end - at.start }, finding }
}

/// The finding, and the index of the word to blame if there is one.
fn explain(table: &Table, words: &[&str]) -> (Option<usize>, Diagnostic) {
    if let Some(index) = words.iter().position(|word| !word.is_ascii()) {
        let message = format!("{} holds a non-ASCII character", quote(words[index]));
        let finding = Diagnostic::error(Rule::InvalidCharacter, message).with_help("write the instruction in ASCII");
        return (Some(index), finding);
    }
    let rows = table.rows(words[0]);
    if rows.is_empty() {
        return (Some(0), unknown_opcode(table, words[0]));
    }
    let is_in = |row: &Row, word: &str| row.has(word) || row.opcode.split('.').any(|part| part == &word[1..]);
    if let Some(index) = (1..words.len()).find(|&index| !rows.iter().any(|row| is_in(row, words[index]))) {
        return (Some(index), unknown_modifier(rows, words[0], words[index]));
    }
    let whole = quote(&words.concat());
    if let Some(ordered) = rows.iter().find_map(|row| reordered(row, words)) {
        let message = format!("the modifiers of {whole} are in an order that ptxas refuses");
        return (None, invalid(message).with_help(format!("write `{ordered}`")));
    }
    let distance = |filling: &Filling<'_>| {
        let strays = filling.strays.len();
        let gaps = filling.gaps().count();
        // The types say most about what was meant.
        let types = filling.strays.iter().filter(|&&index| DataType::of(words[index]).is_some()).count();
        (strays.max(gaps), types, strays + gaps)
    };
    let all: Vec<_> = fillings(table, words).collect();
    let Some(best) = all.iter().min_by_key(|filling| distance(filling)) else {
        let opcodes: BTreeSet<_> = rows.iter().map(|row| row.opcode).collect();
        let finding = Diagnostic::error(Rule::UnknownInstruction, format!("{whole} is not a PTX instruction"));
        return (None, finding.with_help(format!("it can begin with {}", alternatives(opcodes))));
    };
    let peers = all.iter().filter(|filling| distance(filling) == distance(best) && filling.strays == best.strays);
    let wanted: BTreeSet<_> = peers
        .filter_map(|filling| filling.gaps().next())
        .flat_map(|slot| &slot.choices)
        .map(|each| each.word)
        .collect();
    let Some(&index) = best.strays.first() else {
        let kind = if wanted.iter().all(|word| DataType::of(word).is_some()) { "a type" } else { "a modifier" };
        return (None, invalid(format!("{whole} lacks {kind}")).with_help(format!("add {}", alternatives(wanted))));
    };
    let word = words[index];
    let finding = if words[..index].contains(&word) && wanted.is_empty() {
        invalid(format!("`{word}` is given once too often in {whole}")).with_help("remove one")
    } else {
        let rest = words.iter().enumerate().filter(|&(other, _)| other != index).map(|(_, &word)| word);
        let finding = invalid(format!("`{word}` does not go with {}", quote(&rest.collect::<String>())));
        match wanted.is_empty() {
            true => finding.with_help("remove it"),
            false => finding.with_help(format!("in its place, write {}", alternatives(wanted))),
        }
    };
    (Some(index), finding)
}

fn invalid(message: String) -> Diagnostic {
    Diagnostic::error(Rule::InvalidModifier, message)
}

fn alternatives(words: BTreeSet<&str>) -> String {
    let more = (words.len() > MOST_LISTED).then(|| "another".to_owned());
    list(words.iter().take(MOST_LISTED).map(|word| format!("`{word}`")).chain(more), "or")
}

fn unknown_opcode(table: &Table, opcode: &str) -> Diagnostic {
    // What the instruction is called in LLVM IR.
    let in_ptx = match opcode {
        "load" => Some("ld"),
        "store" => Some("st"),
        "select" => Some("selp"),
        "br" => Some("bra"),
        "icmp" | "fcmp" => Some("setp"),
        _ => None,
    };
    let opcodes: BTreeSet<_> = table.opcodes().collect();
    let help = match in_ptx.or_else(|| nearest(opcode, opcodes)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "a label needs a `:` after it, and a directive a `.` before it".to_owned(),
    };
    Diagnostic::error(Rule::UnknownInstruction, format!("{} is not a PTX instruction", quote(opcode))).with_help(help)
}

fn unknown_modifier(rows: &[Row], opcode: &str, word: &str) -> Diagnostic {
    if let Some(finding) = types::missing_from_ptx(word) {
        return finding;
    }
    let choices = rows.iter().flat_map(|row| &row.slots).flat_map(|slot| &slot.choices);
    if DataType::of(word).is_some() {
        let types: BTreeSet<_> = choices.filter(|choice| choice.ty.is_some()).map(|choice| choice.word).collect();
        let help = if types.is_empty() { "remove it".to_owned() } else { format!("it takes {}", alternatives(types)) };
        return invalid(format!("`{opcode}` does not take the type `{word}`")).with_help(help);
    }
    let in_opcodes = rows.iter().flat_map(|row| row.opcode.split('.').skip(1)).map(|part| format!(".{part}"));
    let known: BTreeSet<_> = choices.map(|choice| choice.word.to_owned()).chain(in_opcodes).collect();
    let help = nearest(word, known).map_or_else(|| "remove it".to_owned(), |near| format!("did you mean `{near}`?"));
    invalid(format!("`{opcode}` has no modifier {}", quote(word))).with_help(help)
}

/// The mnemonic in the row's own order, if the words are those of the row.
fn reordered(row: &Row, words: &[&str]) -> Option<String> {
    let mut rest = words[1..].to_vec();
    let mut take = |is_wanted: &dyn Fn(&str) -> bool| Some(rest.remove(rest.iter().position(|word| is_wanted(word))?));
    let mut ordered = row.opcode.to_owned();
    for part in row.opcode.split('.').skip(1) {
        take(&|word| &word[1..] == part)?;
    }
    for slot in &row.slots {
        match take(&|word| slot.choices.iter().any(|choice| choice.word == word)) {
            Some(word) => ordered += word,
            None if slot.is_optional => {}
            None => return None,
        }
    }
    // Types in another order would mean something else.
    let types =
        |words: &mut dyn Iterator<Item = String>| words.filter(|word| DataType::of(word).is_some()).collect::<String>();
    let is_same = types(&mut words.iter().map(ToString::to_string))
        == types(&mut ordered.split('.').map(|part| format!(".{part}")));
    (rest.is_empty() && is_same).then_some(ordered)
}

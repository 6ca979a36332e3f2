//! One form of an instruction, and how the modifiers of a mnemonic fill its slots.

use super::choice::{Choice, Named, SlotName};
use super::data_type::DataType;
use super::pattern::Pattern;
use super::source;
use crate::keywords::Space;
use crate::requirement::Requirement;

/// Modifiers that ptxas takes on any instruction, and heeds only where they belong.
const IGNORED: &str = ".acc::f16 .acc::f32 .b8x16 .b4x16_p64 .b6x16_p32 \
    .finite .infinite .number .notanumber .normal .subnormal .rank .box_dim .global_address .global_dim .global_stride \
    .element_stride .elemtype .interleave_layout .swizzle_mode .swizzle_atomicity .fill_mode";
/// Modifiers that it takes twice.
const REPEATABLE: [&str; 8] = [".cc", ".shiftamt", ".uni", ".sync", ".sat", ".satfinite", ".NaN", ".approx"];

#[derive(Debug)]
pub(crate) struct Row {
    /// With the modifiers that must follow it directly, as in `mul.lo`.
    pub(crate) opcode: &'static str,
    pub(crate) slots: Vec<&'static Slot>,
    pub(crate) operands: &'static [Pattern],
    pub(crate) requirement: Requirement,
    /// The marks of all its words.
    marks: u128,
}

#[derive(Debug)]
pub(crate) struct Slot {
    pub(crate) name: Option<SlotName>,
    pub(crate) is_optional: bool,
    pub(crate) choices: Vec<Choice>,
    marks: u128,
}

/// The modifiers of one mnemonic in the slots of a row.
#[derive(Clone)]
pub(crate) struct Filling<'t> {
    pub(crate) row: &'t Row,
    /// One for each slot.
    pub(crate) choices: Vec<Option<&'static Choice>>,
    /// The indices of the words that have no place in the row.
    pub(crate) strays: Vec<usize>,
    named: Named,
}

impl Row {
    /// The rows that a line without macros gives for the opcodes that begin with `first_word`.
    pub(super) fn parse(line: &'static str, first_word: &str) -> Option<Vec<Self>> {
        let mut columns = line.split(';');
        let modifiers = columns.next()?.split_once(char::is_whitespace).map_or("", |(_, modifiers)| modifiers);
        let operands: &[Pattern] = Pattern::parse_list(columns.next().unwrap_or(""))?.leak();
        let requirement = Requirement::parse(columns.next().unwrap_or(""))?;
        let variants = slot_lists(modifiers)?;
        let opcodes = source::opcodes(line).filter(|&opcode| source::first_word(opcode) == first_word);
        let rows = |opcode| {
            variants.iter().map(move |slots| Self {
                opcode,
                slots: slots.clone(),
                operands,
                requirement,
                marks: slots.iter().fold(0, |marks, slot| marks | slot.marks),
            })
        };
        columns.next().is_none().then(|| opcodes.flat_map(rows).collect())
    }

    /// How many of the words make up the opcode, if they begin with it.
    pub(crate) fn opcode_length(&self, words: &[&str]) -> Option<usize> {
        let mut rest = self.opcode;
        for (index, word) in words.iter().enumerate() {
            rest = rest.strip_prefix(word).filter(|rest| rest.is_empty() || rest.starts_with('.'))?;
            if rest.is_empty() {
                return Some(index + 1);
            }
        }
        None
    }

    /// Whether it may have a slot for each of the words with these marks. This rules out most rows at once.
    pub(crate) fn may_take(&self, marks: &[u128]) -> bool {
        marks.iter().all(|mark| self.marks & mark != 0)
    }

    /// Puts each word from `first` on into the first free slot that has it.
    pub(crate) fn fill(&self, words: &[&str], first: usize) -> Filling<'_> {
        let mut filling =
            Filling { row: self, choices: vec![None; self.slots.len()], strays: Vec::new(), named: Named::default() };
        let mut first_open = [0; 4];
        for (index, &word) in words.iter().enumerate().skip(first) {
            let place = self.slots.iter().enumerate().find_map(|(place, slot)| {
                let choice = slot.choices.iter().find(|choice| choice.word == word)?;
                let is_in_order = choice.sequence().is_none_or(|sequence| place >= first_open[sequence]);
                (filling.choices[place].is_none() && is_in_order).then_some((place, choice))
            });
            let Some((place, choice)) = place else {
                filling.strays.push(index);
                continue;
            };
            filling.choices[place] = Some(choice);
            if let Some(SlotName(name)) = self.slots[place].name {
                filling.named.0[usize::from(name)] = Some(choice);
            }
            if let Some(sequence) = choice.sequence() {
                first_open[sequence] = place;
            }
        }
        filling
    }

    /// Whether the word is in one of its slots.
    pub(crate) fn has(&self, word: &str) -> bool {
        self.slots.iter().any(|slot| slot.choices.iter().any(|choice| choice.word == word))
    }
}

/// One bit that stands for a word, and for a few others.
pub(crate) fn mark(word: &str) -> u128 {
    1 << (word.bytes().fold(0u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x9E37_79B1)) >> 25)
}

/// Each way to choose from the groups in parentheses.
fn slot_lists(modifiers: &'static str) -> Option<Vec<Vec<&'static Slot>>> {
    let mut lists = vec![Vec::new()];
    for word in source::words(modifiers) {
        let Some(group) = word.strip_prefix('(') else {
            let slot = Slot::parse(word)?;
            lists.iter_mut().for_each(|list| list.push(slot));
            continue;
        };
        let group = group.strip_suffix(')')?;
        let texts: Vec<&str> = source::alternatives(group).collect();
        let mut endings = if texts.len() == 1 { vec![Vec::new()] } else { Vec::new() };
        for text in texts {
            endings.extend(slot_lists(text)?);
        }
        lists = lists.iter().flat_map(|list| endings.iter().map(move |ending| [&list[..], ending].concat())).collect();
    }
    Some(lists)
}

impl Slot {
    fn parse(text: &'static str) -> Option<&'static Self> {
        let inner = text.strip_prefix('[').and_then(|text| text.strip_suffix(']'));
        let is_optional = inner.is_some();
        let text = inner.unwrap_or(text);
        let name = text.get(..1).and_then(SlotName::parse);
        let mut choices = Vec::new();
        for choice in text.get(if name.is_some() { 2 } else { 0 }..)?.split('|') {
            Choice::parse(choice, &mut choices)?;
        }
        let marks = choices.iter().fold(0, |marks, choice| marks | mark(choice.word));
        Some(Box::leak(Box::new(Self { name, is_optional, choices, marks })))
    }
}

impl Choice {
    fn parse(text: &'static str, choices: &mut Vec<Self>) -> Option<()> {
        let (text, requirement) = match text.split_once('@') {
            Some((text, needs)) => (text, Some(&*Box::leak(Box::new(Requirement::parse(needs)?)))),
            None => (text, None),
        };
        let mut add = |word: &'static str, number| {
            let space = Space::of(word.split(':').next().unwrap_or(word));
            choices.push(Self { word, number, ty: DataType::of(word), space, requirement });
        };
        if let Some((before, rest)) = text.split_once('<') {
            let (range, after) = rest.split_once('>')?;
            let ((first, last), step) = range.split_once('+').and_then(|(a, b)| Some((a.split_once("..")?, b)))?;
            for number in (first.parse().ok()?..=last.parse().ok()?).step_by(step.parse().ok()?) {
                add(format!("{before}{number}{after}").leak(), number);
            }
        } else if let Some((word, number)) = text.split_once('=') {
            add(word, number.parse().ok()?);
        } else {
            let digits = text.split(|each: char| !each.is_ascii_digit()).find(|digits| !digits.is_empty());
            add(text, digits.and_then(|digits| digits.parse().ok()).unwrap_or(1));
        }
        (text.starts_with('.') && !text.contains('$')).then_some(())
    }

    /// Which of the kinds of modifier it is that keep their order.
    fn sequence(&self) -> Option<usize> {
        let kinds = [self.ty.is_some(), self.space.is_some(), matches!(self.word, ".row" | ".col")];
        kinds.iter().position(|&is_kind| is_kind)
    }
}

impl std::ops::Deref for Filling<'_> {
    type Target = Named;

    fn deref(&self) -> &Named {
        &self.named
    }
}

impl Filling<'_> {
    /// The slots that must be filled and are not.
    pub(crate) fn gaps(&self) -> impl Iterator<Item = &'static Slot> {
        let slots = self.row.slots.iter().zip(&self.choices);
        slots.filter(|(slot, choice)| !slot.is_optional && choice.is_none()).map(|(slot, _)| *slot)
    }

    /// Whether it is complete but for words that ptxas passes over. It heeds one that another form of the opcode has,
    /// which would be among `rows`.
    pub(crate) fn is_complete_enough(&self, words: &[&str], rows: &[Row]) -> bool {
        let is_ignorable = |word: &str| IGNORED.split(' ').any(|ignored| ignored == word);
        let is_ignored = |&index: &usize| {
            let word = words[index];
            is_ignorable(word)
                && !self.row.slots.iter().flat_map(|slot| &slot.choices).any(|choice| is_ignorable(choice.word))
                && !rows.iter().any(|row| row.opcode == self.row.opcode && row.has(word))
                || REPEATABLE.contains(&word) && self.choices.iter().flatten().any(|choice| choice.word == word)
        };
        self.strays.iter().all(is_ignored) && self.gaps().next().is_none()
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.strays.is_empty() && self.gaps().next().is_none()
    }

    /// What the row and each choice ask of the header.
    pub(crate) fn requirements(&self) -> impl Iterator<Item = Requirement> {
        let of_choices = self.choices.iter().flatten().filter_map(|choice| choice.requirement.copied());
        std::iter::once(self.row.requirement).chain(of_choices)
    }
}

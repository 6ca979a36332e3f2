//! Changes a valid instruction in one way. Only ptxas says whether the result is valid.

use fastrand::Rng;

use super::sample::{Header, Sample, headers, pick};
use crate::isa::row::Row;
use crate::target::Cuda;

#[rustfmt::skip]
const OPERANDS: [&str; 32] = [
    "pred", "!pred", "b8", "b16", "u16", "f16", "b32", "s32", "f32", "f16x2", "b64", "u64", "f64", "0", "1", "-1", "3",
    "16", "300", "1.5", "0f3F800000", "_", "%laneid", "shared", "label", "[b64]", "[b32]", "[global]", "[shared]",
    "{b32,b32}", "{b32,b32,b32,b32}", "b32|pred",
];

/// Every modifier of the rows, once.
pub(super) fn vocabulary<'t>(rows: impl IntoIterator<Item = &'t Row>) -> Vec<String> {
    let mut words = std::collections::BTreeSet::new();
    for row in rows {
        words.extend(row.opcode.split('.').skip(1).map(|part| format!(".{part}")));
        // A range of shapes would outweigh all else.
        words.extend(row.slots.iter().flat_map(|slot| slot.choices.iter().take(16)).map(|each| each.word.to_owned()));
    }
    words.into_iter().collect()
}

/// `vocabularies` are those of the opcode and of the whole table.
pub(super) fn near_misses(valid: &Sample, cuda: Cuda, vocabularies: [&[String]; 2], random: &mut Rng) -> Vec<Sample> {
    let mut misses = Vec::new();
    let mut add = |edit: &mut dyn FnMut(&mut Sample) -> String| {
        let mut miss = valid.clone();
        miss.change = edit(&mut miss);
        misses.push(miss);
    };
    let words = valid.words.len();
    let operands = valid.operands.len();
    for vocabulary in vocabularies.into_iter().filter(|vocabulary| !vocabulary.is_empty()) {
        let word = pick(vocabulary, random);
        let place = random.usize(1..=words);
        add(&mut |miss| {
            miss.words.insert(place, word.clone());
            format!("add {word}")
        });
    }
    if words > 1 {
        let place = random.usize(1..words);
        add(&mut |miss| format!("drop {}", miss.words.remove(place)));
        let word = pick(vocabularies[0], random);
        let place = random.usize(1..words);
        add(&mut |miss| {
            miss.words[place].clone_from(&word);
            format!("put {word}")
        });
    }
    if words > 2 {
        let place = random.usize(2..words);
        add(&mut |miss| {
            miss.words.swap(place - 1, place);
            format!("swap {}", place - 1)
        });
    }
    if operands > 0 {
        for _ in 0..2 {
            let operand = pick(&OPERANDS, random);
            let place = random.usize(..operands);
            add(&mut |miss| {
                operand.clone_into(&mut miss.operands[place]);
                format!("operand {}", place + 1)
            });
        }
        let place = random.usize(..operands);
        add(&mut |miss| {
            let operand = &mut miss.operands[place];
            match operand.find(['{', ',']).zip(operand.find('}')) {
                Some((_, end)) => {
                    let last = operand[..end].rfind(['{', ',']).map_or(0, |mark| mark + 1);
                    let other = pick(&["b32", "f32", "u32", "b64", "b16", "1", "_"], random);
                    let new = if random.bool() { other.to_owned() } else { format!("{0},{0}", &operand[last..end]) };
                    operand.replace_range(last..end, &new);
                    format!("vector {}", place + 1)
                }
                None if random.bool() => format!("drop operand {}", miss.operands.drain(place..=place).len()),
                None => {
                    miss.operands.push(pick(&["b32", "b64", "pred", "1"], random).to_owned());
                    "add an operand".to_owned()
                }
            }
        });
    }
    if operands > 0 {
        let place = random.usize(..operands);
        add(&mut |miss| {
            let operand = &mut miss.operands[place];
            // Brackets or braces come off one value, and braces go around one that has none.
            match operand.strip_prefix(['[', '{']).and_then(|rest| rest.strip_suffix([']', '}'])) {
                Some(inside) if !inside.contains(',') => *operand = inside.to_owned(),
                None if !operand.contains(['|', '}']) => *operand = format!("{{{operand}}}"),
                _ => *operand = operand.replacen(',', "+16,", 1),
            }
            format!("brackets {}", place + 1)
        });
    }
    let (version, target) = valid.header;
    let older = headers(cuda).filter(|header| header.1 == target && header.0 < version).last();
    let others: Vec<Header> = headers(cuda).filter(|header| header.0 == version && header.1 != target).collect();
    let lower = others.iter().copied().rfind(|header| header.1.number() < target.number());
    let other = (!others.is_empty()).then(|| pick(&others, random));
    for (header, change) in [(older, "version"), (lower, "target"), (other, "target")] {
        if let Some(header) = header {
            add(&mut |miss| {
                miss.header = header;
                change.to_owned()
            });
        }
    }
    misses
}

//! `vprintf`. Its arguments lie in a buffer, each aligned to its size, after C's promotions.

use fish_printf::{Arg, ToArg};

use super::decimal;
use crate::exec::{Executor, Fallible};

/// A larger width or precision counts as this.
const MOST_COLUMNS: u64 = 1 << 16;

/// One conversion, such as `%-8.3lld`.
#[derive(Default)]
struct Conversion {
    flags: String,
    width: u64,
    precision: Option<u64>,
    /// The size of an integer argument before it was promoted.
    bytes: u32,
    letter: u8,
}

struct Printer<'e, 'a> {
    executor: &'e mut Executor<'a>,
    lane: usize,
    /// The address after the last argument, and how many there have been.
    list: u64,
    arguments: u64,
}

impl Executor<'_> {
    /// Returns the number of arguments, as CUDA's does.
    pub(super) fn printf(&mut self, lane: usize, format: u64, list: u64) -> Fallible<u64> {
        if format == 0 {
            return Ok(u64::MAX);
        }
        let format = self.string(lane, format, usize::MAX)?;
        let mut printer = Printer { executor: self, lane, list, arguments: 0 };
        let mut text = Vec::new();
        let ended = printer.format(&format, &mut text);
        // What comes before a bad argument is printed too.
        printer.executor.grid.console.print(&text);
        ended.map(|()| printer.arguments)
    }
}

fn take<'t>(text: &mut &'t [u8], test: impl Fn(u8) -> bool) -> &'t [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|&&byte| test(byte)).count());
    taken
}

impl Printer<'_, '_> {
    fn format(&mut self, mut rest: &[u8], text: &mut Vec<u8>) -> Fallible {
        while !rest.is_empty() {
            let start = rest;
            let mut part = take(&mut rest, |byte| byte != b'%').to_vec();
            if part.is_empty() {
                let conversion = self.parse(&mut rest)?;
                // What is no conversion is printed as it stands.
                part = self.convert(&conversion)?.unwrap_or_else(|| start[..start.len() - rest.len()].to_vec());
            }
            self.executor.count_output(part.len(), self.lane)?;
            text.append(&mut part);
        }
        Ok(())
    }

    fn argument(&mut self, bytes: u32) -> Fallible<u64> {
        let address = self.list.checked_next_multiple_of(bytes.into()).unwrap_or(0);
        self.list = address.wrapping_add(bytes.into());
        self.arguments += 1;
        let [low, high, ..] = self.executor.read_to_use(self.lane, address, bytes)?;
        Ok(u64::from(low) | u64::from(high) << 32)
    }

    /// Digits, or `*` for the next argument.
    fn number(&mut self, text: &mut &[u8]) -> Fallible<i64> {
        if let Some(rest) = text.strip_prefix(b"*") {
            *text = rest;
            return Ok((self.argument(4)? as i32).into());
        }
        let digits = take(text, |byte| byte.is_ascii_digit());
        Ok(digits.iter().fold(0i64, |number, digit| number.saturating_mul(10).saturating_add((digit - b'0').into())))
    }

    fn parse(&mut self, text: &mut &[u8]) -> Fallible<Conversion> {
        *text = &text[1..];
        let mut conversion = Conversion {
            flags: take(text, |byte| b"-+ #0".contains(&byte)).iter().map(|&byte| char::from(byte)).collect(),
            ..Conversion::default()
        };
        let width = self.number(text)?;
        conversion.flags.extend((width < 0).then_some('-'));
        conversion.width = width.unsigned_abs().min(MOST_COLUMNS);
        if let Some(rest) = text.strip_prefix(b".") {
            *text = rest;
            conversion.precision = u64::try_from(self.number(text)?).ok().map(|precision| precision.min(MOST_COLUMNS));
        }
        conversion.bytes = match take(text, |byte| b"hljztL".contains(&byte)) {
            b"hh" => 1,
            b"h" => 2,
            b"" => 4,
            b"ll" | b"j" => 8,
            _ => self.executor.grid.memory.map.pointer_bytes(),
        };
        conversion.letter = text.split_off_first().copied().unwrap_or(0);
        Ok(conversion)
    }

    fn convert(&mut self, conversion: &Conversion) -> Fallible<Option<Vec<u8>>> {
        let pointer = self.executor.grid.memory.map.pointer_bytes();
        let unused = 64 - 8 * conversion.bytes;
        Ok(match conversion.letter {
            b'%' => Some(b"%".to_vec()),
            b'c' => Some(conversion.pad(vec![self.argument(4)? as u8])),
            b's' => Some(conversion.pad(match self.argument(pointer)? {
                0 => b"(null)".to_vec(),
                address => self.executor.string(
                    self.lane,
                    address,
                    conversion.precision.map_or(usize::MAX, |most| most as usize),
                )?,
            })),
            b'p' => Some(conversion.pad(match self.argument(pointer)? {
                0 => b"(nil)".to_vec(),
                address => format!("{address:#x}").into_bytes(),
            })),
            b'd' | b'i' => {
                conversion.format(((self.argument(conversion.bytes.max(4))? << unused) as i64 >> unused).to_arg())
            }
            b'u' | b'o' | b'x' | b'X' => {
                conversion.format((self.argument(conversion.bytes.max(4))? << unused >> unused).to_arg())
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' => conversion.float(f64::from_bits(self.argument(8)?)),
            b'a' | b'A' => conversion.format(f64::from_bits(self.argument(8)?).to_arg()),
            _ => None,
        })
    }
}

impl Conversion {
    fn pad(&self, text: Vec<u8>) -> Vec<u8> {
        let spaces = vec![b' '; (self.width as usize).saturating_sub(text.len())];
        if self.flags.contains('-') { [text, spaces] } else { [spaces, text] }.concat()
    }

    fn float(&self, value: f64) -> Option<Vec<u8>> {
        if !value.is_finite() {
            return self.format(value.to_arg());
        }
        let precision = self.precision.unwrap_or(6) as usize;
        let digits = decimal::digits(value.abs(), self.letter, precision, self.flags.contains('#'));
        let flagged = ["+", " "].into_iter().find(|&sign| self.flags.contains(sign));
        let sign = if value.is_sign_negative() { "-" } else { flagged.unwrap_or_default() };
        let pads_with_zeros = self.flags.contains('0') && !self.flags.contains('-');
        let zeros = if pads_with_zeros { (self.width as usize).saturating_sub(sign.len() + digits.len()) } else { 0 };
        Some(self.pad([sign, &"0".repeat(zeros), &digits].concat().into_bytes()))
    }

    fn format(&self, argument: Arg<'_>) -> Option<Vec<u8>> {
        let width = if self.width == 0 { String::new() } else { self.width.to_string() };
        let precision = self.precision.map_or(String::new(), |precision| format!(".{precision}"));
        let format = format!("%{}{width}{precision}{}", self.flags, char::from(self.letter));
        let mut text = String::new();
        fish_printf::printf_c_locale(&mut text, format.as_str(), &mut [argument]).ok().map(|_| text.into_bytes())
    }
}

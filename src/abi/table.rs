//! An [`Interface`] as tables for people.

use std::fmt::{self, Write};

use super::interface::{Function, HostAgreement, Interface, Slot};
use crate::diagnostic::text::{count, printable, symbol};

/// The numbers of a row, and what they are for.
type Row = ([Option<u64>; 4], String);

impl fmt::Display for Interface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tables = Vec::new();
        for kernel in &self.kernels {
            let size = kernel.size.unwrap_or(0);
            let limit = self.parameter_limit;
            let excess = if size > limit { format!(", {} too many", size - limit) } else { String::new() };
            let host = match kernel.host {
                None => "",
                Some(HostAgreement::Agrees) => "; the host agrees",
                Some(HostAgreement::SizesAgree) => "; the host agrees on sizes, and members were not compared",
                Some(HostAgreement::Differs) => "; THE HOST DISAGREES",
                Some(HostAgreement::Unchecked) => "; NOT CHECKED against the host",
                Some(HostAgreement::NotLaunched) => "; the host does not launch it",
            };
            let title =
                format!("kernel {}: {size} of {limit} bytes on {}{excess}{host}", symbol(&kernel.name), self.gpu);
            tables.push((title, "parameter", parameter_rows(kernel)));
        }
        for function in &self.functions {
            tables.push((format!("function {}", symbol(&function.name)), "parameter", parameter_rows(function)));
        }
        for (noun, slot) in
            self.globals.iter().map(|each| ("global", each)).chain(self.types.iter().map(|each| ("type", each)))
        {
            let name = symbol(slot.name.as_ref().unwrap_or(&slot.type_name));
            let mut rows = Vec::new();
            add_rows(&mut rows, slot, "", 0);
            tables.push((format!("{noun} {name}: {}", count(slot.size, "byte")), "member", rows));
        }
        if tables.is_empty() {
            return writeln!(f, "{} has no kernel", printable(&self.file));
        }
        let tables: Vec<_> = tables.iter().map(|(title, heading, rows)| table(title, heading, rows)).collect();
        f.write_str(&printable(&tables.join("\n")))
    }
}

fn parameter_rows(function: &Function) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut end = 0;
    for (slot, number) in function.parameters.iter().zip(1..) {
        if let Some(offset) = slot.offset.filter(|_| function.size.is_some()) {
            add_padding(&mut rows, end..offset, 0);
            end = offset.saturating_add(slot.size);
        }
        add_rows(&mut rows, slot, &slot.name.clone().unwrap_or_else(|| format!("#{number}")), 0);
    }
    function.result.iter().for_each(|result| add_rows(&mut rows, result, "result", 0));
    rows
}

fn add_padding(rows: &mut Vec<Row>, bytes: std::ops::Range<u64>, depth: usize) {
    if !bytes.is_empty() {
        rows.push((
            [Some(bytes.start), Some(bytes.end - bytes.start), None, None],
            format!("{}(padding)", "  ".repeat(depth)),
        ));
    }
}

fn add_rows(rows: &mut Vec<Row>, slot: &Slot, label: &str, depth: usize) {
    let separator = if label.is_empty() { "" } else { ": " };
    let mut text = format!("{}{label}{separator}{}", "  ".repeat(depth), slot.type_name);
    if let Some(ptx_type) = slot.ptx_type.as_ref().filter(|_| slot.is_recast) {
        text += &format!(" (passed as {ptx_type})");
    } else if slot.store_size != slot.size || slot.api_size != slot.size {
        text += &format!(" (stores {}, occupies {}, OpenCL API size {})", slot.store_size, slot.size, slot.api_size);
    }
    rows.push(([slot.offset, Some(slot.size), Some(slot.alignment), slot.mapping_padding], text));
    let start = slot.offset.unwrap_or(0);
    let mut end = start;
    for member in &slot.members {
        let offset = member.offset.unwrap_or(end);
        add_padding(rows, end..offset, depth + 1);
        add_rows(rows, member, member.name.as_deref().unwrap_or(""), depth + 1);
        end = offset.saturating_add(member.size);
    }
    if slot.has_more_members {
        rows.push(([None; 4], format!("{}(more members)", "  ".repeat(depth + 1))));
    } else if slot.members.first().is_some_and(|first| first.name.as_deref() != Some("[0]")) {
        add_padding(rows, end..start.saturating_add(slot.size), depth + 1);
    }
}

fn table(title: &str, heading: &str, rows: &[Row]) -> String {
    const COLUMNS: [&str; 4] = ["offset", "size", "align", "map padding"];
    let mut text = format!("{title}\n");
    let cell = |number: Option<u64>| number.map_or_else(String::new, |number| number.to_string());
    let head = (!rows.is_empty()).then(|| (COLUMNS.map(str::to_owned), heading));
    let lines: Vec<_> =
        head.into_iter().chain(rows.iter().map(|(numbers, label)| (numbers.map(cell), &label[..]))).collect();
    let shown = if rows.iter().any(|(numbers, _)| numbers[3].is_some()) { 4 } else { 3 };
    let widths = [0, 1, 2, 3].map(|column| lines.iter().map(|(cells, _)| cells[column].len()).max().unwrap_or(0));
    for (cells, label) in &lines {
        for (cell, width) in cells.iter().zip(widths).take(shown) {
            let _ = write!(text, "  {cell:>width$}");
        }
        let _ = writeln!(text, "  {label}");
    }
    text
}

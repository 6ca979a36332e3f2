//! A buffer as a table for people. A long one shows its first and last rows, and a wide one its outer columns.

use super::buffer::Buffer;

/// The elements in a line of a buffer with one dimension.
const COLUMNS: usize = 8;
const ROWS: usize = 8;

/// The first and last few of `0..count`, with `None` between them.
fn shortened(count: usize, most: usize) -> Vec<Option<usize>> {
    if count <= most {
        return (0..count).map(Some).collect();
    }
    (0..most / 2).map(Some).chain([None]).chain((count - most / 2..count).map(Some)).collect()
}

pub(super) fn show(number: usize, buffer: &Buffer) -> String {
    let element = buffer.element;
    let count = buffer.bytes.len() / buffer.element.bytes();
    let (width, outer) = match buffer.shape[..] {
        [ref outer @ .., last] if !outer.is_empty() => (last as usize, outer),
        _ => (COLUMNS, &[][..]),
    };
    let label = |mut row: usize| {
        let index = |&size: &u64| {
            let index = row % size as usize;
            row /= size as usize;
            index.to_string()
        };
        let mut indices: Vec<_> = outer.iter().rev().map(index).collect();
        indices.reverse();
        format!("[{}]", if outer.is_empty() { (row * width).to_string() } else { indices.join(",") })
    };
    let line = |row: usize| {
        let cell = |column: Option<usize>| match column {
            Some(column) => {
                buffer.bytes.chunks(element.bytes()).nth(row * width + column).map(|bytes| element.show(bytes))
            }
            None => Some("...".to_owned()),
        };
        (label(row), shortened(width, COLUMNS).into_iter().filter_map(cell).collect::<Vec<_>>())
    };
    let rows = shortened(count.div_ceil(width), ROWS).into_iter();
    let lines: Vec<_> = rows.map(|row| row.map_or(("...".to_owned(), Vec::new()), line)).collect();
    let label_width = lines.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let cell_width = lines.iter().flat_map(|(_, cells)| cells).map(String::len).max().unwrap_or(0);
    let shape: Vec<_> = buffer.shape.iter().map(u64::to_string).collect();
    let body = lines.iter().map(|(label, cells)| {
        let cells: String = cells.iter().map(|cell| format!("  {cell:>cell_width$}")).collect();
        format!("  {label:>label_width$}{cells}\n")
    });
    format!("argument {number}: {element}[{}]\n{}", shape.join(","), body.collect::<String>())
}

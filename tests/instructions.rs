//! Executes the tables under `tests/instructions`. Their expected values are worked out from the PTX ISA.
//!
//! A line of a table is a case: one instruction, or several with `;` between them, in which values stand for operands.
//!
//! | Operand | Meaning |
//! | --- | --- |
//! | `#0000002a` | a register that holds these bits |
//! | `=0000002a` | a register that must hold these bits afterwards |
//! | `[0000002a>0000002b]` | the address of memory that holds the first value before, and the second afterwards |
//!
//! The number of hexadecimal digits gives the width, and one digit is a predicate. Memory is shared if the line has
//! `.shared`, and else global. `//` starts a comment, and a line with `.version` is the header for the cases below it.
//! ptxas must accept every case.

mod support;

use std::fmt::Write;
use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use ptxgen::{Argument, Input, Launch, Options, Status};
use regex::{Captures, Regex};

/// The bytes that each operand has in the buffer.
const CELL: usize = 16;
/// The bytes of shared memory that a thread has.
const SHARED: usize = 256;
/// A whole warp and a part of one. Each thread executes every case, on cells of its own.
const THREADS: usize = 33;

fn main() {
    let folder = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/instructions"));
    let trials = folder
        .expect("the folder exists")
        .flatten()
        .map(|entry| Trial::test(entry.file_name().to_string_lossy(), move || table(&entry.path())));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

struct Cell {
    line: usize,
    digits: usize,
    before: u128,
    after: u128,
}

/// The cases under one header.
struct Kernel<'t> {
    header: &'t str,
    body: String,
    cells: Vec<Cell>,
}

impl Kernel<'_> {
    fn add(&mut self, line: usize, case: &str, operands: &Regex) {
        let mut before = String::new();
        let mut after = String::new();
        let first = self.cells.len();
        let instructions = operands.replace_all(case, |operand: &Captures<'_>| {
            let bits = |digits| u128::from_str_radix(digits, 16).expect("an operand has at most 32 digits");
            let number = self.cells.len();
            let register = format!("%v{number}");
            let place = format!("[%own+{}]", number * CELL);
            let Some(value) = operand.name("value").map(|value| value.as_str()) else {
                let old = &operand["old"];
                let new = &operand["new"];
                self.cells.push(Cell { line, digits: old.len(), before: bits(old), after: bits(new) });
                if !case.contains(".shared") {
                    return place;
                }
                let shared = format!("[%shared+{}]", (number - first) * CELL);
                before += &format!("ld.b128 %copy, {place}; st.shared.b128 {shared}, %copy; ");
                after += &format!("ld.shared.b128 %copy, {shared}; st.b128 {place}, %copy; ");
                return shared;
            };
            let is_source = &operand["role"] == "#";
            let width = 4 * value.len();
            let (declaration, load, store) = match value.len() {
                1 => (
                    format!(".reg .pred {register}; "),
                    format!("ld.u8 %truth, {place}; setp.ne.u32 {register}, %truth, 0; "),
                    format!("selp.u32 %truth, 1, 0, {register}; st.u8 {place}, %truth; "),
                ),
                _ => (
                    format!(".reg .b{width} {register}; "),
                    format!("ld.b{width} {register}, {place}; "),
                    format!("st.b{width} {place}, {register}; "),
                ),
            };
            before.extend([declaration, load]);
            // This changes nothing on a GPU. Here it sets the bits above the value, which no instruction may look at.
            if width == 16 {
                before += &format!("xor.b16 {register}, {register}, -1; xor.b16 {register}, {register}, 0xffff; ");
            }
            after += &store;
            // A destination starts with the opposite of what is expected, so that leaving it alone shows.
            let opposite = bits(value) ^ if width == 4 { 1 } else { u128::MAX >> (128 - width) };
            let start = if is_source { bits(value) } else { opposite };
            self.cells.push(Cell { line, digits: value.len(), before: start, after: bits(value) });
            register
        });
        assert!(
            self.cells[first..].iter().any(|cell| cell.before != cell.after) || case.contains('>'),
            "line {line} expects nothing"
        );
        writeln!(self.body, "{before}\n{instructions}; // line {line}\n{after}").expect("a string takes all");
    }

    /// The numbers of the lines that fail, each with what came out instead.
    fn failures(&self) -> Result<Vec<(usize, String)>, Failed> {
        let header = self.header;
        let body = &self.body;
        let stride = self.cells.len() * CELL;
        let scratch = THREADS * SHARED;
        let ptx = format!(
            "{header}\n.address_size 64\n.visible .entry cases(.param .u64 cells) {{
            .shared .align 16 .b8 scratch[{scratch}];
            .reg .b64 %own; .reg .b32 %shared, %thread, %truth; .reg .b128 %copy;
            mov.u32 %thread, %tid.x; ld.param.u64 %own, [cells]; mad.wide.u32 %own, %thread, {stride}, %own;
            mov.u32 %shared, scratch; mad.lo.u32 %shared, %thread, {SHARED}, %shared;\n{body}}}\n"
        );
        support::assemble(&ptx, "13.5", false).succeeds();
        let mut cells = self.cells.iter().map(|cell| cell.before).collect::<Vec<_>>().repeat(THREADS);
        let mut launch = Launch::default();
        launch.block = Some([THREADS as u32, 1, 1]);
        let input = Input::new("cases.ptx", ptx)?;
        let arguments = &mut [Argument::buffer(&mut cells)];
        let execution = ptxgen::run([input], &launch, arguments, &Options::default())?;
        let outcome = execution.outcome();
        if outcome.status() != Status::Success {
            return Err(outcome
                .diagnostics()
                .iter()
                .map(|each| outcome.render(each, false))
                .collect::<String>()
                .into());
        }
        let failure = |(index, cell): (usize, &Cell)| {
            let got = cells[index..].iter().step_by(self.cells.len()).find(|&&got| got != cell.after)?;
            Some((cell.line, format!("{got:0width$x} instead of {:0width$x}", cell.after, width = cell.digits)))
        };
        Ok(self.cells.iter().enumerate().filter_map(failure).collect())
    }
}

fn table(path: &Path) -> Result<(), Failed> {
    let operands = Regex::new(r"(?<role>[#=])(?<value>[0-9a-f]+)|\[(?<old>[0-9a-f]+)>(?<new>[0-9a-f]+)\]")?;
    let text = std::fs::read_to_string(path)?;
    let lines: Vec<_> = text.lines().map(|line| line.split("//").next().unwrap_or(line).trim()).collect();
    let mut kernels = Vec::new();
    for (number, &line) in (1..).zip(&lines).filter(|(_, line)| !line.is_empty()) {
        if line.starts_with(".version") {
            kernels.push(Kernel { header: line, body: String::new(), cells: Vec::new() });
        } else {
            kernels.last_mut().ok_or("a table starts with a header")?.add(number, line, &operands);
        }
    }
    let mut report = String::new();
    for kernel in &kernels {
        for (line, what) in kernel.failures()? {
            writeln!(report, "{}:{line}: {what}\n    {}", path.display(), lines[line - 1])?;
        }
    }
    if report.is_empty() { Ok(()) } else { Err(report.into()) }
}

//! From validated PTX to a [`Program`]: the kernel, and the functions and variables that it can reach.
//!
//! Decoding never fails. An instruction that cannot be executed becomes an operation that says so when a thread
//! reaches it.

mod emit;
mod frame;
mod function;
mod initialiser;
mod instructions;
mod mnemonic;
mod operand;
mod seeds;
mod symbols;
mod trace;

use rustc_hash::{FxHashMap, FxHashSet};

#[cfg(test)]
pub(super) use instructions::{WAITING, waits};
pub(super) use symbols::{Addresses, Item, Symbols};

use super::exec::{Guard, Program};
use super::registers::{LANES, Slot};
use crate::diagnostic::{Sources, Span};
use crate::ptx::Resolved;
use frame::FrameLayout;
use mnemonic::Mnemonic;

/// Why an instruction cannot be executed. It completes "ptxgen cannot execute ...".
#[derive(Debug)]
struct Unsupported(String);

type Decoded<T = ()> = Result<T, Unsupported>;

/// For what the validator refuses, or knows only from a newer PTX.
fn odd<T>() -> Decoded<T> {
    Err(Unsupported("this form of the instruction".to_owned()))
}

pub(super) struct Image {
    pub(super) program: Program,
    /// The instruction of each operation. What the driver would supply has none.
    pub(super) places: Vec<Option<Span>>,
    /// The instructions that cannot be executed.
    #[cfg(test)]
    pub(super) unsupported: Vec<Span>,
}

/// What shapes the program beside its text.
#[derive(Clone, Copy)]
pub(super) struct Request<'m> {
    pub(super) kernel: Item,
    pub(super) dynamic_shared: u32,
    /// The thread to trace, by its number in the grid, and the texts for its lines.
    pub(super) trace: Option<(u64, &'m Sources)>,
}

struct Decoder<'d, 'm> {
    symbols: &'d mut Symbols<'m>,
    request: Request<'m>,
    image: Image,
    constants: FxHashMap<u32, Slot>,
    /// The loads that only seed a compare-and-swap loop, as unit and statement.
    seeds: FxHashSet<Item>,

    /// The function that is being decoded: its unit, its number in the program, and its registers.
    unit: &'m Resolved<'m>,
    unit_number: u32,
    function: u32,
    frame: FrameLayout,

    /// The instruction that is being decoded.
    statement: u32,
    place: Option<Span>,
    guard: Option<Guard>,
    mnemonic: Mnemonic<'m>,
    /// Its outermost operands, as indices into the module's list.
    operands: Vec<usize>,
}

pub(super) fn decode<'m>(symbols: &mut Symbols<'m>, request: Request<'m>) -> Image {
    let program = Program { constants: vec![[0; LANES]], ..Program::default() };
    let units = symbols.units;
    symbols.function_number(request.kernel);
    let mut decoder = Decoder {
        symbols,
        request,
        image: Image {
            program,
            places: Vec::new(),
            #[cfg(test)]
            unsupported: Vec::new(),
        },
        constants: FxHashMap::from_iter([(0, Slot::ZERO)]),
        seeds: seeds::find(units),
        unit: &units[0],
        unit_number: 0,
        function: 0,
        frame: FrameLayout::default(),
        statement: 0,
        place: None,
        guard: None,
        mnemonic: Mnemonic::default(),
        operands: Vec::new(),
    };
    while let Some(&function) = decoder.symbols.functions.get(decoder.image.program.functions.len()) {
        decoder.function(function);
        decoder.symbols.initialise();
    }
    decoder.image
}

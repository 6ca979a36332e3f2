//! Accesses to memory of every address space, atomics, and what threads tell each other.

use crate::program::{Generator, IN_BYTES, Value};
use crate::types::{FLOATS, I1, I8, I32, I64, Type, pick, word};

/// The size of a region, to which it is also aligned.
const BYTES: u32 = 64;
const BARRIER: &str = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)";

/// Memory that only this thread writes, and all of whose bytes have a value.
#[derive(Clone)]
pub(crate) struct Region {
    space: u32,
    pointer: String,
    is_constant: bool,
}

impl std::fmt::Display for Region {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ptr addrspace({}) {}", self.space, self.pointer)
    }
}

impl Generator {
    pub(crate) fn slot(&mut self, ty: &Type, alignment: u32) -> String {
        let name = self.name("%slot");
        self.body.prologue += &format!("  {name} = alloca {ty}, align {alignment}\n");
        name
    }

    fn space(&mut self, choices: &[u32]) -> u32 {
        if self.gpu.is_some() { pick(&mut self.random, choices) } else { 0 }
    }

    fn variable(&mut self, space: u32, definition: impl std::fmt::Display) -> Region {
        let name = self.name("@g");
        let linkage = if space == 3 { "internal" } else { word(&mut self.random, " internal private") };
        self.module += &format!("{name} = {linkage} addrspace({space}) {definition}\n");
        Region { space, pointer: name, is_constant: true }
    }

    fn new_region(&mut self) -> Region {
        let ty = Type::Array(BYTES, I8.into());
        let space = self.space(&[0, 1, 3, 4, 5]);
        let threads = self.threads;
        if space == 4 {
            let contents = Type::Array(BYTES / 8, I64.into());
            let constant = contents.constant(&mut self.random);
            return self.variable(space, format_args!("constant {contents} {constant}, align {BYTES}"));
        }
        let pointer = match space {
            0 if !self.chance(4) => self.slot(&ty, BYTES),
            5 => {
                let slot = self.slot(&ty, BYTES);
                self.emit(format_args!("addrspacecast ptr {slot} to ptr addrspace(5)"))
            }
            _ => {
                let start = if space == 3 { "undef" } else { "zeroinitializer" };
                let all = self.variable(space, format_args!("global [{threads} x {ty}] {start}, align {BYTES}"));
                self.emit(format_args!("getelementptr {ty}, {all}, i32 %tid"))
            }
        };
        let region = Region { space, pointer, is_constant: false };
        let offset = self.random.u32(..(IN_BYTES - BYTES) / 16) * 16;
        let from = self.emit(format_args!("getelementptr i8, ptr %in, i64 {offset}"));
        self.line(format_args!("call void @llvm.memcpy({region}, ptr align 16 {from}, i64 {BYTES}, i1 false)"));
        region
    }

    fn generic(&mut self, region: Region) -> Region {
        let pointer = if region.space == 0 {
            region.pointer.clone()
        } else {
            self.emit(format_args!("addrspacecast {region} to ptr"))
        };
        Region { space: 0, pointer, ..region }
    }

    fn region(&mut self, is_written: bool) -> Region {
        loop {
            if self.body.regions.is_empty() || self.chance(5) {
                let region = self.new_region();
                self.body.regions.push(region);
            }
            let [one, other] = [(); 2].map(|()| pick(&mut self.random, &self.body.regions));
            match self.random.u8(..5) {
                _ if is_written && one.is_constant => {}
                0 => return self.generic(one),
                1 if !(is_written && other.is_constant) => {
                    let one = self.generic(one);
                    let other = self.generic(other);
                    let condition = self.value(&I1);
                    return Region { pointer: self.emit(format_args!("select {condition}, {one}, {other}")), ..one };
                }
                _ => return one,
            }
        }
    }

    /// An address in a region, with room for some bytes, that is a multiple of `step`.
    fn address(&mut self, is_written: bool, bytes: u32, step: u32) -> Region {
        let region = self.region(is_written);
        let width = Type::Integer(pick(&mut self.random, &[8, 16, 32, 32, 64]));
        let index = self.below(&width, (BYTES - bytes) / step + 1);
        let flags = word(&mut self.random, " inbounds");
        Region { pointer: self.emit(format_args!("getelementptr {flags} [{step} x i8], {region}, {index}")), ..region }
    }

    pub(crate) fn memory(&mut self) {
        match self.random.u8(..14) {
            0..5 => self.access(),
            5..7 => self.copy(),
            7..9 => self.atomic(),
            9 => self.round_trip(),
            10..12 => self.pun(),
            _ => self.initialised(),
        }
    }

    fn access(&mut self) {
        let ty = Some(self.number_type()).filter(|ty| ty.bits() % 8 == 0).unwrap_or(I32);
        let bytes = ty.bits() / 8;
        let is_store = self.random.bool();
        let alignment = bytes.next_power_of_two() >> pick(&mut self.random, &[0, 0, 0, 1, 5]);
        let alignment = alignment.max(1);
        let volatile = if self.chance(6) { "volatile" } else { "" };
        let at = self.address(is_store, bytes, alignment);
        let is_masked = matches!(ty, Type::Vector(..))
            && ty.lane().bits() >= 8
            && ty.lane().bits().is_power_of_two()
            && self.chance(3);
        let value = self.value(&ty);
        let mask = self.value(&ty.with_lane(I1));
        let value = self.without_nan(value);
        let aligned = format!("ptr addrspace({}) align {alignment} {}", at.space, at.pointer);
        let text = match (is_store, is_masked) {
            (true, true) => format!("call void @llvm.masked.store({value}, {aligned}, {mask})"),
            (true, false) => format!("store {volatile} {value}, {at}, align {alignment}"),
            (false, true) => format!("call {ty} @llvm.masked.load({aligned}, {mask}, {value})"),
            (false, false) => format!("load {volatile} {ty}, {at}, align {alignment}"),
        };
        if is_store {
            self.line(text);
            self.observe(&at, bytes);
        } else {
            let value = self.make(&ty, text);
            self.keep(value);
        }
    }

    /// Sometimes reads back a byte that may have been written.
    fn observe(&mut self, at: &Region, bytes: u32) {
        if self.random.bool() {
            let offset = self.random.u32(..bytes);
            let byte = self.emit(format_args!("getelementptr i8, {at}, i32 {offset}"));
            let value = self.make(&I8, format_args!("load i8, ptr addrspace({}) {byte}", at.space));
            self.keep(value);
        }
    }

    fn copy(&mut self) {
        let most = pick(&mut self.random, &[4, 16, 32, 32, BYTES]);
        let step = pick(&mut self.random, &[1, 1, 4, 16]);
        // The x86 backend passes a narrow length on without extending it.
        let widths: &[u32] = if self.gpu.is_some() { &[8, 16, 32, 64] } else { &[64] };
        let to = self.address(true, most, step);
        let width = Type::Integer(pick(&mut self.random, widths));
        let length = self.below(&width, most + 1);
        let to_aligned = format!("ptr addrspace({}) align {step} {}", to.space, to.pointer);
        let (name, from) = match self.random.u8(..3) {
            0 => ("memset", self.value(&I8).to_string()),
            1 => ("memcpy", "ptr %in".to_owned()),
            _ => ("memmove", self.address(false, most, step).to_string()),
        };
        self.line(format_args!("call void @llvm.{name}({to_aligned}, {from}, {length}, i1 false)"));
        self.observe(&to, most);
    }

    fn atomic(&mut self) {
        let ty = if self.chance(4) {
            pick(&mut self.random, &FLOATS)
        } else {
            Type::Integer(pick(&mut self.random, &[8, 16, 32, 32, 64]))
        };
        let bytes = ty.bits() / 8;
        let value = self.value(&ty);
        let at = self.address(true, bytes, bytes);
        let value = self.without_nan(value);
        let scope = if self.gpu.is_some() {
            word(&mut self.random, "  syncscope(\"block\") syncscope(\"device\")")
        } else {
            ""
        };
        let order = word(&mut self.random, "monotonic monotonic seq_cst");
        let text = match self.random.u8(..6) {
            0 => return self.line(format_args!("store atomic {value}, {at} {scope} {order}, align {bytes}")),
            1 => format!("load atomic {ty}, {at} {scope} {order}, align {bytes}"),
            2 if !ty.is_float() => {
                let expected =
                    if self.random.bool() { self.value(&ty) } else { self.make(&ty, format_args!("load {ty}, {at}")) };
                let pair = Type::Struct(vec![ty.clone(), I1], false);
                let both =
                    self.make(&pair, format_args!("cmpxchg {at}, {expected}, {value} {scope} {order} monotonic"));
                self.keep(both);
                format!("load {ty}, {at}")
            }
            _ if ty.is_float() => {
                // Small whole numbers stay clear of subnormal numbers and of NaN, for which results are open.
                let [old, value] = [(); 2].map(|()| {
                    let number = self.value(&I8);
                    self.make(&ty, format_args!("sitofp {number} to {ty}"))
                });
                self.line(format_args!("store {old}, {at}"));
                format!(
                    "atomicrmw {} {at}, {value} {scope} {order}",
                    word(&mut self.random, "fadd fsub fmax fmin xchg")
                )
            }
            _ => {
                let operations =
                    "add sub and nand or xor xchg max min umax umin uinc_wrap udec_wrap usub_cond usub_sat";
                format!("atomicrmw {} {at}, {value} {scope} {order}", word(&mut self.random, operations))
            }
        };
        let old = self.make(&ty, text);
        self.keep(old);
        self.observe(&at, bytes);
    }

    /// A value of any type goes through memory.
    fn round_trip(&mut self) {
        let ty = Type::any(&mut self.random, 2);
        let space = self.space(&[0, 0, 1, 3]);
        let threads = self.threads;
        let pointer = if space == 0 {
            self.slot(&ty, 32)
        } else {
            let all = self.variable(space, format_args!("global [{threads} x {ty}] undef"));
            self.emit(format_args!("getelementptr {ty}, {all}, i32 %tid"))
        };
        let at = Region { space, pointer, is_constant: false };
        let value = self.value(&ty);
        self.line(format_args!("store volatile {value}, {at}"));
        let again = self.make(&ty, format_args!("load {ty}, {at}"));
        self.keep(again);
    }

    /// Memory is read as other types than it was written as, at offsets that the optimiser knows. Padding is among what
    /// is read, so no later code uses the values.
    fn pun(&mut self) {
        let whole = Some(self.number_type()).filter(|ty| ty.bits() % 8 == 0).unwrap_or(I64);
        let room = Type::Array(BYTES / 8, I64.into());
        let start = pick(&mut self.random, &[0, 0, 0, 4, 8]);
        let ty = Type::Struct(vec![Type::any(&mut self.random, 1), whole.clone(), room], self.random.bool());
        let memory = if self.chance(4) {
            let space = self.space(&[0, 1, 4]);
            let constant = ty.constant(&mut self.random);
            self.variable(space, format_args!("constant {ty} {constant}"))
        } else {
            Region { space: 0, pointer: self.slot(&ty, 8), is_constant: false }
        };
        let stores = if memory.is_constant { 0 } else { self.random.usize(1..3) };
        for turn in 0..stores + self.random.usize(1..3) {
            for (offset, part) in self.tiling(&whole) {
                let at = self.emit(format_args!("getelementptr i8, {memory}, i32 {}", start + offset));
                let at = Region { pointer: at, ..memory };
                if turn >= stores {
                    let value = self.make(&part, format_args!("load {part}, {at}, align 1"));
                    self.store(&value);
                } else if self.random.bool() {
                    let constant = part.constant(&mut self.random);
                    self.line(format_args!("store {part} {constant}, {at}, align 1"));
                } else {
                    let value = self.value(&part);
                    self.line(format_args!("store {value}, {at}, align 1"));
                }
            }
        }
    }

    /// Types that cover the bytes of one, with their offsets: itself, equal integers, or any numbers.
    fn tiling(&mut self, whole: &Type) -> Vec<(u32, Type)> {
        let bytes = whole.bits() / 8;
        let kind = self.random.u8(..3);
        let counts: Vec<_> =
            (bytes.div_ceil(16)..=bytes).filter(|&count| bytes.is_multiple_of(count)).take(3).collect();
        let equal = Type::Integer(whole.bits() / pick(&mut self.random, &counts));
        let mut parts = Vec::new();
        let mut offset = 0;
        while offset < bytes {
            let part = match kind {
                0 => whole.clone(),
                1 => equal.clone(),
                _ => Some(Type::number(&mut self.random)).filter(|ty| ty.bits() % 8 == 0).unwrap_or(I32),
            };
            let size = part.bits() / 8;
            parts.push((offset, part));
            offset += size;
        }
        parts
    }

    /// Reads an element of a variable, perhaps through a pointer that another variable starts with.
    fn initialised(&mut self) {
        let element = Type::any(&mut self.random, 2);
        let length = self.random.u32(1..4);
        let space = self.space(&[0, 1, 4]);
        let ty = Type::Array(length, element.clone().into());
        let kind = word(&mut self.random, "global constant");
        let constant = ty.constant(&mut self.random);
        let mut table = self.variable(space, format_args!("{kind} {ty} {constant}"));
        if self.chance(3) {
            let pointer = if space == 0 { table.to_string() } else { format!("ptr addrspacecast ({table} to ptr)") };
            let before = Type::number(&mut self.random);
            let space = self.space(&[1, 4]);
            let holder = format!("{{ {before}, ptr }}");
            let constant = before.constant(&mut self.random);
            let outer = self.variable(space, format_args!("global {holder} {{ {before} {constant}, {pointer} }}"));
            let field = self.emit(format_args!("getelementptr {holder}, {outer}, i32 0, i32 1"));
            table = Region {
                space: 0,
                pointer: self.emit(format_args!("load ptr, ptr addrspace({space}) {field}")),
                ..table
            };
        }
        let index = self.below(&I32, length);
        let at = self.emit(format_args!("getelementptr {element}, {table}, {index}"));
        let value = self.make(&element, format_args!("load {element}, ptr addrspace({}) {at}", table.space));
        self.keep(value);
    }

    /// All threads of the block take part.
    pub(crate) fn exchange(&mut self) {
        let threads = self.threads;
        let value = self.value(&I32);
        let result: Value = match self.random.u8(..4) {
            0 if threads.is_multiple_of(32) => {
                let mode = word(&mut self.random, "idx bfly down");
                let lane = self.below(&I32, 32);
                self.make(
                    &I32,
                    format_args!("call i32 @llvm.nvvm.shfl.sync.{mode}.i32(i32 -1, {value}, {lane}, i32 31)"),
                )
            }
            1 if threads.is_multiple_of(32) => {
                let condition = self.value(&I1);
                self.make(&I32, format_args!("call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, {condition})"))
            }
            2 => {
                let ty = Type::Integer(pick(&mut self.random, &[8, 16, 32, 64]));
                let total = self.variable(1, format_args!("global {ty} 5"));
                let value = self.value(&ty);
                let operation = word(&mut self.random, "add sub and or xor max umin");
                self.emit(format_args!("atomicrmw {operation} {total}, {value} monotonic"));
                self.line(BARRIER);
                self.make(&ty, format_args!("load {ty}, {total}"))
            }
            _ => {
                let ty = Type::any(&mut self.random, 1);
                let all = self.variable(3, format_args!("global [{threads} x {ty}] undef"));
                let value = self.value(&ty);
                let own = self.emit(format_args!("getelementptr {ty}, {all}, i32 %tid"));
                self.line(format_args!("store {value}, ptr addrspace(3) {own}"));
                self.line(BARRIER);
                let other = self.below(&I32, threads);
                let other = self.emit(format_args!("getelementptr {ty}, {all}, {other}"));
                self.make(&ty, format_args!("load {ty}, ptr addrspace(3) {other}"))
            }
        };
        self.keep(result);
    }
}

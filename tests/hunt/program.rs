//! A random module whose results are defined: a kernel `k(in, out, ...)`, with its functions and variables.
//!
//! Each thread reads its own part of `in`, and stores many of the values that it computes into its own part of `out`.

use fastrand::Rng;

use crate::types::{I1, I8, I32, I64, Type, pick, word};

/// The bytes of `in` and of `out` that one thread has.
pub(crate) const IN_BYTES: u32 = 256;
pub(crate) const OUT_BYTES: u32 = 4096;

#[derive(Clone)]
pub(crate) struct Value {
    pub(crate) ty: Type,
    pub(crate) name: String,
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

/// The function that is being written.
#[derive(Default)]
pub(crate) struct Body {
    /// What goes at the start of the entry block, and what follows.
    pub(crate) prologue: String,
    pub(crate) code: String,
    pub(crate) block: String,
    /// Those that dominate the end of the code.
    pub(crate) values: Vec<Value>,
    pub(crate) regions: Vec<crate::memory::Region>,
    /// How deep in branches, loops and calls the end of the code is.
    pub(crate) depth: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arithmetic {
    /// Every result is given to the bit.
    Exact,
    /// With fast-math flags and math functions, so that results have errors and may be poison.
    Approximate,
    /// Only what indices and addresses are made of, with flags that may make them poison.
    Indices,
}

pub(crate) struct Generator {
    pub(crate) random: Rng,
    /// Without one, the module is for the host: it has one thread, one address space and no variadic function.
    pub(crate) gpu: Option<u32>,
    pub(crate) threads: u32,
    pub(crate) arithmetic: Arithmetic,
    pub(crate) module: String,
    pub(crate) body: Body,
    names: u32,
    stored: u32,
}

/// `gpu` is the number of the oldest that it must compile for.
pub(crate) fn generate(seed: u64, gpu: Option<u32>, arithmetic: Arithmetic) -> String {
    if arithmetic == Arithmetic::Indices {
        return crate::indices::generate(seed);
    }
    let mut random = Rng::with_seed(seed);
    let threads = if gpu.is_some() { pick(&mut random, &[1, 1, 1, 1, 1, 3, 32, 64]) } else { 1 };
    let mut generator = Generator {
        random,
        gpu,
        threads,
        arithmetic,
        module: String::new(),
        body: Body::default(),
        names: 0,
        stored: 0,
    };
    generator.kernel();
    generator.module
}

impl Generator {
    pub(crate) fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub(crate) fn chance(&mut self, one_in: u32) -> bool {
        self.random.u32(..one_in) == 0
    }

    pub(crate) fn line(&mut self, text: impl std::fmt::Display) {
        self.body.code += &format!("  {text}\n");
    }

    /// Adds an instruction, and returns the name of its result.
    pub(crate) fn emit(&mut self, text: impl std::fmt::Display) -> String {
        let name = self.name("%v");
        self.line(format_args!("{name} = {text}"));
        name
    }

    pub(crate) fn make(&mut self, ty: &Type, text: impl std::fmt::Display) -> Value {
        Value { ty: ty.clone(), name: self.emit(text) }
    }

    pub(crate) fn start_block(&mut self, label: &str) {
        self.body.code += &format!("{label}:\n");
        self.body.block = label.to_owned();
    }

    /// Lets later code use a value, and mostly stores it.
    pub(crate) fn keep(&mut self, value: Value) {
        if !self.chance(3) {
            self.store(&value);
        }
        self.body.values.push(value);
    }

    pub(crate) fn store(&mut self, value: &Value) {
        for (index, part) in value.ty.parts().iter().enumerate() {
            let part = self.make(part, format_args!("extractvalue {value}, {index}"));
            self.store(&part);
        }
        let bytes = if value.ty.parts().is_empty() { value.ty.bits().div_ceil(8).next_power_of_two() } else { return };
        let offset = self.stored.next_multiple_of(bytes);
        if offset + bytes <= OUT_BYTES {
            self.stored = offset + bytes;
            let at = self.emit(format_args!("getelementptr i8, ptr %out, i64 {offset}"));
            let alignment = pick(&mut self.random, &[bytes, bytes, bytes, 1]);
            self.line(format_args!("store {value}, ptr {at}, align {alignment}"));
        }
    }

    /// One that the code has, a constant, or one from `in`.
    pub(crate) fn value(&mut self, ty: &Type) -> Value {
        let known: Vec<_> = self.body.values.iter().rev().filter(|each| each.ty == *ty).take(4).cloned().collect();
        match self.random.u8(..8) {
            0..5 if !known.is_empty() => pick(&mut self.random, &known),
            5 => Value { ty: ty.clone(), name: ty.constant(&mut self.random) },
            _ => self.input(ty),
        }
    }

    pub(crate) fn input(&mut self, ty: &Type) -> Value {
        if !ty.parts().is_empty() {
            let mut whole = Value { ty: ty.clone(), name: "poison".to_owned() };
            for (index, part) in ty.parts().iter().enumerate() {
                let part = self.value(part);
                whole = self.make(ty, format_args!("insertvalue {whole}, {part}, {index}"));
            }
            return whole;
        }
        let bytes = ty.bits().div_ceil(8).next_power_of_two();
        let offset = self.random.u32(..IN_BYTES / bytes) * bytes;
        let at = self.emit(format_args!("getelementptr inbounds i8, ptr %in, i64 {offset}"));
        if ty.bits().is_multiple_of(8) {
            return self.make(ty, format_args!("load {ty}, ptr {at}, align {bytes}"));
        }
        let wide = self.emit(format_args!("load i{}, ptr {at}, align {bytes}", 8 * bytes));
        let bits = self.emit(format_args!("trunc i{} {wide} to i{}", 8 * bytes, ty.bits()));
        self.make(ty, format_args!("bitcast i{} {bits} to {ty}", ty.bits()))
    }

    /// Mostly the type of a recent value, so that operations build on each other.
    pub(crate) fn number_type(&mut self) -> Type {
        let recent = self.body.values.iter().rev().map(|each| each.ty.clone()).filter(|ty| ty.parts().is_empty());
        let recent: Vec<_> = recent.take(3).collect();
        if recent.is_empty() || self.chance(4) {
            Type::number(&mut self.random)
        } else {
            pick(&mut self.random, &recent)
        }
    }

    /// An integer below a bound.
    pub(crate) fn below(&mut self, ty: &Type, bound: u32) -> Value {
        if self.chance(3) {
            return Value { ty: ty.clone(), name: self.random.u32(..bound).to_string() };
        }
        let any = self.value(ty);
        self.make(
            ty,
            if bound.is_power_of_two() { format!("and {any}, {}", bound - 1) } else { format!("urem {any}, {bound}") },
        )
    }

    pub(crate) fn statements(&mut self, count: u32) {
        for _ in 0..count {
            let may_nest = self.body.depth < 2;
            match self.random.u8(..40) {
                0..2 if may_nest => self.branch(),
                2 if may_nest => self.repeat(),
                3..6 if may_nest => self.call(),
                6 if self.gpu.is_some() => self.variadic_call(),
                7..9 if self.body.depth == 0 && self.threads > 1 => self.exchange(),
                9..16 => self.memory(),
                _ => {
                    let value = self.arithmetic();
                    self.keep(value);
                }
            }
        }
    }

    /// Code whose values are not seen after it, but for the one that is returned.
    fn nested(&mut self, ty: &Type) -> Value {
        let known = (self.body.values.len(), self.body.regions.len());
        let count = self.random.u32(..4);
        self.body.depth += 1;
        self.statements(count);
        let result = self.value(ty);
        self.body.depth -= 1;
        self.body.values.truncate(known.0);
        self.body.regions.truncate(known.1);
        result
    }

    fn branch(&mut self) {
        let ty = Type::any(&mut self.random, 1);
        let end = self.name("end");
        let labels: Vec<_> = (0..pick(&mut self.random, &[2, 2, 3, 6])).map(|_| self.name("arm")).collect();
        if let [one, other] = &labels[..] {
            let condition = self.value(&I1);
            self.line(format_args!("br {condition}, label %{one}, label %{other}"));
        } else {
            let width = Type::Integer(pick(&mut self.random, &[5, 8, 16, 32, 64]));
            let number = self.below(&width, 8);
            let cases: String =
                (1..).zip(&labels[1..]).map(|(case, label)| format!("{width} {case}, label %{label} ")).collect();
            self.line(format_args!("switch {number}, label %{} [ {cases}]", labels[0]));
        }
        let arm = |label: &String| {
            self.start_block(label);
            let value = self.nested(&ty);
            self.line(format_args!("br label %{end}"));
            format!("[ {}, %{} ]", value.name, self.body.block)
        };
        let incoming: Vec<_> = labels.iter().map(arm).collect();
        self.start_block(&end);
        let merged = self.make(&ty, format_args!("phi {ty} {}", incoming.join(", ")));
        self.keep(merged);
    }

    fn repeat(&mut self) {
        let ty = self.number_type();
        let counter = Type::Integer(pick(&mut self.random, &[8, 16, 32, 32, 64]));
        let first = self.value(&ty);
        let last = self.below(&counter, 6);
        let [head, latch, end, index, next, carried, result] =
            ["loop", "latch", "end", "%v", "%v", "%v", "%v"].map(|stem| self.name(stem));
        let before = self.body.block.clone();
        self.line(format_args!("br label %{head}"));
        self.start_block(&head);
        self.line(format_args!("{index} = phi {counter} [ 0, %{before} ], [ {next}, %{latch} ]"));
        self.line(format_args!("{carried} = phi {ty} [ {}, %{before} ], [ {result}, %{latch} ]", first.name));
        let index = Value { ty: counter, name: index };
        let carried = Value { ty: ty.clone(), name: carried };
        self.body.values.extend([index.clone(), carried.clone()]);
        let step = self.nested(&ty);
        self.line(format_args!("br label %{latch}"));
        self.start_block(&latch);
        let operation = word(&mut self.random, if ty.is_float() { "fadd fmul" } else { "add xor mul sub" });
        self.line(format_args!("{result} = {operation} {carried}, {}", step.name));
        self.line(format_args!("{next} = add nuw nsw {index}, 1"));
        let more = self.emit(format_args!("icmp ult {index}, {}", last.name));
        self.line(format_args!("br i1 {more}, label %{head}, label %{end}"));
        self.start_block(&end);
        self.keep(Value { ty, name: result });
    }

    /// Writes a function, whose code `write` adds.
    pub(crate) fn function(&mut self, head: String, write: impl FnOnce(&mut Self)) {
        let body = Body { block: "entry".to_owned(), depth: self.body.depth + 1, ..Body::default() };
        let caller = std::mem::replace(&mut self.body, body);
        write(self);
        let Body { prologue, code, .. } = std::mem::replace(&mut self.body, caller);
        self.module += &format!("define {head} {{\nentry:\n{prologue}{code}}}\n");
    }

    /// A parameter: how it is declared, its type, and whether that is `byval`.
    fn parameter(&mut self) -> (String, Type, bool) {
        let ty = Type::any(&mut self.random, 2);
        match ty {
            _ if self.chance(4) => {
                (format!("ptr byval({ty}) align {}", pick(&mut self.random, &[32, 32, 64])), ty, true)
            }
            Type::Integer(..32) => (format!("{ty} {}", word(&mut self.random, " signext zeroext")), ty, false),
            _ => (ty.to_string(), ty, false),
        }
    }

    fn receive(&mut self, parameters: &[(String, Type, bool)]) {
        for (index, (_, ty, is_by_value)) in parameters.iter().enumerate() {
            let mut value = Value { ty: ty.clone(), name: format!("%p{index}") };
            if *is_by_value {
                value = self.make(ty, format_args!("load {ty}, ptr %p{index}"));
                // The callee has a copy of its own.
                if self.chance(3) {
                    let other = self.input(ty);
                    self.line(format_args!("store volatile {other}, ptr %p{index}"));
                }
            }
            self.keep(value);
        }
    }

    fn call(&mut self) {
        let parameters: Vec<_> = (0..self.random.u8(..4)).map(|_| self.parameter()).collect();
        let list: String =
            parameters.iter().enumerate().map(|(index, (text, ..))| format!(", {text} %p{index}")).collect();
        let result = Type::any(&mut self.random, 2);
        let names: Vec<_> = (0..pick(&mut self.random, &[1, 1, 2])).map(|_| self.name("@f")).collect();
        for name in &names {
            let linkage = word(&mut self.random, " internal internal");
            let inlining = word(&mut self.random, " noinline noinline");
            self.function(
                format!("{linkage} {result} {name}(ptr %in, ptr %out, i32 %tid{list}) {inlining}"),
                |generator| {
                    generator.receive(&parameters);
                    let value = generator.nested(&result);
                    generator.line(format_args!("ret {value}"));
                },
            );
        }
        let mut callee = names[0].clone();
        if let [one, other] = &names[..] {
            let condition = self.value(&I1);
            callee = self.emit(format_args!("select {condition}, ptr {one}, ptr {other}"));
        }
        let mut arguments = String::new();
        for (text, ty, is_by_value) in &parameters {
            let mut value = self.value(ty);
            if *is_by_value {
                let slot = self.slot(ty, 64);
                self.line(format_args!("store {value}, ptr {slot}"));
                value.name = slot;
            }
            arguments += &format!(", {text} {}", value.name);
        }
        let value = self.make(&result, format_args!("call {result} {callee}(ptr %in, ptr %out, i32 %tid{arguments})"));
        self.keep(value);
    }

    fn variadic_call(&mut self) {
        let choices = [
            I32,
            I64,
            Type::Float("double", 64),
            Type::Integer(128),
            Type::Vector(4, I32.into()),
            Type::Vector(2, I8.into()),
        ];
        let types: Vec<_> = (0..self.random.u8(1..5)).map(|_| pick(&mut self.random, &choices)).collect();
        let name = self.name("@f");
        self.function(format!("internal void {name}(ptr %out, ...)"), |generator| {
            let mut list = generator.slot(&I64, 8);
            generator.line(format_args!("call void @llvm.va_start(ptr {list})"));
            for ty in &types {
                if generator.chance(5) {
                    let copy = generator.slot(&I64, 8);
                    generator.line(format_args!("call void @llvm.va_copy(ptr {copy}, ptr {list})"));
                    list = copy;
                }
                let value = generator.make(ty, format_args!("va_arg ptr {list}, {ty}"));
                generator.store(&value);
            }
            generator.line("ret void");
        });
        let arguments: String = types.iter().map(|ty| format!(", {}", self.value(ty))).collect();
        self.line(format_args!("call void (ptr, ...) {name}(ptr %out{arguments})"));
    }

    fn kernel(&mut self) {
        if self.gpu.is_none() {
            return self.function("void @k(ptr %in, ptr %out)".to_owned(), |generator| {
                generator.body.depth = 0;
                generator.line("%tid = add i32 0, 0");
                generator.statements(16);
                generator.line("ret void");
            });
        }
        let pointers = word(&mut self.random, "64 64 64 64 short 32");
        self.module += match pointers {
            // No ptxas takes them for the newer GPUs.
            "32" if self.gpu < Some(90) => "target triple = \"nvptx-nvidia-cuda\"\n",
            "short" => {
                "target datalayout = \"e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64\"\n"
            }
            _ => "",
        };
        let parameters: Vec<_> = (0..self.random.u8(..3)).map(|_| self.parameter()).collect();
        let list: String =
            parameters.iter().enumerate().map(|(index, (text, ..))| format!(", {text} %p{index}")).collect();
        let threads = self.threads;
        let aliasing = word(&mut self.random, " noalias");
        let head =
            format!("ptx_kernel void @k(ptr {aliasing} %inputs, ptr %outputs{list}) \"nvvm.reqntid\"=\"{threads}\"");
        self.function(head, |generator| {
            generator.body.depth = 0;
            generator.line(if threads > 1 {
                "%tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()"
            } else {
                "%tid = add i32 0, 0"
            });
            generator.line(format_args!("%in = getelementptr [{IN_BYTES} x i8], ptr %inputs, i32 %tid"));
            generator.line(format_args!("%out = getelementptr [{OUT_BYTES} x i8], ptr %outputs, i32 %tid"));
            generator.receive(&parameters);
            generator.statements(16);
            generator.line("ret void");
        });
    }
}

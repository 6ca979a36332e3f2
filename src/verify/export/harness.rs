//! Writes the functions that the device runs for the interpreter.
//!
//! Each is a stub, which loads its operands from the thread's mailbox, makes one call, and stores the result there. So an
//! NVVM intrinsic or inline assembly means the PTX that it stands for, and barriers and warp operations work as in any
//! other kernel.

use rustc_hash::FxHashMap;

use crate::llvm::{AttributeIndex, Instruction, Layout, Module, Type, TypeKind, Value};
use crate::machine::guest::MAILBOX_ALIGNMENT;
use crate::verify::program::{Harness, StubText, stub_name};

pub(super) struct StubWriter {
    harness: Harness,
    /// By the code of each stub.
    indices: FxHashMap<String, usize>,
}

/// How the stub for a call is used.
pub(super) struct Written {
    pub(super) index: usize,
    /// Where its operands go in the mailbox, and how much of that it needs.
    pub(super) offsets: Vec<u64>,
    pub(super) mailbox_bytes: u64,
}

/// Constant integers and metadata are part of a stub, since some must be immediates. Other arguments are its operands.
pub(super) fn is_operand(argument: &Value<'_>) -> bool {
    argument.as_integer().is_none() && argument.ty().has_fixed_size()
}

/// A named struct is spelt out, since the harness does not define it.
fn spell(ty: Type<'_>) -> String {
    let fields = || ty.fields().map(spell).collect::<Vec<_>>().join(", ");
    match ty.kind() {
        TypeKind::Struct if ty.is_packed() => format!("<{{ {} }}>", fields()),
        TypeKind::Struct => format!("{{ {} }}", fields()),
        TypeKind::Array(element, length) => format!("[{length} x {}]", spell(element)),
        _ => ty.to_string(),
    }
}

/// The attributes that decide how an argument is passed, with a space before them.
fn passing(call: Instruction<'_>, index: usize) -> String {
    let attributes = call.attributes();
    if let Some(ty) = attributes.byval_type(index) {
        return format!(" byval({}) align {}", spell(ty), attributes.alignment(index).unwrap_or(1));
    }
    let has = |name: &&str| attributes.has(AttributeIndex::Parameter(index), name);
    ["signext", "zeroext"].into_iter().find(has).map(|name| format!(" {name}")).unwrap_or_default()
}

impl StubWriter {
    pub(super) fn new(module: &Module<'_>) -> Self {
        let header =
            format!("target triple = \"{}\"\ntarget datalayout = \"{}\"\n", module.triple(), module.layout_text());
        Self { harness: Harness { header, stubs: Vec::new() }, indices: FxHashMap::default() }
    }

    pub(super) fn add(&mut self, call: Instruction<'_>, layout: &Layout) -> Written {
        let mut code = String::new();
        let mut arguments = Vec::new();
        let mut offsets = Vec::new();
        let mut end = 0;
        for (index, value) in call.arguments().into_iter().enumerate() {
            let attributes = passing(call, index);
            if !is_operand(&value) {
                arguments.push(value.to_string().replacen(' ', &format!("{attributes} "), 1));
                continue;
            }
            let ty = spell(value.ty());
            code += &format!("%at{end} = getelementptr i8, ptr %mailbox, i32 {end}\n");
            code += &format!("%value{end} = load {ty}, ptr %at{end}\n");
            arguments.push(format!("{ty}{attributes} %value{end}"));
            offsets.push(end);
            end += layout.size(value.ty()).max(1).next_multiple_of(MAILBOX_ALIGNMENT);
        }
        let (result, parameters, is_variadic) = call.called_type().signature();
        let list = |attributes: &dyn Fn(usize) -> String| {
            let fixed = parameters.iter().enumerate().map(|(index, &ty)| spell(ty) + &attributes(index));
            fixed.chain(is_variadic.then(|| "...".to_owned())).collect::<Vec<_>>().join(", ")
        };
        let ty = spell(result);
        let callee = match call.callee() {
            Some(callee) => format!("@{}", callee.name()),
            None => call.called().to_string().trim_start_matches("ptr ").to_owned(),
        };
        let statement = format!("call {ty} ({}) {callee}({})\n", list(&|_| String::new()), arguments.join(", "));
        if result.kind() == TypeKind::Void {
            code += &statement;
        } else {
            code += &format!("%result = {statement}store {ty} %result, ptr %mailbox\n");
            end = end.max(layout.size(result));
        }
        let stubs = &mut self.harness.stubs;
        let index = *self.indices.entry(code).or_insert_with_key(|code| {
            let name = stub_name(stubs.len());
            let definition =
                format!("define void @{name}(ptr align {MAILBOX_ALIGNMENT} %mailbox) {{\n{code}ret void\n}}\n");
            let needs_declaration = call.callee().is_some_and(|callee| !callee.is_intrinsic());
            let declaration =
                needs_declaration.then(|| format!("declare {ty} {callee}({})\n", list(&|index| passing(call, index))));
            stubs.push(StubText { definition, declaration });
            stubs.len() - 1
        });
        Written { index, offsets, mailbox_bytes: end }
    }

    pub(super) fn finish(self) -> Harness {
        self.harness
    }
}

//! The IR of the functions that the device runs for the interpreter.
//!
//! Each is a stub, which loads its operands from the thread's mailbox, makes one call, and stores the result there. So an
//! NVVM intrinsic or inline assembly means the PTX that it stands for, and barriers and warp operations work as in any
//! other kernel.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::llvm::{Instruction, Layout, Module, Type, TypeKind};
use crate::machine::guest::MAILBOX_ALIGNMENT;
use crate::verify::program::stub_name;

/// An operand may point to a local variable of the interpreter's. The compiler allows for that, as atomics need, only in
/// a module where the address of some local variable escapes. Nothing calls this function.
const ESCAPE: &str =
    "define void @__ptxgen_escape(ptr %to) {\n%local = alloca i8\nstore ptr %local, ptr %to\nret void\n}\n";

#[derive(Default)]
pub(super) struct Harness {
    /// The code of each stub, with its index.
    stubs: FxHashMap<String, usize>,
    declarations: BTreeSet<String>,
    pub(super) mailbox_bytes: u64,
}

/// A named struct is spelt out, since the harness does not define it.
fn spell(ty: Type<'_>) -> String {
    let fields = || ty.fields().map(spell).collect::<Vec<_>>().join(", ");
    match ty.kind() {
        TypeKind::Struct if ty.is_packed() => format!("<{{ {} }}>", fields()),
        TypeKind::Struct => format!("{{ {} }}", fields()),
        _ => ty.to_string(),
    }
}

impl Harness {
    /// Returns the index of the stub for a call, and where its operands go in the mailbox.
    pub(super) fn add(&mut self, call: Instruction<'_>, layout: &Layout) -> (usize, Vec<u64>) {
        let mut code = String::new();
        let mut arguments = Vec::new();
        let mut offsets = Vec::new();
        let mut end = 0;
        for value in call.arguments() {
            if value.as_integer().is_some() {
                arguments.push(value.to_string());
                continue;
            }
            let ty = spell(value.ty());
            code += &format!("%at{end} = getelementptr i8, ptr %mailbox, i32 {end}\n");
            code += &format!("%value{end} = load {ty}, ptr %at{end}\n");
            arguments.push(format!("{ty} %value{end}"));
            offsets.push(end);
            end += layout.size(value.ty()).max(1).next_multiple_of(MAILBOX_ALIGNMENT);
        }
        let (result, parameters, is_variadic) = call.called_type().signature();
        let parameters: Vec<_> =
            parameters.into_iter().map(spell).chain(is_variadic.then(|| "...".to_owned())).collect();
        let parameters = parameters.join(", ");
        let ty = spell(result);
        let callee = match call.callee() {
            Some(callee) => {
                let declaration = format!("declare {ty} @{}({parameters})\n", callee.name());
                self.declarations.extend((!callee.is_intrinsic()).then_some(declaration));
                format!("@{}", callee.name())
            }
            None => call.called().to_string().trim_start_matches("ptr ").to_owned(),
        };
        let statement = format!("call {ty} ({parameters}) {callee}({})\n", arguments.join(", "));
        if result.kind() == TypeKind::Void {
            code += &statement;
        } else {
            code += &format!("%result = {statement}store {ty} %result, ptr %mailbox\n");
            end = end.max(layout.size(result));
        }
        let next = self.stubs.len();
        self.mailbox_bytes = self.mailbox_bytes.max(end);
        (*self.stubs.entry(code).or_insert(next), offsets)
    }

    pub(super) fn stub_count(&self) -> usize {
        self.stubs.len()
    }

    pub(super) fn text(&self, module: &Module<'_>) -> String {
        let mut stubs: Vec<_> = self.stubs.iter().map(|(code, &index)| (index, code)).collect();
        stubs.sort();
        let define = |(index, code): (usize, &String)| {
            format!(
                "define void @{}(ptr align {MAILBOX_ALIGNMENT} %mailbox) {{\n{code}ret void\n}}\n",
                stub_name(index)
            )
        };
        let definitions: String = stubs.into_iter().map(define).collect();
        let declarations = String::from_iter(self.declarations.clone());
        let triple = module.triple();
        let layout = module.layout_text();
        format!("target triple = \"{triple}\"\ntarget datalayout = \"{layout}\"\n{declarations}{definitions}{ESCAPE}")
    }
}

//! The IR of the kernel that the executor runs for the interpreter.
//!
//! It is a loop that asks the interpreter what to do next: to end, to ask again, or to run a stub. A stub loads its
//! operands from the thread's mailbox, makes one call, and stores the result there. So an NVVM intrinsic or inline
//! assembly means the PTX that it stands for, and barriers and warp operations work as in any other kernel.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::llvm::{Instruction, Layout, Module, Type, TypeKind};
use crate::verify::program::{EXIT, FIRST_STUB, GUEST_COMMENT};

/// The alignment of the widest operand.
const MAILBOX_ALIGNMENT: u64 = 128;

#[derive(Default)]
pub(super) struct Harness {
    /// The code of each stub, with NUL where the names of its values get a prefix.
    stubs: FxHashMap<String, usize>,
    declarations: BTreeSet<String>,
    mailbox_bytes: u64,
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
            code += &format!("%\0at{end} = getelementptr i8, ptr %mailbox, i32 {end}\n");
            code += &format!("%\0value{end} = load {ty}, ptr %\0at{end}\n");
            arguments.push(format!("{ty} %\0value{end}"));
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
            code += &format!("%\0result = {statement}store {ty} %\0result, ptr %mailbox\n");
            end = end.max(layout.size(result));
        }
        let next = self.stubs.len();
        self.mailbox_bytes = self.mailbox_bytes.max(end);
        (*self.stubs.entry(code).or_insert(next), offsets)
    }

    pub(super) fn text(&self, module: &Module<'_>) -> String {
        let mut stubs: Vec<_> = self.stubs.iter().map(|(code, &number)| (FIRST_STUB + number as u32, code)).collect();
        stubs.sort();
        let cases: String = stubs.iter().map(|(number, _)| format!("i32 {number}, label %stub{number} ")).collect();
        let block = |(number, code): &(u32, &String)| {
            format!("stub{number}:\n{}br label %ask\n", code.replace('\0', &format!("stub{number}.")))
        };
        let blocks: String = stubs.iter().map(block).collect();
        let declarations = String::from_iter(self.declarations.clone());
        let triple = module.triple();
        let layout = module.layout_text();
        let bytes = self.mailbox_bytes + MAILBOX_ALIGNMENT;
        format!(
            "target triple = \"{triple}\"\ntarget datalayout = \"{layout}\"\n{declarations}\
             define ptx_kernel void @__ptxgen_guest() {{\n\
             %mailbox = alloca [{bytes} x i8], align {MAILBOX_ALIGNMENT}\n\
             %address = ptrtoint ptr %mailbox to i64\n\
             br label %ask\n\
             ask:\n\
             %next = call i32 asm sideeffect \"{GUEST_COMMENT} $0, $1;\", \"=r,l,~{{memory}}\"(i64 %address)\n\
             switch i32 %next, label %ask [ i32 {EXIT}, label %end {cases}]\n\
             {blocks}end:\nret void\n}}\n"
        )
    }
}

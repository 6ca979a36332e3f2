//! What old IR and NVVM IR call and LLVM lacks: retired intrinsics, those of libNVVM, and `mad` without a rounding.
//!
//! This runs on each input as it is read. libNVVM's are in <https://docs.nvidia.com/cuda/nvvm-ir-spec/>.

use super::hmma;
use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::ir::Origins;
use crate::llvm::{Editor, Instruction, Module};
use crate::release::LLVM_RELEASE;

const SHUFFLE: &str = "(i32 %a, i32 %c, i32 %d, i32 %e)\nret %R %r";
const FLAG: &str = "(i32 %a, i1 %c)\n%r = insertvalue %R zeroinitializer, i1 %v, 1\nret %R %r";
const BALLOT: &str = "(i32 %a, i1 %c)\n%r = insertvalue %R zeroinitializer, i32 %v, 0\nret %R %r";

/// The code for each value of the second argument, or for any if there is only one.
fn replacement(name: &str, signature: &str) -> Option<Vec<String>> {
    let one = |code: String| Some(vec![code]);
    let barrier = "call void @llvm.nvvm.barrier.cta.sync.aligned.all";
    match (name, signature) {
        ("cuda.syncthreads", "void ()") => one(format!("{barrier}(i32 0)")),
        ("ptx.bar.sync", "void (i32)") => one(format!("{barrier}(i32 %a)")),
        (_, "i32 ()" | "i64 ()") if name.starts_with("ptx.read.") => {
            let register = format!("llvm.nvvm.read.ptx.sreg.{}", &name["ptx.read.".len()..]);
            let fits = (signature == "i64 ()") == name.ends_with("64");
            (fits && crate::llvm::nvvm_intrinsics().lines().any(|known| known == register))
                .then(|| vec![format!("%r = call %R @{register}()\nret %R %r")])
        }
        (_, _)
            if name.starts_with("nvvm.reflect.p") && signature.starts_with("i32 (ptr") && !signature.contains(',') =>
        {
            let generic = if signature == "i32 (ptr)" { "bitcast" } else { "addrspacecast" };
            one(format!("%p = {generic} %A %a to ptr\n%r = call i32 @llvm.nvvm.reflect(ptr %p)\nret i32 %r"))
        }
        ("nvvm.isspacep.grid_const", "i1 (ptr)") => {
            one("%x = ptrtoint ptr %a to i64\n%r = call i1 asm \"isspacep.param $0, $1;\", \"=b,l\"(i64 %x)\nret i1 %r"
                .to_owned())
        }
        ("nvvm.membar", "void (i32)") => {
            Some(by_flags(&[(0, "membar.gl"), (1, "membar.cta"), (2, "membar.sys"), (4, "fence.sc.cluster")]))
        }
        // PTX has no relaxed wait, and one that acquires does no harm.
        ("nvvm.cluster.barrier", "void (i32)") => Some(by_flags(&[
            (0, "barrier.cluster.arrive"),
            (1, "barrier.cluster.wait"),
            (16, "barrier.cluster.arrive.relaxed"),
            (17, "barrier.cluster.wait"),
        ])),
        ("nvvm.shfl.sync.i32", "{ i32, i1 } (i32, i32, i32, i32, i32)") => Some(
            ["idx", "up", "down", "bfly"]
                .map(|mode| format!("%r = call %R @llvm.nvvm.shfl.sync.{mode}.i32p{SHUFFLE}"))
                .into(),
        ),
        ("nvvm.vote.sync", "{ i32, i1 } (i32, i32, i1)") => {
            let flags = ["all", "any", "uni"].map(|mode| format!("%v = call i1 @llvm.nvvm.vote.{mode}.sync{FLAG}"));
            Some([&flags[..], &[format!("%v = call i32 @llvm.nvvm.vote.ballot.sync{BALLOT}")]].concat())
        }
        ("nvvm.match.all.sync.i32", "{ i32, i1 } (i32, i32)")
        | ("nvvm.match.all.sync.i64", "{ i32, i1 } (i32, i64)") => {
            one(format!("%r = call %R @llvm.{name}p(i32 %a, %B %b)\nret %R %r"))
        }
        _ => None,
    }
}

/// The code that calls one of NVVM's intrinsics, by the value of the only argument.
fn by_flags(cases: &[(u32, &str)]) -> Vec<String> {
    let labels: String = cases.iter().map(|(flags, _)| format!("i32 {flags}, label %flags{flags} ")).collect();
    let block = |(flags, name): &(u32, &str)| format!("flags{flags}:\ncall void @llvm.nvvm.{name}()\nret void\n");
    let blocks: String = cases.iter().map(block).collect();
    vec![format!("switch i32 %a, label %other [ {labels}]\n{blocks}other:\ncall void @llvm.trap()")]
}

/// Returns a finding for the first call of each intrinsic that was replaced.
pub(crate) fn intrinsics(module: &Module, origins: &Origins<'_>) -> Vec<Diagnostic> {
    let editor = Editor::new(module);
    let mut found = Vec::new();
    let unknown =
        module.functions().filter(|each| each.is_declaration() && !each.is_intrinsic() && each.has_llvm_prefix());
    for function in unknown.collect::<Vec<_>>() {
        let name = function.name();
        let codes = replacement(&name["llvm.".len()..], &function.value_type().to_string());
        let calls = function
            .calls()
            .into_iter()
            .filter(|call| call.called_type() == function.value_type() && call.next().is_some());
        let replaced = calls.filter_map(|call| match &codes {
            Some(codes) => Some((call, editor.insert(call, call.ty(), &call.arguments(), &for_mode(codes, call)))),
            None => Some((call, hmma::replacement(&editor, module, name.strip_prefix("llvm.nvvm.hmma.")?, call)?)),
        });
        for (index, (call, result)) in replaced.enumerate() {
            let finding = Diagnostic::error(
                Rule::UpgradedIr,
                format!("`{name}` is not an intrinsic of LLVM {LLVM_RELEASE}, and was replaced"),
            )
            .with_fact(Fact::Subject, &name);
            found.extend((index == 0).then(|| origins.locate(finding, call)));
            call.replace_with(result);
        }
        if !function.is_used() {
            function.remove();
        }
    }
    found
}

fn for_mode(codes: &[String], call: Instruction<'_>) -> String {
    let mode = if codes.len() == 1 { Some(0) } else { call.operand(1).as_integer() };
    if let Some(code) = mode.and_then(|mode| codes.get(mode as usize)) {
        return code.clone();
    }
    // Unoptimised code passes even a constant through a variable.
    let cases: String = (0..codes.len()).map(|mode| format!("i32 {mode}, label %mode{mode} ")).collect();
    let block = |(mode, code): (usize, &String)| {
        format!("mode{mode}:\n{}\n", code.replace("%r", &format!("%r{mode}")).replace("%v", &format!("%v{mode}")))
    };
    let blocks: String = codes.iter().enumerate().map(block).collect();
    format!("switch i32 %b, label %other [ {cases}]\n{blocks}other:\ncall void @llvm.trap()\nunreachable")
}

/// PTX until 3.1 took a floating-point `mad` without a rounding as one to the nearest. Returns a warning for the first.
pub(crate) fn unrounded_mad(module: &Module, origins: &Origins<'_>) -> Option<Diagnostic> {
    if !origins.texts().any(|text| crate::files::is_bitcode(text) || memchr::memmem::find(text, b"mad.").is_some()) {
        return None;
    }
    let is_unrounded = |word: &str| {
        word.strip_prefix("mad.")
            .is_some_and(|rest| matches!(rest.replace("ftz.", "").replace("sat.", "").as_str(), "f32" | "f64"))
    };
    let is_between = |each: char| !each.is_ascii_alphanumeric() && !matches!(each, '.' | '_');
    let mut first = None;
    for call in module.functions().flat_map(|function| function.instructions()).filter(|each| each.is_call()) {
        let Some((text, _)) = call.called().as_assembly() else { continue };
        let add_rounding = |word: &str| {
            if is_unrounded(word.trim_end_matches(is_between)) {
                word.replacen("mad.", "mad.rn.", 1)
            } else {
                word.to_owned()
            }
        };
        let rounded: String = text.split_inclusive(is_between).map(add_rounding).collect();
        if rounded != text {
            call.set_assembly(&rounded);
            first.get_or_insert(call);
        }
    }
    let finding =
        Diagnostic::warning(Rule::UnroundedMad, "inline assembly has a floating-point `mad` without a rounding")
            .with_note("ptxgen gave each such `mad` `.rn`")
            .with_help("write `mad.rn` or `fma.rn`");
    first.map(|call| origins.locate(finding, call))
}

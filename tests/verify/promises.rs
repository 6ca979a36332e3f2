//! Attributes, flags and metadata. Where the IR keeps its promise a compiler may rely on it, and a launch that breaks
//! it raises no alarm.

use crate::support::Scratch;
use crate::{FEW, against, assert_agrees, kernel, verify, with_fault};

/// A module with a promise, and the change that a compiler may make for its sake.
struct Reliance {
    ir: String,
    /// The part of the text that makes the promise.
    promise: &'static str,
    change: [&'static str; 2],
}

const METADATA: &str = r#"
!0 = !{}
!1 = !{i128 0, i128 100}
!2 = !{!"root"}
!3 = !{!"int", !2}
!4 = !{!"float", !2}
!5 = !{!3, !3, i64 0}
!6 = !{!4, !4, i64 0}
!7 = distinct !{!7}
!8 = distinct !{!8, !7}
!9 = !{!8}
"#;

fn reliance(parameter: &str, code: &str, promise: &'static str, change: [&'static str; 2]) -> Reliance {
    Reliance { ir: kernel(parameter, code) + METADATA, promise, change }
}

/// The code computes an `i1`, which the promise makes true.
fn always(parameter: &str, code: &str, promise: &'static str) -> Reliance {
    let code = format!("{code}\n%r = zext i1 %is to i8\nstore i8 %r, ptr %out");
    reliance(parameter, &code, promise, ["zext i1 %is", "zext i1 true"])
}

fn of_values() -> Vec<Reliance> {
    vec![
        always("i32 range(i32 0, 8)", "%is = icmp ult i32 %x, 8", "range(i32 0, 8)"),
        always("ptr noalias", "%v = load i128, ptr %x, !range !1\n%is = icmp ult i128 %v, 100", ", !range !1"),
        always("ptr noalias", "%p = load ptr, ptr %x, !nonnull !0\n%is = icmp ne ptr %p, null", ", !nonnull !0"),
        always("float nofpclass(ninf)", "%is = fcmp une float %x, 0xFFF0000000000000", "nofpclass(ninf)"),
        always("float nofpclass(nan)", "%is = fcmp ord float %x, 0.0", "nofpclass(nan)"),
        always("i32", "%is = icmp sge i32 %x, 0\ncall void @llvm.assume(i1 %is)", "call void @llvm.assume(i1 %is)"),
        always(
            "i64",
            "%p = inttoptr i64 %x to ptr\ncall void @llvm.assume(i1 true) [ \"align\"(ptr %p, i64 2) ]\n\
             %a = trunc i64 %x to i1\n%is = xor i1 %a, true",
            "[ \"align\"(ptr %p, i64 2) ]",
        ),
        always(
            "i64",
            "%p = inttoptr i64 %x to ptr\ncall void @llvm.assume(i1 true) [ \"nonnull\"(ptr %p) ]\n%is = icmp ne i64 %x, 0",
            "[ \"nonnull\"(ptr %p) ]",
        ),
    ]
}

fn of_flags() -> Vec<Reliance> {
    vec![
        always("i32", "%s = add nsw i32 %x, 1\n%is = icmp sgt i32 %s, %x", "nsw"),
        always("i32", "%s = add nuw i32 %x, 1\n%is = icmp ugt i32 %s, %x", "nuw"),
        always("i32", "%s = lshr exact i32 %x, 1\n%t = shl i32 %s, 1\n%is = icmp eq i32 %t, %x", "exact"),
        always("i32", "%s = or disjoint i32 %x, 1\n%is = icmp ne i32 %s, %x", "disjoint"),
        always("i32", "%s = zext nneg i32 %x to i64\n%is = icmp ult i64 %s, 2147483648", "nneg"),
        always("i32", "%s = trunc nuw i32 %x to i8\n%t = zext i8 %s to i32\n%is = icmp eq i32 %t, %x", "nuw"),
        always("i32", "%s = icmp samesign ult i32 %x, 5\n%t = icmp slt i32 %x, 5\n%is = icmp eq i1 %s, %t", "samesign"),
        always("i64", "%p = getelementptr nuw i8, ptr %out, i64 %x\n%is = icmp uge ptr %p, %out", "nuw"),
        always("float", "%s = fadd nnan float %x, 1.0\n%is = fcmp ord float %s, 0.0", "nnan"),
        always("float", "%s = fadd ninf float %x, 1.0\n%is = fcmp une float %s, 0x7FF0000000000000", "ninf"),
        reliance(
            "float",
            "entry:\nbr label %next\nnext:\n%r = phi nsz float [ -0.0, %entry ]\nstore float %r, ptr %out",
            "nsz",
            ["-0.0", "0.0"],
        ),
    ]
}

/// The last load may be forwarded, past a store through the other pointer.
fn of_aliasing() -> Vec<Reliance> {
    let forwarded = |parameter, [own, other]: [&str; 2], promise| {
        let code = format!(
            "store i32 1, ptr %out{own}\nstore i32 2, ptr %x{other}\n%r = load i32, ptr %out{own}\n\
             %at = getelementptr i32, ptr %out, i64 9\nstore i32 %r, ptr %at"
        );
        reliance(parameter, &code, promise, ["store i32 %r", "store i32 1"])
    };
    let separate = "\ncall void @llvm.assume(i1 true) [ \"separate_storage\"(ptr %out, ptr %x) ]";
    vec![
        forwarded("ptr noalias", ["", ""], "noalias "),
        forwarded("ptr", [", !tbaa !5", ", !tbaa !6"], ", !tbaa !6"),
        forwarded("ptr", [", !alias.scope !9", ", !noalias !9"], ", !noalias !9"),
        forwarded("ptr", ["", separate], separate),
        reliance(
            "ptr",
            "%before = load i32, ptr %x\nstore i32 77, ptr %out\n%after = load i32, ptr %x, !invariant.load !0\n\
             %at = getelementptr i32, ptr %out, i64 9\nstore i32 %after, ptr %at",
            ", !invariant.load !0",
            ["store i32 %after", "store i32 %before"],
        ),
    ]
}

/// The change agrees under the promise, and is wrong code without it.
fn assert_followed(reliances: Vec<Reliance>) {
    for Reliance { ir, promise, change: [before, after] } in reliances {
        let with = with_fault(&ir, before, after, "--launches 150");
        assert_eq!(with.status, Some(0), "{ir}\n{}", with.err);
        let without = with_fault(&crate::replaced(&ir, promise, ""), before, after, "");
        assert!(
            without.err.contains("error[wrong-code]"),
            "without `{promise}`:\n{ir}\n{}{}",
            without.out,
            without.err
        );
        assert_agrees(&ir, "-O3 --launches 150");
    }
}

#[test]
fn a_compiler_may_rely_on_what_is_promised_of_a_value() {
    assert_followed(of_values());
}

#[test]
fn a_compiler_may_rely_on_the_flags_of_an_instruction() {
    assert_followed(of_flags());
}

#[test]
fn a_compiler_may_rely_on_what_is_promised_of_aliasing() {
    assert_followed(of_aliasing());
}

#[test]
fn a_dereferenceable_pointer_may_be_loaded_from_early() {
    let late = "%is = icmp eq i32 %n, 123456789\nbr i1 %is, label %load, label %end\nload:\n\
                %at = getelementptr i8, ptr %in, i64 8000\n%r = load i32, ptr %at\nstore i32 %r, ptr %out\nbr label %end\nend:";
    let ir = format!(
        "define ptx_kernel void @k(ptr %out, ptr dereferenceable(8004) %in, i32 %n) {{\nstore i32 1, ptr %out\n{late}\nret void\n}}"
    );
    let early =
        ir.replace("%is = ", "%early = getelementptr i8, ptr %in, i64 8000\nload volatile i32, ptr %early\n%is = ");
    against(&Scratch::new(), &ir, &early, FEW).succeeds();
    against(&Scratch::new(), &ir.replace("dereferenceable(8004)", ""), &early, FEW).ends(1, "is at fault");
}

#[test]
fn a_compiler_may_answer_either_way_whether_a_value_is_constant() {
    let code = "%sum = add i32 2, 3\n%is = call i1 @llvm.is.constant.i32(i32 %sum)\n%r = zext i1 %is to i32\nstore i32 %r, ptr %out\n\
                %at = getelementptr i32, ptr %out, i64 1\nstore i32 %x, ptr %at";
    for answer in ["zext i1 true", "zext i1 false"] {
        with_fault(&kernel("i32", code), "zext i1 %is", answer, FEW).succeeds();
    }
}

#[test]
fn a_function_that_breaks_its_promise_gives_a_warning_and_no_alarm() {
    for (definition, reason) in [
        ("(ptr readonly %p) {\nstore i32 1, ptr %p\nret i32 0", "it writes where"),
        ("(ptr writeonly %p) {\n%r = load i32, ptr %p\nret i32 %r", "it reads where"),
        ("(ptr %p) memory(read) {\nstore i32 1, ptr %p\nret i32 0", "it writes where"),
        (
            "(ptr %p) {\nstore ptr %p, ptr %p, align 4\nload ptr, ptr %p, align 4, !align !{i64 16}\nret i32 0",
            "stated alignment of 16",
        ),
        ("(ptr align 4096 %p) {\nret i32 0", "stated alignment of 4096"),
    ] {
        let ir = format!("define internal i32 @f{definition}\n}}\n")
            + &kernel(
                "i32",
                "%p = getelementptr i32, ptr %out, i64 1\nstore i32 %x, ptr %p\n%r = call i32 @f(ptr %p)\nstore i32 %r, ptr %out",
            );
        verify(&ir, FEW).ends(0, "warning[undefined-in-ir]").ends(0, reason);
        with_fault(&ir, "store i32 %r", "store i32 12345", FEW).ends(3, "the results differ, but");
    }
}

#[test]
fn an_overstated_alignment_is_a_warning_beside_the_verdict() {
    let ir = "@tile = internal addrspace(3) global [8 x i32] undef, align 16\n".to_owned()
        + &kernel(
            "i32",
            "%at = getelementptr i32, ptr addrspace(3) @tile, i32 1\nstore volatile i32 %x, ptr addrspace(3) %at, align 16\n\
             %r = load volatile i32, ptr addrspace(3) %at\nstore i32 %r, ptr %out",
        );
    let ran = verify(&ir, FEW).ends(0, "warning[undefined-in-ir]");
    assert!(ran.out.contains("agrees"), "{}", ran.out);
    with_fault(&ir, "store i32 %r", "store i32 7", "").ends(1, "wrong-code");
}

#[test]
fn an_access_that_is_aligned_by_chance_raises_no_alarm() {
    let store = "store volatile i16 %x, ptr getelementptr (i8, ptr @packed, i64 1), align 2\nstore i16 %x, ptr %out";
    let ir = kernel("i16", store) + "@packed = internal global [3 x i8] zeroinitializer, align 1\n";
    with_fault(&ir, "align 1", "align 4", "--launches 4").ends(3, "only because of where a variable lies");
}

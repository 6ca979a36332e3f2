//! The limits of time and memory apply to a kernel, whatever it spends them on.

mod support;

use support::{Ran, Scratch, ptxgen, run};

/// Runs a kernel that does `body` for ever, and prints a dot before each turn. The limits are only for its PTX.
fn endless(functions: &str, body: &str, flags: &str) -> Ran {
    let module = format!(
        "declare ptr @malloc(i64)\ndeclare void @free(ptr)\ndeclare i32 @putchar(i32)\n{functions}
         define ptx_kernel void @k(i64 %n) {{\nbr label %loop\nloop:\ncall i32 @putchar(i32 46)\n{body}\nbr label %loop\n}}"
    );
    let scratch = Scratch::new();
    let ptx = run(ptxgen().arg(scratch.write("k.ll", module)).arg("--arch=sm_100a")).succeeds();
    run(ptxgen().arg("run").arg(scratch.write("k.ptx", ptx)).args(flags.split(' ')))
}

const BLOCK: &str = "%m = call ptr @malloc(i64 %n)\nstore volatile i8 1, ptr %m";

/// The time is up at once. The scheduler alone would look at the clock only after thousands of turns of the loop.
#[test]
fn an_operation_on_much_memory_looks_at_the_clock() {
    let large_frame = "define void @f(i64 %i) noinline {
        %a = alloca [500000 x i8]\n%p = getelementptr i8, ptr %a, i64 %i\nstore volatile i8 1, ptr %p\nret void\n}";
    let tile = "@tile = addrspace(3) global [40000 x i8] undef, align 16";
    for (functions, body) in [
        ("", &format!("{BLOCK}\ncall void @free(ptr %m)")[..]),
        (large_frame, "%i = lshr i64 %n, 8\ncall void @f(i64 %i)"),
        (tile, "call void @llvm.nvvm.st.bulk(ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 40000, i64 0)"),
    ] {
        let turns = endless(functions, body, "--arg 1000000 --time-limit 1e-9").ends(1, "[endless-kernel]").out.len();
        assert!(turns < 10, "{turns} turns of {body}");
    }
}

/// Each takes hundreds of bytes of this machine, so a limit of 4 MiB has room for far fewer than a million.
#[test]
fn small_blocks_and_calls_count_for_what_they_take() {
    let checked = endless("", BLOCK, "--arg 1 --memory-limit 4").ends(3, "[memory-limit]").out.len();
    let unchecked = endless("", BLOCK, "--arg 1 --memory-limit 4 --unchecked").ends(3, "for `malloc`").out.len();
    assert!(1_000 < checked && checked < unchecked && unchecked < 20_000, "{checked} and {unchecked}");

    let recursion = "define void @f() noinline {
        %a = alloca i8\nstore volatile i8 1, ptr %a\ncall i32 @putchar(i32 46)\ncall void @f()\nstore volatile i8 2, ptr %a\nret void\n}";
    let calls = endless(recursion, "call void @f()", "--arg 1 --block 32 --memory-limit 4");
    let depth = calls.ends(3, "more memory for its stack").out.len() / 32;
    assert!((100..1_000).contains(&depth), "{depth}");
}

#[test]
fn what_is_freed_counts_no_more() {
    let body = format!("{BLOCK}\ncall void @free(ptr %m)");
    let ran = endless("", &body, "--arg 100000 --memory-limit 4 --time-limit 0.5");
    ran.ends(1, "[endless-kernel]");
}

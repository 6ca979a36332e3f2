//! Rewrites keep the meaning: the PTX of a function gives the bytes that its IR gives on the host.

mod support;

use fastrand::Rng;
use support::{Scratch, ptxgen, run};

/// The bytes that the subject may read at `%in` and write at `%out` in one run.
const RECORD: usize = 64;

/// The loop that calls `@subject`. `sigil` says whether `inputs` and `outputs` are variables or parameters.
fn each_record(sigil: char, size: usize) -> String {
    format!(
        "start:
           br label %next
         next:
           %at = phi i64 [0, %start], [%after, %next]
           %in = getelementptr i8, ptr {sigil}inputs, i64 %at
           %out = getelementptr i8, ptr {sigil}outputs, i64 %at
           call void @subject(ptr %in, ptr %out)
           %after = add i64 %at, {RECORD}
           %is_done = icmp eq i64 %after, {size}
           br i1 %is_done, label %done, label %next
         done:"
    )
}

/// Calls `@subject` on each record, and prints what it wrote.
fn driver(records: &[[u8; RECORD]]) -> String {
    let data: String = records.iter().flatten().map(|byte| format!("\\{byte:02X}")).collect();
    let size = records.len() * RECORD;
    format!(
        "@inputs = global [{size} x i8] c\"{data}\", align 64
         @outputs = global [{size} x i8] zeroinitializer, align 64
         declare i64 @write(i32, ptr, i64)
         define i32 @main() {{
         {}
           call i64 @write(i32 1, ptr @outputs, i64 {size})
           ret i32 0
         }}",
        each_record('@', size)
    )
}

fn on_host(module: &str, records: &[[u8; RECORD]]) -> Vec<u8> {
    let scratch = Scratch::new();
    let output = support::lli(&scratch, &(module.to_owned() + &driver(records))).output().expect("lli starts");
    assert!(output.status.success(), "{}\n{module}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// One thread does as [`driver`] does. Also returns what ptxgen says.
fn in_ptx(module: &str, records: &[[u8; RECORD]], flags: &[&str]) -> (Vec<u8>, String) {
    let scratch = Scratch::new();
    let size = records.len() * RECORD;
    let kernel =
        format!("define ptx_kernel void @k(ptr %inputs, ptr %outputs) {{{}\nret void\n}}", each_record('%', size));
    let saved = scratch.path().join("out.bin");
    let mut command = ptxgen();
    command.arg("run").arg(scratch.write("device.ll", module.to_owned() + &kernel)).arg("-v").args(flags);
    command.arg(format!("--arg=@{}", scratch.write("in.bin", records.as_flattened()).display()));
    command.args([format!("--arg=u8[{size}]"), format!("--save=1={}", saved.display())]);
    let said = run(&mut command).ends(0, "").err;
    (std::fs::read(saved).expect("the buffer is saved"), said)
}

/// Words that are edges as integers or as floats of either width, and random ones with runs of zeros and ones.
fn records() -> Vec<[u8; RECORD]> {
    let floats = [
        0.0,
        0.5,
        1.0,
        1.5,
        2.5,
        3.0,
        1e-40,
        5e-324,
        1e-310,
        1e19,
        2f64.powi(127),
        2f64.powi(128),
        1e300,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];
    let both = |value: f64| [value.to_bits(), (value as f32).to_bits().into()];
    let edges: Vec<u64> = floats
        .iter()
        .flat_map(|&value| [both(value), both(-value)])
        .flatten()
        .chain([1, u64::MAX, u64::MAX >> 1])
        .collect();
    let mut random = Rng::with_seed(1);
    let mut word = || match random.u8(..5) {
        0 | 1 => edges[random.usize(..edges.len())],
        2 => random.u64(..) >> random.u32(..64) << random.u32(..64),
        3 => both(random.f64() * 2f64.powi(random.i32(-8..140)))[random.usize(..2)],
        _ => random.u64(..),
    };
    let mut record = || -> Vec<u8> { (0..RECORD / 8).flat_map(|_| word().to_le_bytes()).collect() };
    (0..1000).map(|_| record().try_into().expect("a record is whole words")).collect()
}

/// `items` come before the subject. The body has the first two operands, of this type, as `%a` and `%b`.
#[track_caller]
fn agrees(rule: &str, flags: &[&str], items: &str, ty: &str, body: &str) {
    compare(rule, flags, items, ty, body, |wanted, got| wanted == got);
}

#[track_caller]
fn compare(rule: &str, flags: &[&str], items: &str, ty: &str, body: &str, is_alike: impl Fn(&[u8], &[u8]) -> bool) {
    let before = format!(
        "{items}
         define void @subject(ptr %in, ptr %out) {{
           %second = getelementptr i8, ptr %in, i64 32
           %out2 = getelementptr i8, ptr %out, i64 32
           %a = load {ty}, ptr %in, align 1
           %b = load {ty}, ptr %second, align 1
           {body}
           ret void
         }}"
    );
    // A value of thousands of bytes takes as many steps to copy.
    let records = &records()[..if rule == "rewrite-aggregate" { 20 } else { 1000 }];
    let wanted = on_host(&before, records);
    assert!(wanted.len() == records.len() * RECORD && wanted.iter().any(|&byte| byte != 0));
    for level in [None, Some("-O3")] {
        let (got, said) = in_ptx(&before, records, &[flags, level.as_slice()].concat());
        assert!(level.is_some() || said.contains(&format!("[{rule}]")), "{rule} does not fire on\n{body}");
        for ((record, wanted), got) in records.iter().zip(wanted.chunks(RECORD)).zip(got.chunks(RECORD)) {
            assert!(is_alike(wanted, got), "{body}\n{level:?} on {record:02x?}\ngives {got:02x?}\n  not {wanted:02x?}");
        }
    }
}

/// Stores `%r`, with every NaN as 0.
fn store_float(ty: &str) -> String {
    format!(
        "\n%is_nan = fcmp uno {ty} %r, %r\n%s = select {} %is_nan, {ty} zeroinitializer, {ty} %r\nstore {ty} %s, ptr %out",
        lanes(ty, "i1")
    )
}

fn lanes(like: &str, lane: &str) -> String {
    like.rsplit_once(' ').map_or(lane.to_owned(), |(count, _)| format!("{count} {lane}>"))
}

#[test]
fn remainders_are_exact() {
    for ty in ["double", "float", "half", "<3 x float>"] {
        agrees("rewrite-remainder", &[], "", ty, &format!("%r = frem {ty} %a, %b{}", store_float(ty)));
    }
}

#[test]
fn wide_conversions_round_once_and_saturate() {
    for sign in ["u", "s"] {
        for (integer, float) in [
            ("i128", "double"),
            ("i128", "float"),
            ("i96", "double"),
            ("<2 x i128>", "<2 x float>"),
            ("i256", "double"),
        ] {
            agrees(
                "rewrite-wide-conversion",
                &[],
                "",
                integer,
                &format!("%r = {sign}itofp {integer} %a to {float}\nstore {float} %r, ptr %out"),
            );
            let body = format!("%r = call {integer} @llvm.fpto{sign}i.sat({float} %a)\nstore {integer} %r, ptr %out");
            // The host's backend cannot saturate to more than 128 bits.
            if integer != "i256" {
                agrees("rewrite-wide-conversion", &[], "", float, &body);
            }
        }
    }
}

#[test]
fn math_goes_to_the_right_function_lane_by_lane() {
    for (ty, bytes) in [("float", 4), ("double", 8), ("half", 2), ("<2 x double>", 8)] {
        // libdevice and the host's library may differ in the last two bits.
        let is_near = |wanted: &[u8], got: &[u8]| {
            let number = |lane: &[u8]| lane.iter().rfold(0u64, |number, &byte| number << 8 | u64::from(byte));
            wanted.chunks(bytes).zip(got.chunks(bytes)).all(|(wanted, got)| number(wanted).abs_diff(number(got)) < 4)
        };
        let check = |body: String| compare("rewrite-math", &[], "", ty, &(body + &store_float(ty)), is_near);
        check(format!("%r = call {ty} @llvm.log({ty} %a)"));
        check(format!("%r = call {ty} @llvm.atan2({ty} %a, {ty} %b)"));
        let pair = format!("{{ {ty}, {ty} }}");
        // The host's backend has no `modf` for `half`.
        if ty != "half" {
            check(format!("%pair = call {pair} @llvm.modf({ty} %a)\n%r = extractvalue {pair} %pair, 0"));
        }
        let pair = format!("{{ {ty}, {} }}", lanes(ty, "i32"));
        check(format!("%pair = call {pair} @llvm.frexp({ty} %a)\n%r = extractvalue {pair} %pair, 0"));
    }
    let body = "%low = call double @llvm.minnum(double %a, double 1.0e15)\n%x = call double @llvm.maxnum(double %low, double -1.0e15)
        %r = call i64 @llvm.lround(double %x)\nstore i64 %r, ptr %out\n%s = call i64 @llvm.llrint(double %x)\nstore i64 %s, ptr %out2";
    agrees("rewrite-math", &[], "", "double", body);
}

#[test]
fn strings_and_memory_compare_as_in_c() {
    let items = "declare i32 @memcmp(ptr, ptr, i64)\ndeclare i32 @strcmp(ptr, ptr)\ndeclare i32 @strncmp(ptr, ptr, i64)
        declare i64 @strlen(ptr)\ndeclare ptr @strcpy(ptr, ptr)\ndeclare ptr @memset(ptr, i32, i64)";
    let prepare = "%n = and i64 %a, 7\n%end = getelementptr i8, ptr %in, i64 31\nstore i8 0, ptr %end\n";
    for call in [
        "memcmp(ptr %in, ptr %second, i64 %n)",
        "strcmp(ptr %in, ptr %second)",
        "strncmp(ptr %in, ptr %second, i64 %n)",
    ] {
        let body = format!(
            "{prepare}%r = call i32 @{call}\n%sign = call i8 @llvm.scmp(i32 %r, i32 0)\nstore i8 %sign, ptr %out"
        );
        agrees("rewrite-library-call", &[], items, "i64", &body);
    }
    let body = "call ptr @memset(ptr %out, i32 7, i64 40)\n%copy = call ptr @strcpy(ptr %out, ptr %in)\n%r = call i64 @strlen(ptr %copy)\nstore i64 %r, ptr %out2";
    agrees("rewrite-library-call", &[], items, "i64", &format!("{prepare}{body}"));
}

#[test]
fn odd_and_empty_values_pass_through_calls_whole() {
    for ty in ["i72", "<4 x i4>", "<8 x i1>", "<4 x i24>", "{ i8, [2 x <8 x i2>] }", "{ i8, {} }", "[1 x i72]"] {
        let items = format!(
            "define {ty} @pick({{}} %nothing, {ty} %x, {ty} %y) noinline {{\nret {ty} %y\n}}\n@pointer = global ptr @pick"
        );
        let body = format!(
            "%r = call {ty} @pick({{}} poison, {ty} %a, {ty} %b)\nstore {ty} %r, ptr %out
             %callee = load volatile ptr, ptr @pointer\n%s = call {ty} %callee({{}} poison, {ty} %b, {ty} %a)\nstore {ty} %s, ptr %out2"
        );
        agrees("rewrite-signature", &[], &items, ty, &body);
    }
}

#[test]
fn a_callee_changes_only_its_own_copy() {
    for (callee, caller, rule) in [(256, 256, "rewrite-signature"), (32, 8, "rewrite-by-value")] {
        let items = format!(
            "define i64 @swap(ptr byval(i64) align {callee} %p) noinline {{\n%r = load i64, ptr %p\nstore volatile i64 0, ptr %p\nret i64 %r\n}}"
        );
        let body = format!(
            "%slot = alloca i64, align 256\nstore i64 %a, ptr %slot\n%r = call i64 @swap(ptr byval(i64) align {caller} %slot)
             %s = load volatile i64, ptr %slot\nstore i64 %r, ptr %out\nstore i64 %s, ptr %out2"
        );
        agrees(rule, &[], &items, "i64", &body);
    }
}

#[test]
fn a_huge_value_keeps_what_it_had_when_it_was_loaded() {
    let items = "%big = type { i8, [520 x i64] }\n@memory = global %big zeroinitializer
        define %big @mark(%big %v, i64 %x) noinline {\n%r = insertvalue %big %v, i64 %x, 1, 519\nret %big %r\n}";
    let body = "%first = getelementptr %big, ptr @memory, i64 0, i32 1, i64 3\nstore i64 %a, ptr %first
        %old = load %big, ptr @memory\nstore %big zeroinitializer, ptr @memory
        %marked = call %big @mark(%big %old, i64 %b)\n%one = insertvalue %big %marked, i8 1, 0\n%two = insertvalue %big %one, i64 5, 1, 0
        %is_less = icmp ult i64 %a, %b\n%either = select i1 %is_less, %big %two, %big %old
        %inner = extractvalue %big %either, 1\n%r = extractvalue [520 x i64] %inner, 519\n%s = extractvalue %big %two, 1, 3
        store i64 %r, ptr %out\nstore i64 %s, ptr %out2";
    agrees("rewrite-aggregate", &[], items, "i64", body);
}

#[test]
fn odd_widths_move_and_shift_alike() {
    for name in ["fshl", "fshr"] {
        let body = format!("%r = call i72 @llvm.{name}(i72 %a, i72 %b, i72 %b)\nstore i72 %r, ptr %out");
        agrees("rewrite-odd-width", &[], "", "i72", &body);
    }
    let body = "%x = trunc i256 %a to i131\n%slot = alloca <{ i131, i8 }>\n%v = insertvalue <{ i131, i8 }> zeroinitializer, i131 %x, 0
        store volatile <{ i131, i8 }> %v, ptr %slot\n%w = load volatile <{ i131, i8 }>, ptr %slot
        %y = extractvalue <{ i131, i8 }> %w, 0\n%r = sext i131 %y to i256\nstore i256 %r, ptr %out";
    agrees("rewrite-odd-width", &[], "", "i256", body);
}

#[test]
fn atomic_operations_give_the_same_values() {
    let body = "%slot = alloca i64\nstore i64 %a, ptr %slot\n%old = atomicrmw nand ptr %slot, i64 %b seq_cst
        %pair = cmpxchg ptr %slot, i64 -1, i64 %old monotonic monotonic\n%r = load i64, ptr %slot\nstore atomic i64 %r, ptr %out release, align 8
        %s = atomicrmw umax ptr %out2, i64 %old acq_rel";
    agrees("rewrite-atomic", &[], "", "i64", body);
}

#[test]
fn aliases_and_linkages_lead_to_the_same_things() {
    let items = "@table = global [2 x i64] [i64 3, i64 4]\n@last = alias i64, getelementptr (i8, ptr @table, i64 8)
        define internal i64 @twice(i64 %x) {\n%r = add i64 %x, %x\nret i64 %r\n}\n@double = weak alias i64 (i64), ptr @twice";
    let body = "%x = load i64, ptr @last\n%y = call i64 @double(i64 %a)\n%r = add i64 %x, %y\nstore i64 %r, ptr %out";
    agrees("rewrite-alias", &[], items, "i64", body);
    let body = "%is_absent = icmp eq ptr @optional_hook, null\n%r = select i1 %is_absent, i64 %a, i64 %b\nstore i64 %r, ptr %out";
    agrees("rewrite-linkage", &[], "declare extern_weak void @optional_hook()", "i64", body);
}

#[test]
fn shared_memory_of_no_size_is_the_dynamic_one() {
    let scratch = Scratch::new();
    let module = scratch.write(
        "k.ll",
        "@tile = internal addrspace(3) global [0 x i8] zeroinitializer, align 4
         define ptx_kernel void @k(ptr %out) {
           %at = getelementptr i32, ptr addrspace(3) @tile, i32 3
           store volatile i32 12345, ptr addrspace(3) %at
           %value = load volatile i32, ptr addrspace(3) %at
           store i32 %value, ptr %out
           ret void
         }",
    );
    let launch = |bytes| run(ptxgen().arg("run").arg(&module).args(["--shared", bytes, "--arg", "i32[1]"]));
    let enough = launch("16");
    assert!(enough.out.contains("12345"), "{}", enough.err);
    launch("12").ends(1, "out-of-bounds");
}

#[test]
fn changes_of_sign_keep_every_other_bit() {
    for ty in ["half", "float", "double", "<2 x half>", "<3 x float>"] {
        for flags in [["--arch", "sm_60"], ["--arch", "sm_100"], ["--ftz", "--arch=sm_80"]] {
            let body = format!(
                "%n = fneg {ty} %a\n%s = call {ty} @llvm.fabs({ty} %b)\n%c = call {ty} @llvm.copysign({ty} %a, {ty} %s)
                 %out3 = getelementptr i8, ptr %out, i64 16
                 store {ty} %n, ptr %out\nstore {ty} %s, ptr %out2\nstore {ty} %c, ptr %out3"
            );
            agrees("rewrite-sign", &flags, "", ty, &body);
        }
    }
}

/// The same operations, where the result is not just stored.
#[test]
fn changes_of_sign_keep_every_other_bit_through_a_select() {
    for ty in ["half", "float", "double"] {
        let body = format!(
            "%n = fneg {ty} %a\n%s = call {ty} @llvm.fabs({ty} %a)\n%c = fcmp olt {ty} %b, 0.0
             %r = select i1 %c, {ty} %n, {ty} %s\nstore {ty} %r, ptr %out"
        );
        agrees("rewrite-sign", &["--arch=sm_80"], "", ty, &body);
    }
}

/// Before a GPU has `neg` for a type, LLVM itself changes the one bit.
#[test]
fn short_floats_need_no_rewrite_of_signs_on_older_gpus() {
    let records = records();
    let opposite = |record: &[u8; RECORD]| u16::from_le_bytes([record[0], record[1]]) ^ 0x8000;
    for (ty, older, newer) in [("half", "--arch=sm_50", "--arch=sm_80"), ("bfloat", "--arch=sm_75", "--arch=sm_80")] {
        let module = format!(
            "define void @subject(ptr %in, ptr %out) {{
               %x = load {ty}, ptr %in\n%r = fneg {ty} %x\nstore {ty} %r, ptr %out\nret void
             }}"
        );
        for arch in [older, newer] {
            let (written, diagnostics) = in_ptx(&module, &records, &[arch, "--ptx-version=7.8"]);
            assert_eq!(diagnostics.contains("[rewrite-sign]"), arch == newer, "{ty} under {arch}");
            let results = written.chunks(RECORD).map(|record| u16::from_le_bytes([record[0], record[1]]));
            assert!(results.eq(records.iter().map(opposite)), "{ty} under {arch}");
        }
    }
}

#[test]
fn a_select_gives_the_zero_that_it_chose() {
    for ty in ["float", "double"] {
        for (predicate, zero) in [("ogt", "-0.0"), ("olt", "0.0")] {
            let body = format!("%c = fcmp {predicate} {ty} %a, {zero}\n%r = select i1 %c, {ty} %a, {ty} {zero}");
            agrees("rewrite-select", &[], "", ty, &(body + &store_float(ty)));
        }
    }
}

#[test]
fn a_guard_sees_the_whole_count_of_a_shift() {
    for (ty, bits) in [("i64", 64), ("i32", 32), ("i16", 16)] {
        let narrow = if bits == 64 { "bitcast" } else { "trunc" };
        for shift in ["shl", "lshr"] {
            let body = format!(
                "%n = and i64 %b, u0x10000004F\n%x = {narrow} i64 %a to {ty}\n%count = {narrow} i64 %n to {ty}
                 %fits = icmp ult i64 %n, {bits}\n%moved = {shift} {ty} %x, %count
                 %r = select i1 %fits, {ty} %moved, {ty} 0\nstore {ty} %r, ptr %out"
            );
            agrees("rewrite-shift", &[], "", "i64", &body);
        }
    }
}

#[test]
fn a_move_between_spaces_keeps_what_overlaps() {
    let body = "%low = and i64 %a, 15\n%n = trunc i64 %low to i8\n%k = and i64 %b, 15\n%from = getelementptr i8, ptr %out, i64 %k
        %to = getelementptr i8, ptr %out, i64 8\n%global = addrspacecast ptr %to to ptr addrspace(1)
        call void @llvm.memcpy(ptr %out, ptr %in, i64 64, i1 false)
        call void @llvm.memmove(ptr addrspace(1) %global, ptr %from, i8 %n, i1 false)";
    agrees("rewrite-copy", &[], "", "i64", body);
}

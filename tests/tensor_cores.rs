//! The matrix instructions of a warp, against a plain product. Which lane holds which element is from the PTX ISA,
//! "Warp Level Matrix Multiply-Accumulate Instructions". The numbers are small and whole, so every sum is exact.

use fastrand::Rng;
use ptxgen::{Argument, Input, Launch, Options, Status};

type Matrix = Vec<Vec<i64>>;
/// From a lane and the number of one of its elements to the row and column.
type Layout = Box<dyn Fn(usize, usize) -> (usize, usize)>;

/// The bytes that a lane has of a buffer of fragments.
const LANE_BYTES: usize = 64;

fn bits(ty: &str) -> usize {
    match ty {
        "e4m3" | "e5m2" => 8,
        _ => ty.trim_start_matches(char::is_alphabetic).parse().expect("a type ends in its width"),
    }
}

fn encode(value: i64, ty: &str) -> u64 {
    let (exponent, fraction) = match ty {
        "e4m3" => (4, 3),
        "e5m2" => (5, 2),
        "f16" => (5, 10),
        "bf16" => (8, 7),
        "f32" | "tf32" => (8, 23),
        "f64" => (11, 52),
        _ => return value as u64,
    };
    let Some(log) = value.unsigned_abs().checked_ilog2() else { return 0 };
    let biased = u64::from(log) + (1 << (exponent - 1)) - 1;
    (u64::from(value < 0) << exponent | biased) << fraction | (value.unsigned_abs() - (1 << log)) << fraction >> log
}

fn random(rows: usize, columns: usize, ty: &str, rng: &mut Rng) -> Matrix {
    let range = match ty {
        "b1" | "u4" | "u8" => 0..1 << bits(ty),
        "s4" | "s8" => -1 << (bits(ty) - 1)..1 << (bits(ty) - 1),
        _ => -5..6,
    };
    (0..rows).map(|_| (0..columns).map(|_| rng.i64(range.clone())).collect()).collect()
}

/// `a * b + c`, where an instruction with `.xor` has that for its multiplication.
fn product(instruction: &str, a: &Matrix, b: &Matrix, c: &Matrix) -> Matrix {
    let times = |x: i64, y: i64| if instruction.contains(".xor") { x ^ y } else { x * y };
    let cell = |row: usize, column: usize| (0..b.len()).map(|k| times(a[row][k], b[k][column])).sum::<i64>();
    (0..c.len()).map(|row| (0..c[0].len()).map(|column| cell(row, column) + c[row][column]).collect()).collect()
}

fn put(bytes: &mut [u8], index: usize, width: usize, value: u64) {
    for (bit, at) in (index * width..).take(width).enumerate() {
        bytes[at / 8] |= ((value >> bit & 1) as u8) << (at % 8);
    }
}

/// The elements of each lane, one lane after the other.
fn fragments(ty: &str, count: usize, element: impl Fn(usize, usize) -> i64) -> Vec<u8> {
    let mut bytes = vec![0; 32 * LANE_BYTES];
    for (lane, own) in bytes.chunks_mut(LANE_BYTES).enumerate() {
        (0..count).for_each(|index| put(own, index, bits(ty), encode(element(lane, index), ty)));
    }
    bytes
}

fn spread(matrix: &Matrix, ty: &str, layout: &Layout) -> Vec<u8> {
    fragments(ty, matrix.len() * matrix[0].len() / 32, |lane, index| {
        let (row, column) = layout(lane, index);
        matrix[row][column]
    })
}

/// The registers that hold a lane's elements of one of the matrices `a` to `d`.
struct Registers {
    name: char,
    width: usize,
    count: usize,
}

impl Registers {
    fn new(name: char, ty: &str, elements: usize) -> Self {
        let width = bits(ty).max(32);
        Self { name, width, count: elements * bits(ty) / width }
    }

    fn declare(&self) -> String {
        format!(".reg .b{} %{}<{}>;\n", self.width, self.name, self.count)
    }

    fn list(&self) -> String {
        format!("{{{}}}", (0..self.count).map(|index| format!("%{}{index}", self.name)).collect::<Vec<_>>().join(", "))
    }

    /// Loads them from the lane's part of their buffer, or for `d` stores them there.
    fn transfer(&self) -> String {
        let Self { name, width, count } = *self;
        let each = |index| match (name, format!("[%own+{}]", index * width / 8)) {
            ('d', place) => format!("st.b{width} {place}, %d{index};\n"),
            (_, place) => format!("ld.b{width} %{name}{index}, {place};\n"),
        };
        format!("mad.wide.u32 %own, %lane, {LANE_BYTES}, %p{name};\n") + &(0..count).map(each).collect::<String>()
    }
}

/// Runs one warp, which finds the sources at `%pa`, `%pb`, `%pc` and `%pe`, and must leave `expected` at `%pd`.
#[track_caller]
fn check(body: &str, sources: &[Vec<u8>], expected: &[u8]) {
    let ptx = format!(
        ".version 8.7\n.target sm_90\n.address_size 64
        .visible .entry k(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 e, .param .u64 d) {{
        .reg .b64 %pa, %pb, %pc, %pd, %pe, %own; .reg .b32 %lane; mov.u32 %lane, %laneid;
        ld.param.u64 %pa, [a]; ld.param.u64 %pb, [b]; ld.param.u64 %pc, [c]; ld.param.u64 %pd, [d];
        ld.param.u64 %pe, [e];\n{body}}}\n"
    );
    let mut buffers = sources.to_vec();
    buffers.resize(5, vec![0; expected.len()]);
    let mut arguments: Vec<_> = buffers.iter_mut().map(|bytes| Argument::Buffer(bytes)).collect();
    let mut launch = Launch::default();
    launch.block = Some([32, 1, 1]);
    let execution =
        ptxgen::run([Input::new("k.ptx", ptx).expect("it is text")], &launch, &mut arguments, &Options::default());
    let execution = execution.expect("the launch is valid");
    let outcome = execution.outcome();
    let findings: String = outcome.diagnostics().iter().map(|each| outcome.render(each, false)).collect();
    assert_eq!(outcome.status(), Status::Success, "{findings}");
    let wrong = buffers[4].iter().zip(expected).position(|(got, expected)| got != expected);
    assert_eq!(wrong, None, "a byte of the result is wrong:\n{body}");
}

/// M, N and K, and the types of D, A, B and C, of a form such as `m16n8k8.f32.f16.f16.f32`.
fn parse(form: &str) -> ([usize; 3], [&str; 4]) {
    let words: Vec<_> = form.split('.').filter(|&word| word != "satfinite").collect();
    let sizes: Vec<_> = words[0][1..].split(['n', 'k']).map(|size| size.parse().expect("a size is a number")).collect();
    (sizes.try_into().expect("a shape has three sizes"), words[1..5].try_into().expect("a form has four types"))
}

/// The elements that one register holds.
fn packed(ty: &str) -> usize {
    (32 / bits(ty)).max(1)
}

/// Four lanes share a row. With 16 rows, every second register is eight rows further down.
fn layout_of_a(rows: usize, ty: &str) -> Layout {
    let run = packed(ty);
    Box::new(move |lane, index| {
        let (lower, across) = if rows == 16 { (index / run % 2, index / run / 2) } else { (0, index / run) };
        (lane / 4 + 8 * lower, (4 * across + lane % 4) * run + index % run)
    })
}

fn layout_of_b(ty: &str) -> Layout {
    let run = packed(ty);
    Box::new(move |lane, index| ((4 * (index / run) + lane % 4) * run + index % run, lane / 4))
}

fn layout_of_sums() -> Layout {
    Box::new(|lane, index| (lane / 4 + 8 * (index / 2), 2 * (lane % 4) + index % 2))
}

/// The code around an `mma` whose lanes have these numbers of elements of D, A, B and C.
fn mma(instruction: &str, types: [&str; 4], counts: [usize; 4], selector: Option<usize>) -> String {
    let all = [0, 1, 2, 3].map(|index| Registers::new(['d', 'a', 'b', 'c'][index], types[index], counts[index]));
    let metadata = Registers::new('e', "b32", 1);
    let loads: String = all[1..].iter().chain([&metadata]).map(|each| each.declare() + &each.transfer()).collect();
    let operands = all.each_ref().map(Registers::list).join(", ");
    let sparse = selector.map_or(String::new(), |selector| format!(", %e0, {selector}"));
    format!("{loads}{}{instruction} {operands}{sparse};\n{}", all[0].declare(), all[0].transfer())
}

#[test]
fn mma_multiplies_in_each_shape_and_type() {
    let forms = "m16n8k8.f16.f16.f16.f16 m16n8k8.f32.f16.f16.f32 m16n8k16.f16.f16.f16.f16 m16n8k16.f32.f16.f16.f32
        m16n8k8.f32.bf16.bf16.f32 m16n8k16.f32.bf16.bf16.f32 m16n8k4.f32.tf32.tf32.f32 m16n8k8.f32.tf32.tf32.f32
        m8n8k4.f64.f64.f64.f64 m16n8k4.f64.f64.f64.f64 m16n8k8.f64.f64.f64.f64 m16n8k16.f64.f64.f64.f64
        m16n8k32.f32.e4m3.e5m2.f32 m16n8k32.f16.e5m2.e4m3.f16 m16n8k16.f32.e4m3.e4m3.f32
        m8n8k16.s32.s8.u8.s32 m16n8k16.s32.u8.s8.s32 m16n8k32.s32.s8.s8.s32 m16n8k32.s32.u8.u8.s32
        m8n8k32.s32.s4.u4.s32 m16n8k32.s32.u4.s4.s32 m16n8k64.s32.s4.s4.s32
        m8n8k128.s32.b1.b1.s32.xor.popc m16n8k128.s32.b1.b1.s32.and.popc m16n8k256.s32.b1.b1.s32.xor.popc";
    let rng = &mut Rng::with_seed(1);
    for form in forms.split_whitespace() {
        let ([m, n, k], types @ [td, ta, tb, tc]) = parse(form);
        let a = random(m, k, ta, rng);
        let b = random(k, n, tb, rng);
        let c = random(m, n, tc, rng);
        let instruction = format!("mma.sync.aligned.{}", form.replacen('.', ".row.col.", 1));
        check(
            &mma(&instruction, types, [m * n, m * k, k * n, m * n].map(|cells| cells / 32), None),
            &[spread(&a, ta, &layout_of_a(m, ta)), spread(&b, tb, &layout_of_b(tb)), spread(&c, tc, &layout_of_sums())],
            &spread(&product(form, &a, &b, &c), td, &layout_of_sums()),
        );
    }
}

#[test]
fn an_integer_sum_wraps_unless_it_saturates() {
    let all = |ty, count, value| fragments(ty, count, move |_, _| value);
    let most = i32::MAX.into();
    let least = i32::MIN.into();
    for (modifier, b, c, d) in
        [("", 1, most, least + 15), (".satfinite", 1, most, most), (".satfinite", -1, least, least)]
    {
        let instruction = format!("mma.sync.aligned.m8n8k16.row.col{modifier}.s32.s8.s8.s32");
        let body = mma(&instruction, ["s32", "s8", "s8", "s32"], [2, 4, 4, 2], None);
        check(&body, &[all("s8", 4, 1), all("s8", 4, b), all("s32", 2, c)], &all("s32", 2, d));
    }
}

#[test]
fn tf32_ignores_the_low_bits_of_its_registers() {
    let body =
        mma("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32", ["f32", "tf32", "tf32", "f32"], [4, 2, 1, 4], None);
    let almost_one = |count| fragments("b32", count, |_, _| 0x3f80_0fff);
    check(&body, &[almost_one(2), almost_one(1)], &fragments("f32", 4, |_, _| 4));
}

/// Lanes 0 to 3 and 16 to 19 make the first product, and so on.
#[test]
fn the_oldest_mma_makes_four_products() {
    let rng = &mut Rng::with_seed(2);
    for (layouts, td, tc) in
        [("row.col", "f16", "f16"), ("col.row", "f32", "f32"), ("row.row", "f32", "f16"), ("col.col", "f32", "f32")]
    {
        let [a, b, c] =
            [(8, 4), (4, 8), (8, 8)].map(|(rows, columns)| [(); 4].map(|()| random(rows, columns, "f16", rng)));
        let d = [0, 1, 2, 3].map(|which| product("", &a[which], &b[which], &c[which]));
        let high = |lane: usize| if lane < 16 { 0 } else { 4 };
        let of_a = fragments("f16", 4, |lane, index| match &a[lane / 4 % 4] {
            a if layouts.starts_with("row") => a[lane % 4 + high(lane)][index],
            a => a[index + high(lane)][lane % 4],
        });
        let of_b = fragments("f16", 4, |lane, index| match &b[lane / 4 % 4] {
            b if layouts.ends_with("row") => b[lane % 4][index + high(lane)],
            b => b[index][lane % 4 + high(lane)],
        });
        let sums = |matrices: &[Matrix; 4], ty| {
            fragments(ty, 8, |lane, index| match &matrices[lane / 4 % 4] {
                sums if ty == "f16" => sums[lane % 4 + high(lane)][index],
                sums => sums[(lane & 1) + (index & 2) + high(lane)][(index & 4) + (lane & 2) + (index & 1)],
            })
        };
        let instruction = format!("mma.sync.aligned.m8n8k4.{layouts}.{td}.f16.f16.{tc}");
        check(
            &mma(&instruction, [td, "f16", "f16", tc], [8, 4, 4, 8], None),
            &[of_a, of_b, sums(&c, tc)],
            &sums(&d, td),
        );
    }
}

/// A row is cut into chunks of four units, and four bits name the two that are stored. A unit is half an element of
/// 32 bits, two elements of four bits, and else one element. Lanes that the selector leaves out hold noise.
#[test]
fn sparse_mma_takes_its_columns_from_the_metadata() {
    let forms = [
        ("m16n8k16.f16.f16.f16.f16", 4),
        ("m16n8k16.f32.bf16.bf16.f32", 4),
        ("m16n8k32.f32.f16.f16.f32", 2),
        ("m16n8k8.f32.tf32.tf32.f32", 4),
        ("m16n8k16.f32.tf32.tf32.f32", 2),
        ("m16n8k32.s32.s8.u8.s32", 2),
        ("m16n8k64.s32.u8.s8.s32", 1),
        ("m16n8k64.f32.e4m3.e5m2.f32", 1),
        ("m16n8k64.s32.s4.u4.s32", 2),
        ("m16n8k128.s32.u4.s4.s32", 1),
    ];
    let rng = &mut Rng::with_seed(3);
    for (form, selectors, selector) in forms.iter().flat_map(|&(form, all)| (0..all).map(move |one| (form, all, one))) {
        let ([m, n, k], types @ [td, ta, tb, tc]) = parse(form);
        let stored = random(m, k / 2, ta, rng);
        let b = random(k, n, tb, rng);
        let c = random(m, n, tc, rng);
        let mut a = vec![vec![0; k]; m];
        let mut nibbles = [(); 32].map(|()| [(); 8].map(|()| rng.i64(0..16)));
        let width = (if bits(ta) == 32 { 2 } else { 4 }) * (if bits(ta) == 4 { 2 } else { 1 });
        for (row, chunk) in (0..m).flat_map(|row| (0..k / width).map(move |chunk| (row, chunk))) {
            let choices: &[_] =
                if width == 2 { &[[0, 1], [2, 3]] } else { &[[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]] };
            let units: [usize; 2] = choices[rng.usize(..choices.len())];
            let columns = (0..width).filter(|column| units.contains(&(column * 4 / width)));
            for (index, column) in columns.enumerate() {
                a[row][chunk * width + column] = stored[row][chunk * width / 2 + index];
            }
            // For wide elements a lane has four chunks of two rows, and for narrow ones eight chunks of one row.
            let (lane, nibble) = match bits(ta) {
                16.. => (chunk / 4, row / 8 * 4 + chunk % 4),
                _ => (chunk / 8 * 2 + row / 8, chunk % 8),
            };
            nibbles[row % 8 * 4 + selector * (4 / selectors) + lane][nibble] = (units[0] | units[1] << 2) as i64;
        }
        let variant = if selector % 2 == 0 { "sp" } else { "sp::ordered_metadata" };
        let instruction = format!("mma.{variant}.sync.aligned.{}", form.replacen('.', ".row.col.", 1));
        check(
            &mma(&instruction, types, [m * n, m * k / 2, k * n, m * n].map(|cells| cells / 32), Some(selector)),
            &[
                spread(&stored, ta, &layout_of_a(m, ta)),
                spread(&b, tb, &layout_of_b(tb)),
                spread(&c, tc, &layout_of_sums()),
                fragments("u4", 8, |lane, index| nibbles[lane][index]),
            ],
            &spread(&product(form, &a, &b, &c), td, &layout_of_sums()),
        );
    }
}

/// The matrix in memory, and its stride in elements.
fn in_memory(matrix: &Matrix, ty: &str, layout: &str, padding: usize) -> (Vec<u8>, usize) {
    let rows = matrix.len();
    let columns = matrix[0].len();
    let (lines, length) = if layout == "row" { (rows, columns) } else { (columns, rows) };
    let stride = length + padding * 8 / bits(ty);
    let mut bytes = vec![0; lines * stride * bits(ty) / 8];
    for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
        let index = if layout == "row" { row * stride + column } else { column * stride + row };
        put(&mut bytes, index, bits(ty), encode(matrix[row][column], ty));
    }
    (bytes, stride)
}

/// The fragments of `wmma` are opaque, so this goes from memory to memory.
#[test]
fn wmma_multiplies_in_each_shape_type_and_layout() {
    let types = [
        "f16.f16.f16.f16",
        "f32.f16.f16.f16",
        "f16.f16.f16.f32",
        "f32.bf16.bf16.f32",
        "s32.s8.s8.s32",
        "s32.u8.u8.s32",
    ];
    let usual =
        ["m16n16k16", "m8n32k16", "m32n8k16"].map(|shape| types.map(|types| format!("{shape}.{types}"))).concat();
    let others = "m16n16k8.f32.tf32.tf32.f32 m8n8k4.f64.f64.f64.f64 m8n8k32.s32.s4.s4.s32 m8n8k32.s32.u4.u4.s32 \
        m8n8k128.s32.b1.b1.s32.xor m8n8k128.s32.b1.b1.s32.and";
    let rng = &mut Rng::with_seed(4);
    let variants = [(["row", "col", "row", "col"], 0), (["col", "row", "col", "row"], 32)];
    for (form, (mut layouts, padding)) in
        usual.iter().map(String::as_str).chain(others.split(' ')).flat_map(|form| variants.map(|each| (form, each)))
    {
        let ([m, n, k], [td, ta, tb, tc]) = parse(form);
        if bits(ta) < 8 {
            layouts[..2].copy_from_slice(&["row", "col"]);
        }
        let a = random(m, k, ta, rng);
        let b = random(k, n, tb, rng);
        let c = random(m, n, tc, rng);
        let d = product(form, &a, &b, &c);
        let shape = format!("m{m}n{n}k{k}");
        let mut code = Vec::new();
        let mut buffers = Vec::new();
        let mut lists = Vec::new();
        for ((name, matrix, ty), layout) in
            [('a', a, ta), ('b', b, tb), ('c', c, tc), ('d', d, td)].into_iter().zip(layouts)
        {
            let count = if ty == "f16" && name < 'c' { 16 } else { matrix.len() * matrix[0].len() / 32 };
            let registers = Registers::new(name, ty, count);
            let (bytes, stride) = in_memory(&matrix, ty, layout, padding);
            let list = registers.list();
            let stride = if padding == 0 { String::new() } else { format!(", {stride}") };
            code.push(match name {
                'd' => format!("wmma.store.d.sync.aligned.{layout}.{shape}.{ty} [%pd], {list}{stride};\n"),
                _ => {
                    format!("wmma.load.{name}.sync.aligned.{layout}.{shape}.global.{ty} {list}, [%p{name}]{stride};\n")
                }
            });
            code.insert(0, registers.declare());
            buffers.push(bytes);
            lists.push(list);
        }
        let types = if ta == "f16" { format!("{td}.{tc}") } else { format!("{td}.{ta}.{tb}.{tc}") };
        let operation = if ta == "b1" { format!("{}.popc", &form[form.len() - 4..]) } else { String::new() };
        lists.rotate_right(1);
        let [first, second, ..] = layouts;
        let multiply =
            format!("wmma.mma{operation}.sync.aligned.{first}.{second}.{shape}.{types} {};\n", lists.join(", "));
        code.insert(code.len() - 1, multiply);
        check(&code.concat(), &buffers[..3], &buffers[3]);
    }
}

/// An element of the matrices of 8 by 8 that `ldmatrix` and `stmatrix` move, which lie one below the other.
fn place_in_tiles(lane: usize, index: usize, is_transposed: bool) -> (usize, usize) {
    let outer = lane / 4;
    let inner = lane % 4 * 2 + index % 2;
    if is_transposed { (index / 2 * 8 + inner, outer) } else { (index / 2 * 8 + outer, inner) }
}

/// Each lane gives the address of one row. Here the rows lie in reverse order.
#[test]
fn ldmatrix_and_stmatrix_move_rows_to_and_from_fragments() {
    let start = ".shared .align 16 .b8 tiles[512]; .reg .b32 %row; .reg .b128 %whole;
        mov.u32 %row, tiles; add.u32 %row, %row, 496; mad.lo.s32 %row, %lane, -16, %row;
        st.shared.v2.u64 [%row], {0, 0}; bar.warp.sync -1;\n";
    let value = |(row, column): (usize, usize)| (1 + 8 * row + column) as i64;
    for (count, transposed) in [1, 2, 4].into_iter().flat_map(|count| [(count, ""), (count, ".trans")]) {
        let held =
            fragments("u16", 2 * count, |lane, index| value(place_in_tiles(lane, index, !transposed.is_empty())));
        let rows = |used| fragments("u16", 8, |row, column| if row < used { value((row, column)) } else { 0 });
        let a = Registers::new('a', "b32", count);
        let d = Registers::new('d', "b32", count);
        let form = format!("sync.aligned.m8n8.x{count}{transposed}.shared.b16");
        let load = format!(
            "{start}mad.wide.u32 %own, %lane, {LANE_BYTES}, %pa; ld.b128 %whole, [%own]; st.shared.b128 [%row], %whole;
            bar.warp.sync -1; {}ldmatrix.{form} {}, [%row];\n{}",
            d.declare(),
            d.list(),
            d.transfer()
        );
        check(&load, &[rows(32)], &held);
        let store = format!(
            "{start}{}{}stmatrix.{form} [%row], {}; bar.warp.sync -1;
            mad.wide.u32 %own, %lane, {LANE_BYTES}, %pd; ld.shared.b128 %whole, [%row]; st.b128 [%own], %whole;\n",
            a.declare(),
            a.transfer(),
            a.list()
        );
        check(&store, &[held], &rows(8 * count));
    }
}

#[test]
fn movmatrix_transposes() {
    let tile = |is_transposed| {
        fragments("u16", 2, |lane, index| {
            let (row, column) = place_in_tiles(lane, index, is_transposed);
            (8 * row + column) as i64
        })
    };
    let a = Registers::new('a', "b32", 1);
    let d = Registers::new('d', "b32", 1);
    let body = [a.declare(), d.declare(), a.transfer()].concat() + "movmatrix.sync.aligned.m8n8.trans.b16 %d0, %a0;\n";
    check(&(body + &d.transfer()), &[tile(false)], &tile(true));
}

//! Tensor copies and tensor maps.

use ptxgen_machine::{BoxShape, Swizzle, TensorElement, TensorMap};

use super::swizzled;
use crate::stand::{INPUT, OUTPUT, Stand, WAIT};

const LOAD: &str = "shared::cluster.global.mbarrier::complete_tx::bytes";
/// The size of the tensor of most tests. Its elements count up from 1.
const WIDTH: u32 = 40;
const HEIGHT: u32 = 10;

fn element(x: i32, y: i32) -> u32 {
    let is_inside = (0..WIDTH as i32).contains(&x) && (0..HEIGHT as i32).contains(&y);
    if is_inside { 1 + y as u32 * WIDTH + x as u32 } else { 0 }
}

/// Its address is an offset into the buffer.
fn map([width, height]: [u32; 2]) -> TensorMap {
    TensorMap {
        address: INPUT,
        element: TensorElement::U32,
        rank: 2,
        sizes: [WIDTH.into(), HEIGHT.into(), 1, 1, 1],
        strides: [4 * u64::from(WIDTH), 0, 0, 0],
        shape: BoxShape::Tiled([width, height, 1, 1, 1]),
        element_strides: [1; 5],
        interleave: 0,
        swizzle: Swizzle::None,
        fills_nan: false,
    }
}

/// The map is at the start of the buffer.
fn stand(target: &str, threads: u32, map: TensorMap, body: &str) -> Stand {
    let stand = Stand::new(target, threads, body).with(INPUT, &(1..=WIDTH * HEIGHT).collect::<Vec<_>>());
    let bytes = TensorMap { address: stand.out + map.address, ..map }.encode().unwrap();
    stand.with(0, &bytes)
}

fn expect(bytes: usize) -> String {
    format!("mbarrier.init.shared.b64 [barriers], 1; mbarrier.arrive.expect_tx.shared.b64 _, [barriers], {bytes};")
}

/// The first words of the tiles become the outputs of this block.
fn save_tile(words: usize) -> String {
    let copy = |word| format!("ld.shared.u32 %r0, [tiles+{}]; st.u32 [%a7+{}], %r0;", 4 * word, OUTPUT + 4 * word);
    format!("mad.wide.u32 %a7, %b, {}, %out; {}", 4 * words, (0..words as u64).map(copy).collect::<Vec<_>>().join(" "))
}

/// What one thread finds after a load with these modifiers and operands.
#[track_caller]
fn loaded(target: &str, map: TensorMap, modifiers: &str, operands: &str, words: usize) -> Vec<u32> {
    let copy = format!("add.u64 %a0, %out, {INPUT}; cp.async.bulk.tensor{modifiers}.{LOAD} [tiles], {operands};");
    stand(target, 1, map, &[&expect(4 * words), &copy, WAIT, &save_tile(words)].join("\n")).results(words)
}

fn tile(columns: impl Iterator<Item = i32> + Clone, rows: impl IntoIterator<Item = i32>) -> Vec<u32> {
    rows.into_iter().flat_map(|y| columns.clone().map(move |x| element(x, y))).collect()
}

#[test]
fn a_load_fills_what_lies_outside_the_tensor() {
    assert_eq!(loaded("sm_90", map([8, 3]), ".2d", "[%out, {36, -1}], [barriers]", 24), tile(36..44, -1..2));
    let of_floats = TensorMap { element: TensorElement::F32, fills_nan: true, ..map([4, 2]) };
    let words = loaded("sm_90", of_floats, ".2d", "[%out, {0, 9}], [barriers]", 8);
    assert_eq!(words[..4], tile(0..4, [9]));
    assert!(words[4..].iter().all(|&word| f32::from_bits(word).is_nan()));
}

#[test]
fn a_load_can_skip_rows_or_name_four() {
    let skipping = TensorMap { element_strides: [1, 3, 1, 1, 1], ..map([4, 7]) };
    assert_eq!(loaded("sm_90", skipping, ".2d", "[%out, {4, 1}], [barriers]", 12), tile(4..8, [1, 4, 7]));
    let gathered = loaded("sm_100a", map([4, 1]), ".2d.tile::gather4", "[%out, {8, 5, 0, 12, 5}], [barriers]", 16);
    assert_eq!(gathered, tile(8..12, [5, 0, 12, 5]));
}

#[test]
fn each_swizzle_moves_the_pieces_of_a_row() {
    for (swizzle, span) in [(Swizzle::Bytes32, 32), (Swizzle::Bytes64, 64), (Swizzle::Bytes128, 128)] {
        let map = TensorMap { swizzle, ..map([span as u32 / 4, 8]) };
        let words = loaded("sm_90", map, ".2d", "[%out, {0, 0}], [barriers]", 2 * span);
        let in_order: Vec<_> = (0..words.len()).map(|word| words[swizzled(4 * word, span) / 4]).collect();
        assert_eq!(in_order, tile(0..span as i32 / 4, 0..8), "{span}");
    }
}

#[test]
fn im2col_walks_the_pixels_of_a_padded_image() {
    // Two images of five pixels. A filter of three taps starts at the pixels from -1 to 3.
    let shape = BoxShape::Im2col { channels: 4, pixels: 6, lower: [-1, 0, 0], upper: [-1, 0, 0], is_wide: false };
    let sizes = [WIDTH.into(), 5, 2, 1, 1];
    let map = TensorMap { rank: 3, sizes, strides: [160, 800, 0, 0], shape, ..map([0, 0]) };
    let outside = -1;
    let first_tap = loaded("sm_90", map.clone(), ".3d.im2col", "[%out, {8, 1, 0}], [barriers], {0}", 24);
    assert_eq!(first_tap, tile(8..12, [1, 2, 3, outside, 5, 6]));
    let last_tap = loaded("sm_90", map, ".3d.im2col", "[%out, {8, 1, 0}], [barriers], {2}", 24);
    assert_eq!(last_tap, tile(8..12, [3, 4, outside, 6, 7, 8]));
}

#[test]
fn an_instruction_can_override_the_address_the_sizes_and_the_strides() {
    let elsewhere = TensorMap { address: OUTPUT, ..map([4, 2]) };
    let moved =
        loaded("sm_107f", elsewhere.clone(), ".2d.override::global_address", "[%out, %a0, {4, 1}], [barriers]", 8);
    assert_eq!(moved, tile(4..8, 1..3));
    let modifiers = ".2d.override::global_address.override::global_dim_stride";
    let operands = "[%out, %a0, {%h0, %h1}, {%r1}, %h2, {0, 0}], [barriers]";
    let setup = ".reg .b16 %h<3>; mov.b16 %h0, 3; mov.b16 %h1, 2; mov.b16 %h2, 0; mov.b32 %r1, 20;";
    let copy = format!("add.u64 %a0, %out, {INPUT}; cp.async.bulk.tensor{modifiers}.{LOAD} [tiles], {operands};");
    let reshaped = stand("sm_107f", 1, elsewhere, &[setup, &expect(32), &copy, WAIT, &save_tile(8)].join("\n"));
    assert_eq!(reshaped.results::<u32>(8), [1, 2, 3, 0, 81, 82, 83, 0]);
}

#[test]
fn a_store_is_clipped_and_a_reduction_adds() {
    let write = |instruction: &str| {
        let body = format!(
            "st.shared.v4.u32 [tiles], {{1, 2, 3, 4}}; st.shared.v4.u32 [tiles+16], {{5, 6, 7, 8}}; fence.proxy.async;
            {instruction}.2d.global.shared::cta.bulk_group [%out, {{4, 0}}], [tiles];
            cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
        );
        let map = TensorMap { address: OUTPUT, sizes: [6, 1, 1, 1, 1], strides: [32, 0, 0, 0], ..map([4, 2]) };
        stand("sm_90", 1, map, &body).with(OUTPUT, &[10u32; 16]).results::<u32>(16)
    };
    let changed = |values: [u32; 2]| [&[10; 4][..], &values, &[10; 10]].concat();
    assert_eq!(write("cp.async.bulk.tensor"), changed([1, 2]));
    assert_eq!(write("cp.reduce.async.bulk.tensor.add"), changed([11, 12]));
}

#[test]
fn a_multicast_reaches_each_block_of_its_mask() {
    let barrier = "barrier.cluster.arrive; barrier.cluster.wait;";
    let copy = format!(
        "setp.eq.u32 %p0, %b, 1; @%p0 cp.async.bulk.tensor.2d.{LOAD}.multicast::cluster [tiles], [%out, {{0, 2}}], [barriers], 3;"
    );
    let body = [&expect(16), barrier, &copy, WAIT, &save_tile(4), barrier].join("\n");
    assert_eq!(stand("sm_90a", 1, map([4, 1]), &body).in_pair().results::<u32>(8), tile(0..4, [2, 2]));
}

#[test]
fn the_count_of_bytes_is_that_of_the_copies() {
    let copy = |tile| format!("cp.async.bulk.tensor.2d.{LOAD} [tiles+{tile}], [%out, {{0, 0}}], [barriers];");
    let with =
        |bytes| stand("sm_90", 1, map([4, 1]), &[&expect(bytes), &copy(128), &copy(0), WAIT, &save_tile(4)].join("\n"));
    with(32).breaks(&[]);
    with(48).breaks(&["deadlock"]);
    assert_eq!(with(16).rules(), ["data-race"]);
}

#[test]
fn a_map_must_be_valid_and_go_with_the_instruction() {
    let with = |copy: &str| stand("sm_90", 1, map([4, 1]), &[&expect(16), copy, WAIT].join("\n"));
    with(&format!("cp.async.bulk.tensor.1d.{LOAD} [tiles], [%out, {{0}}], [barriers];")).breaks(&["bad-descriptor"]);
    let copy = format!("cp.async.bulk.tensor.2d.{LOAD} [tiles], [%out, {{0, 0}}], [barriers];");
    with(&copy).with(0, &[0u8; 128]).breaks(&["bad-descriptor"]);
    with(&copy.replace("[tiles]", "[tiles+16]")).breaks(&["misaligned-access"]);
    assert!(TensorMap { strides: [168, 0, 0, 0], ..map([4, 1]) }.encode().is_err());
}

#[test]
fn a_map_that_the_kernel_has_changed_needs_a_release_and_an_acquire_of_its_address() {
    let with = |fences: &[&str]| {
        let change = "tensormap.replace.tile.box_dim.global.b1024.b32 [%out], 0, 8; add.u64 %a1, %out, 128;";
        let copy = format!("cp.async.bulk.tensor.2d.{LOAD} [tiles], [%out, {{0, 0}}], [barriers];");
        stand("sm_90a", 1, map([4, 1]), &[change, &fences.concat(), &expect(32), &copy, WAIT, &save_tile(8)].join("\n"))
    };
    let release = "fence.proxy.tensormap::generic.release.gpu;";
    let acquire = "fence.proxy.tensormap::generic.acquire.gpu [%out], 128;";
    assert_eq!(with(&[release, acquire]).results::<u32>(8), tile(0..8, [0]));
    with(&[release]).breaks(&["data-race"]);
    with(&[acquire]).breaks(&["data-race"]);
    with(&[release, &acquire.replace("%out", "%a1")]).breaks(&["data-race"]);
}

#[test]
fn a_report_of_missing_data_holds_the_conditional_phase_back() {
    let with = |layout: &str, first_word: u32| {
        let body = format!(
            "mbarrier.init.layout::{layout}.shared.b64 [barriers], 1; mbarrier.arrive.expect_tx.shared.b64 _, [barriers], 32;
            cp.async.bulk.relaxed.gpu.{LOAD}.mbarrier::report::validity::per_16bytes::80000000.b128
                [tiles], [%out+{INPUT}], 32, [barriers];
            poll: mbarrier.try_wait.parity.phase_type::primary.shared.b64 %p0|%p1, [barriers], 0; @!%p0 bra poll;
            mbarrier.test_wait.parity.phase_type::conditional.shared.b64 %p2, [barriers], 0;
            selp.u32 %r0, 1, 0, %p1; selp.u32 %r1, 1, 0, %p2; st.v2.u32 [%out+{OUTPUT}], {{%r0, %r1}};"
        );
        Stand::new("sm_107f", 1, &body).with(INPUT + 16, &[first_word])
    };
    for seed in [None, Some(0), Some(1), Some(2)] {
        for (word, expected) in [(0x8000_0000, [1, 0]), (0x8000_0001, [0, 1])] {
            let mut stand = with("v1", word);
            stand.config.seed = seed;
            assert_eq!(stand.results::<u32>(2), expected);
        }
    }
    with("v0", 0).breaks(&["undefined-behaviour"]);
}

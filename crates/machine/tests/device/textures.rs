//! Textures and surfaces. The values follow "Texture Fetching" in the CUDA Programming Guide.

use ptxgen_machine::{AddressMode, ChannelType, Geometry, Sampler, Texels, TextureObject};

use crate::stand::{INPUT, Stand, save};

/// Its texels are 10, 20, 30 and so on.
fn image(geometry: Geometry, sizes: [u32; 3]) -> Texels {
    Texels { address: INPUT, geometry, channel_type: ChannelType::F32, channels: 1, sizes, pitch: 0, levels: 1 }
}

/// The handle of the object is `%out`.
fn stand(texels: Texels, sampler: Option<Sampler>, body: &str) -> Stand {
    let values: Vec<_> = (1..100u8).map(|index| 10.0 * f32::from(index)).collect();
    let stand = Stand::new("sm_90", 1, body).with(INPUT, &values);
    let texels = Texels { address: stand.out + texels.address, ..texels };
    stand.with(0, &TextureObject { texels, sampler }.encode())
}

fn fetching(instruction: &str, operands: &str) -> String {
    format!("{instruction} {{%r0, %r1, %r2, %r3}}, {operands}; {}", save(4))
}

fn along_row(sampler: Sampler, coordinates: &[f32]) -> Vec<f32> {
    let fetch = |x: &f32| {
        let body = fetching("tex.1d.v4.f32.f32", &format!("[%out, {{0f{:08x}}}]", x.to_bits()));
        stand(image(Geometry::Plain, [4, 0, 0]), Some(sampler), &body).results::<f32>(1)[0]
    };
    coordinates.iter().map(fetch).collect()
}

fn linear() -> Sampler {
    Sampler { is_linear: true, ..Sampler::default() }
}

#[test]
fn each_address_mode_has_its_own_texels_outside() {
    let border = [7f32.to_bits(); 4];
    let outside = |mode| {
        let sampler = Sampler { address_modes: [mode; 3], is_normalised: true, border, ..Sampler::default() };
        along_row(sampler, &[-0.3, 0.3, 1.1])
    };
    assert_eq!(outside(AddressMode::Clamp), [10.0, 20.0, 40.0]);
    assert_eq!(outside(AddressMode::Wrap), [30.0, 20.0, 10.0]);
    assert_eq!(outside(AddressMode::Mirror), [20.0, 20.0, 40.0]);
    assert_eq!(outside(AddressMode::Border), [7.0, 20.0, 7.0]);
}

#[test]
fn a_weight_has_eight_bits() {
    // A tenth becomes 26 of 256.
    assert_eq!(along_row(linear(), &[0.5, 1.0, 0.6, 0.501]), [10.0, 15.0, 10.0 + 260.0 / 256.0, 10.0]);
}

#[test]
fn filters_and_gathers_reach_the_neighbours_along_each_axis() {
    let with = |sizes, instruction, operands| {
        stand(image(Geometry::Plain, sizes), Some(linear()), &fetching(instruction, operands)).results::<f32>(4)
    };
    assert_eq!(with([4, 3, 0], "tex.2d.v4.f32.f32", "[%out, {1.0, 1.75}]")[..1], [65.0]);
    assert_eq!(with([2, 2, 2], "tex.3d.v4.f32.f32", "[%out, {1.0, 1.0, 1.0, 0.0}]")[..1], [45.0]);
    assert_eq!(with([4, 3, 0], "tld4.r.2d.v4.f32.f32", "[%out, {1.0, 1.75}]"), [90.0, 100.0, 60.0, 50.0]);
}

#[test]
fn layers_faces_and_levels_are_chosen() {
    let first = |texels, sampler, instruction, operands| {
        stand(texels, Some(sampler), &format!("mov.b32 %r9, 2; mov.f32 %r10, 0.5; {}", fetching(instruction, operands)))
            .results::<f32>(1)
    };
    let nearest = Sampler::default();
    assert_eq!(
        first(image(Geometry::Layered, [4, 0, 3]), nearest, "tex.a1d.v4.f32.f32", "[%out, {%r9, %r10}]"),
        [90.0]
    );
    assert_eq!(
        first(image(Geometry::Cube, [1, 1, 6]), nearest, "tex.cube.v4.f32.f32", "[%out, {0.1, -1.0, 0.2, 0.0}]"),
        [40.0]
    );
    let levels = Texels { levels: 3, ..image(Geometry::Plain, [4, 0, 0]) };
    let blending = Sampler { is_normalised: true, blends_levels: true, level_range: [0.0, 2.0], ..nearest };
    assert_eq!(first(levels, blending, "tex.level.1d.v4.f32.f32", "[%out, {0.9}], 0.5"), [50.0]);
}

#[test]
fn integers_are_read_as_they_are_or_as_fractions() {
    let texels = Texels { channel_type: ChannelType::S8, channels: 4, ..image(Geometry::Linear, [1, 0, 0]) };
    let with = |reads_integers, instruction| {
        let sampler = Sampler { reads_integers, ..Sampler::default() };
        stand(texels, Some(sampler), &fetching(instruction, "[%out, {0}]")).with(INPUT, &[127i8, -127, -128, 0])
    };
    assert_eq!(with(true, "tex.1d.v4.s32.s32").results::<i32>(4), [127, -127, -128, 0]);
    assert_eq!(with(false, "tex.1d.v4.f32.s32").results::<f32>(4), [1.0, -1.0, -1.0, 0.0]);
}

#[test]
fn a_surface_counts_its_rows_in_bytes_and_has_three_ways_to_end() {
    let with = |body: &str| stand(image(Geometry::Plain, [4, 3, 0]), None, &format!("{body} {}", save(1)));
    let load = |mode: &str, x: i32| with(&format!("suld.b.2d.b32.{mode} {{%r0}}, [%out, {{{x}, 1}}];"));
    assert_eq!(load("trap", 8).results::<f32>(1), [70.0]);
    assert_eq!(load("clamp", 16).results::<f32>(1), [80.0]);
    assert_eq!(load("zero", 16).results::<f32>(1), [0.0]);
    load("trap", 16).breaks(&["out-of-bounds"]);
    load("trap", 2).breaks(&["misaligned-access"]);
    let update = format!(
        "mov.b32 %r1, 5; sust.b.2d.b32.trap [%out, {{4, 2}}], {{%r1}}; sured.b.add.2d.u32.trap [%out, {{4, 2}}], 2;
        ld.u32 %r0, [%out+{INPUT}+36];"
    );
    assert_eq!(with(&update).results::<u32>(1), [7]);
    assert_eq!(with("suq.height.b32 %r0, [%out];").results::<u32>(1), [3]);
}

#[test]
fn a_fetch_needs_a_texture_of_its_shape_that_the_launch_has_not_written() {
    let fetch = fetching("tex.1d.v4.f32.f32", "[%out, {0.5}]");
    let row = image(Geometry::Plain, [4, 0, 0]);
    stand(row, None, &fetch).breaks(&["bad-descriptor"]);
    stand(image(Geometry::Layered, [4, 0, 2]), Some(linear()), &fetch).breaks(&["bad-descriptor"]);
    stand(row, Some(linear()), &format!("st.u32 [%out+{INPUT}], 1; {fetch}")).breaks(&["data-race"]);
    stand(row, Some(linear()), &format!("st.u32 [%out+{INPUT}+8], 1; {fetch}")).breaks(&[]);
}

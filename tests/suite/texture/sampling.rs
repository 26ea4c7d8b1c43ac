//! Every image operation, against the scalar model and the promises of docs/textures.md.

use std::sync::Arc;

use nagapipe::internal::device::{Sampler, SamplerState, TextureShape, TextureView, ViewRange};
use nagapipe::internal::format::Format::{self, *};
use nagapipe::internal::ir::{Atomic, U32};
use nagapipe::internal::jit::Jit;
use nagapipe::internal::pipeline::state::Compare;
use nagapipe::internal::pipeline::texture::AddressMode::{self, *};
use nagapipe::internal::pipeline::texture::Filter::{Linear, Nearest};
use nagapipe::internal::pipeline::texture::{Reduction, Swizzle, ViewDimension};
use nagapipe::internal::shader::{Arrangement, Binding, ImageAction, Lod, Lookup, Texel};
use nagapipe::settings::{Cpu, Settings, VectorWidth};
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use super::lab::{self, Bound, filled, map, noise, rng};
use super::model::{Color, Model, Probe};

const MODES: [AddressMode; 5] = [Repeat, MirrorRepeat, ClampToEdge, ClampToBorder, MirrorClampToEdge];

/// Each dimension with a size and a number of layers.
const DIMENSIONS: [(ViewDimension, [u32; 3], u32); 7] = [
    (ViewDimension::D1, [11, 1, 1], 1),
    (ViewDimension::D1Array, [8, 1, 1], 3),
    (ViewDimension::D2, [13, 6, 1], 1),
    (ViewDimension::D2Array, [8, 9, 1], 3),
    (ViewDimension::Cube, [9, 9, 1], 6),
    (ViewDimension::CubeArray, [8, 8, 1], 12),
    (ViewDimension::D3, [9, 4, 6], 1),
];

/// One of each way that texels are loaded and filtered.
const FORMATS: [Format; 18] = [
    Depth24Unorm,
    R8Unorm,
    Rg8Snorm,
    Rgba8Unorm,
    Bgra8UnormSrgb,
    B5g6r5Unorm,
    Rgb10a2Unorm,
    R16Unorm,
    Rg16Snorm,
    Rgba16Unorm,
    R16Float,
    Rgba16Float,
    R32Float,
    Rg32Float,
    Rgba32Float,
    Rg11b10Ufloat,
    Rgb9e5Ufloat,
    Bc3RgbaUnorm,
];

#[derive(Clone, Copy)]
enum Action {
    Sample,
    Gather(usize),
    /// Takes derivatives across each four probes.
    Implicit,
    QueryLod,
}

struct Case {
    view: Arc<TextureView>,
    arrayed: bool,
    state: SamplerState,
}

impl Case {
    fn new(
        format: Format,
        dimension: usize,
        levels: u32,
        state: SamplerState,
        bytes: impl Iterator<Item = u8>,
    ) -> Self {
        let (dimension, size, layers) = DIMENSIONS[dimension];
        let shape = TextureShape { format, size, layers, levels, samples: 1 };
        let view = TextureView::new(&filled(shape, bytes), &ViewRange::whole(&shape, dimension));
        Self { view, arrayed: layers > 1 && dimension != ViewDimension::Cube, state }
    }

    fn flat(shape: TextureShape, state: SamplerState, bytes: impl Iterator<Item = u8>) -> Self {
        let view = TextureView::new(&filled(shape, bytes), &ViewRange::whole(&shape, ViewDimension::D2));
        Self { view, arrayed: false, state }
    }

    fn run(&self, action: Action, probes: &[Probe]) -> Vec<[f32; 4]> {
        self.run_on((&lab::JIT, lab::LANES), action, probes)
    }

    fn run_on(&self, machine: (&Jit, u32), action: Action, probes: &[Probe]) -> Vec<[f32; 4]> {
        let words = |&Probe { coordinates: [x, y, z], layer, lod, reference, offset: [i, j, k] }: &Probe| {
            [x, y, z, layer, lod, reference, i as f32, j as f32, k as f32].map(f32::to_bits)
        };
        let sampler = Sampler::new(&self.state);
        let bound = Bound { view: &self.view, arrayed: self.arrayed, sampler: Some(&sampler) };
        let results = lab::map_on(machine, &probes.iter().map(words).collect::<Vec<_>>(), |f, words| {
            let [x, y, z, layer, lod, reference, i, j, k] = words.map(U32::cast::<f32>);
            let lookup = Lookup {
                arrangement: Arrangement::Quads,
                sampler: Binding { resource: 0, element: f.constant(0) },
                coordinates: [x, y, z],
                layer,
                offset: probes.iter().any(|probe| probe.offset != [0; 3]).then(|| [i, j, k].map(|at| at.to_i32())),
                reference: self.state.compare.map(|_| reference),
            };
            let action = match action {
                Action::Sample => ImageAction::Sample { lookup, lod: Lod::Explicit(lod), min_lod: None },
                Action::Implicit => ImageAction::Sample { lookup, lod: Lod::Implicit { bias: None }, min_lod: None },
                Action::Gather(channel) => ImageAction::Gather { lookup, channel },
                Action::QueryLod => ImageAction::QueryLod(lookup),
            };
            bound.operate(f, action)
        });
        results.into_iter().map(|bits| bits.map(f32::from_bits)).collect()
    }

    fn assert_near(
        &self,
        action: Action,
        probes: &[Probe],
        tolerance: f64,
        model: impl Fn(&Model, &Probe) -> Option<Color>,
    ) {
        let scalar = Model::new(&self.view, self.state);
        let mut compared = 0;
        for (probe, actual) in probes.iter().zip(self.run(action, probes)) {
            let Some(expected) = model(&scalar, probe) else { continue };
            let near =
                expected.iter().zip(actual).all(|(expected, actual)| (expected - f64::from(actual)).abs() <= tolerance);
            assert!(near, "{:?} {:?} {probe:?}: {actual:?}, not {expected:?}", self.view.key(), self.state);
            compared += 1;
        }
        assert!(compared > probes.len() / 3);
    }
}

fn smooth(address: AddressMode) -> SamplerState {
    SamplerState { address: [address; 3], magnify: Linear, minify: Linear, mipmap: Linear, ..SamplerState::default() }
}

fn at(x: f32, y: f32) -> Probe {
    Probe { coordinates: [x, y, 0.0], layer: 0.0, lod: 0.0, reference: 0.0, offset: [0; 3] }
}

/// Levels of detail are odd 64ths, which are exact and never a tie.
fn probes(rng: &mut TestRng, reach: i32) -> Vec<Probe> {
    let probe = |_| Probe {
        coordinates: [(); 3].map(|()| rng.random_range(-2.5..2.5)),
        layer: rng.random_range(-1.0..4.0),
        lod: (2 * rng.random_range(-32..112) + 1) as f32 / 64.0,
        reference: rng.random(),
        offset: [(); 3].map(|()| rng.random_range(-reach..=reach)),
    };
    (0..256).map(probe).collect()
}

fn any_state(rng: &mut TestRng) -> SamplerState {
    let [magnify, minify, mipmap] = [(); 3].map(|()| if rng.random_ratio(2, 3) { Linear } else { Nearest });
    let address = [(); 3].map(|()| MODES[rng.random_range(0..MODES.len())]);
    let [lod_bias, min_lod, max_lod] = [[0.0, 0.0, 32.0], [-0.5, 0.25, 1.75]][rng.random_range(0..2)];
    let border = [1.0, 0.0, 1.0, 0.0].map(f32::to_bits);
    SamplerState { address, magnify, minify, mipmap, lod_bias, min_lod, max_lod, border, ..SamplerState::default() }
}

/// Weights have 8 bits, so each of three axes is off by up to a 512th of the range, which is 2 for signed formats.
const TOLERANCE: f64 = 3.0 * 2.0 / 512.0;

#[test]
fn the_edge_between_two_texels_is_the_seconds_however_it_was_rounded() {
    let case = Case::flat(TextureShape::flat(R8Unorm, 2, 1), SamplerState::default(), [0, 255].into_iter());
    let at = |x| Probe { coordinates: [x, 0.5, 0.0], layer: 0.0, lod: 0.0, reference: 0.0, offset: [0; 3] };
    let found = case.run(Action::Sample, &[0.499, 0.499_999, 0.5].map(at));
    assert_eq!(Vec::from_iter(found.iter().map(|color| color[0])), [0.0, 1.0, 1.0]);
}

#[test]
fn samples_follow_the_model_in_every_dimension_and_mode() {
    let mut rng = rng();
    for case in 0..FORMATS.len() * DIMENSIONS.len() {
        let (format, state, levels) = (FORMATS[case % FORMATS.len()], any_state(&mut rng), [1, 4, 4][case % 3]);
        let probes = probes(&mut rng, [0, 7][case % 2]);
        let case = Case::new(format, case % DIMENSIONS.len(), levels, state, noise(format, &mut rng));
        case.assert_near(Action::Sample, &probes, TOLERANCE, Model::sample);
    }
}

#[test]
fn a_cube_with_seams_has_the_address_modes_on_each_face() {
    let mut rng = rng();
    for (case, mode) in MODES.into_iter().enumerate() {
        let state = SamplerState { seamless: false, ..smooth(mode) };
        let cube = Case::new(Rgba8Unorm, 4 + case % 2, 3, state, noise(Rgba8Unorm, &mut rng));
        cube.assert_near(Action::Sample, &probes(&mut rng, 0), TOLERANCE, Model::sample);
    }
}

#[test]
fn a_reduction_takes_the_least_or_greatest_texel_that_has_weight() {
    // The second level follows the first.
    let texels = [30, 10, 20, 40, 25];
    let shape = TextureShape { levels: 2, ..TextureShape::flat(R8Unorm, 2, 2) };
    let probes = [at(0.5, 0.5), at(0.25, 0.5), at(0.25, 0.25), Probe { lod: 0.5, ..at(0.25, 0.25) }];
    for (reduction, expected) in
        [(Reduction::Min, [10.0, 20.0, 30.0, 25.0]), (Reduction::Max, [40.0, 30.0, 30.0, 30.0])]
    {
        let case = Case::flat(shape, SamplerState { reduction, ..smooth(ClampToEdge) }, texels.into_iter());
        let reds = case.run(Action::Sample, &probes).into_iter().map(|color| (color[0] * 255.0).round());
        assert_eq!(Vec::from_iter(reds), expected);
    }
}

#[test]
fn the_border_of_a_format_without_alpha_is_opaque() {
    for (format, alpha) in
        [(B5g6r5Unorm, 1.0), (Bc1RgbUnorm, 1.0), (Bc6hRgbFloat, 1.0), (Etc2Rgb8Unorm, 1.0), (Bc1RgbaUnorm, 0.0)]
    {
        let case = Case::flat(TextureShape::flat(format, 4, 4), smooth(ClampToBorder), std::iter::repeat(0));
        assert_eq!(case.run(Action::Sample, &[at(-1.0, -1.0)]), [[0.0, 0.0, 0.0, alpha]], "{format:?}");
    }
}

#[test]
fn a_quad_on_the_corner_of_a_cube_keeps_the_level_of_the_face_that_is_seen() {
    let cube = Case::new(R8Unorm, 4, 4, smooth(Repeat), std::iter::repeat(0));
    // One texel to a pixel. Only the last lane is on the front face, in its corner.
    let lanes = quad([-10.0 / 9.0; 2], 2.0 / 9.0, 2.0 / 9.0);
    let lanes = lanes.map(|lane| Probe { coordinates: [lane.coordinates[0], lane.coordinates[1], 1.0], ..lane });
    assert!(cube.run(Action::QueryLod, &lanes)[3][0] < 0.05);
    // A face to a pixel. Only the first lane is on the front face, at its centre.
    let lanes = [[0.0, 0.0], [2.0, 0.0], [0.0, 2.0], [2.0, 2.0]];
    let lanes = lanes.map(|[x, y]| Probe { coordinates: [x, y, 1.0], ..at(0.0, 0.0) });
    assert!((cube.run(Action::QueryLod, &lanes)[0][1] - 9f32.log2()).abs() < 0.01);
}

#[test]
fn comparisons_come_before_filtering() {
    let mut rng = rng();
    for case in 0..12 {
        let format = [Depth16Unorm, Depth24UnormStencil8, Depth32FloatStencil8][case / 4];
        let (state, probes) =
            (SamplerState { compare: Some(Compare::Less), ..any_state(&mut rng) }, probes(&mut rng, 0));
        let case = Case::new(format, 2 + case % 4, 2, state, noise(format, &mut rng));
        case.assert_near(Action::Sample, &probes, TOLERANCE, Model::sample);
    }
}

#[test]
fn only_a_normalised_depth_clamps_the_reference() {
    for (format, farthest, is_lit) in
        [(Depth16Unorm, u32::MAX, 1.0), (Depth24Unorm, u32::MAX, 1.0), (Depth32Float, 1f32.to_bits(), 0.0)]
    {
        let state = SamplerState { compare: Some(Compare::LessEqual), ..smooth(Repeat) };
        let beyond = Probe { reference: 1.5, ..at(0.5, 0.5) };
        let case = Case::new(format, 2, 1, state, farthest.to_le_bytes().into_iter().cycle());
        case.assert_near(Action::Sample, &[beyond], 0.0, |_, _| Some([is_lit, 0.0, 0.0, 1.0]));
    }
}

#[test]
fn gathers_give_the_four_texels_in_order() {
    let mut rng = rng();
    for case in 0..20 {
        let (format, state) =
            (FORMATS[case % FORMATS.len()], SamplerState { address: [MODES[case % 5]; 3], ..any_state(&mut rng) });
        let probes = probes(&mut rng, 7);
        let gathered = |model: &Model, probe: &Probe| {
            // Rounding the place may move the four by one where a weight is all but zero.
            let corners = model.corners(probe, 0);
            let colors: Vec<_> =
                corners.iter().map(|&(weight, color)| color.filter(|_| weight > 0.002)).collect::<Option<_>>()?;
            Some([2, 3, 1, 0].map(|corner| colors[corner][case % 3]))
        };
        let texture = Case::new(format, 2 + case % 4, 1, state, noise(format, &mut rng));
        texture.assert_near(Action::Gather(case % 3), &probes, 0.0, gathered);
    }
}

#[test]
fn a_constant_texture_samples_to_its_exact_value_wherever_the_coordinates_point() {
    let mut rng = rng();
    let wild = [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 1e9, -1e-30, 0.0, 1.0, 0.3];
    for (case, format) in FORMATS.into_iter().filter(|format| format.decoded().is_none()).cycle().take(35).enumerate() {
        let texel: Vec<_> = noise(format, &mut rng).take(format.bytes() as usize).collect();
        let mut probes = probes(&mut rng, [0, i32::MAX][case % 2]);
        for probe in &mut probes[64..] {
            let [x, y, z, layer, lod] = [(); 5].map(|()| wild[rng.random_range(0..wild.len())]);
            *probe = Probe { coordinates: [x, y, z], layer, lod, ..*probe };
        }
        let mode = [Repeat, MirrorRepeat, ClampToEdge, Repeat, MirrorClampToEdge][case % 5];
        let state = SamplerState { max_anisotropy: [1, 16][case % 2], address: [mode; 3], ..any_state(&mut rng) };
        let texture = Case::new(format, case % DIMENSIONS.len(), 4, state, texel.into_iter().cycle());
        let exact = Bound::plain(&texture.view).read(&[[0; 5]])[0].map(f32::from_bits);
        for color in texture.run([Action::Sample, Action::Implicit, Action::Implicit][case % 3], &probes) {
            assert_eq!(color, exact, "{:?} {state:?}", texture.view.key());
        }
    }
}

#[test]
fn a_one_to_one_copy_through_a_linear_sampler_is_exact() {
    let mut rng = rng();
    // At eight bytes a texel and up, this makes a wide image.
    let (width, height) = (4099, 3);
    let places: Vec<_> = (0..width * height).map(|at| [at % width, at / width, 0, 0, 0]).collect();
    let centre = |&[x, y, ..]: &[u32; 5]| at((x as f32 + 0.5) / width as f32, (y as f32 + 0.5) / height as f32);
    for (format, mode) in FORMATS.into_iter().zip(MODES.into_iter().cycle()) {
        // Any bits at all, so floats include infinities and NaNs.
        let case = Case::flat(TextureShape::flat(format, width, height), smooth(mode), noise(R8Uint, &mut rng));
        let sampled = case.run(Action::Sample, &places.iter().map(centre).collect::<Vec<_>>());
        for (sampled, read) in sampled.iter().flatten().zip(Bound::plain(&case.view).read(&places).as_flattened()) {
            assert!(sampled.to_bits() == *read || sampled.is_nan() && f32::from_bits(*read).is_nan(), "{format:?}");
        }
    }
}

#[test]
fn a_sample_does_not_depend_on_the_other_lanes() {
    let mut rng = rng();
    for case in 0..14 {
        let format = [Rgba8Unorm, Rgba16Float][case % 2];
        let mut probes = probes(&mut rng, 0);
        // Centres of texels and whole levels take the shortcuts, but only where they fill a vector.
        for probe in probes.iter_mut().step_by(2) {
            *probe = Probe { coordinates: [probe.coordinates[0], 0.25, 0.5], lod: probe.lod.floor(), ..*probe };
        }
        let texture =
            Case::new(format, case % DIMENSIONS.len(), [4, 1][case / 7], smooth(Repeat), noise(format, &mut rng));
        let alone: Vec<_> = probes.iter().flat_map(|&probe| [probe; lab::LANES as usize]).collect();
        let results = texture.run(Action::Sample, &[&probes[..], &alone].concat());
        let (mixed, alone) = results.split_at(probes.len());
        assert!(mixed.iter().eq(alone.iter().step_by(lab::LANES as usize)), "{:?}", texture.view.key());
    }
}

#[test]
fn the_centres_of_neighbouring_texels_are_those_that_a_filter_gives() {
    let mut rng = rng();
    let (width, height) = (12, 6);
    let formats = [R16Float, R32Float, Rg11b10Ufloat, Rgba16Float, Rgba32Float];
    for (format, mode) in formats.into_iter().flat_map(|format| MODES.map(|mode| (format, mode))) {
        let case = Case::flat(TextureShape::flat(format, width, height), smooth(mode), noise(R8Uint, &mut rng));
        // Two quads side by side, some of which reach over an edge.
        let quads = |[x, y]: [i32; 2]| {
            let place = move |lane| [x + lane / 4 * 2 + lane % 2, y + lane / 2 % 2].map(|at| at as f32 + 0.5);
            (0..8).map(place).map(|[x, y]| at(x / width as f32, y / height as f32))
        };
        let centred = Vec::from_iter((-5..14).flat_map(|x| (-2..7).map(move |y| [x, y])).flat_map(quads));
        let filtered = Vec::from_iter(centred.iter().flat_map(|&probe| [probe, at(0.3, 0.3)]));
        let results = case.run(Action::Sample, &[&centred[..], &filtered].concat());
        let bits = Vec::from_iter(results.iter().map(|channels| channels.map(f32::to_bits)));
        let (centred, filtered) = bits.split_at(centred.len());
        assert!(centred.iter().eq(filtered.iter().step_by(2)), "{format:?} {mode:?}");
    }
}

#[test]
fn a_sampled_nan_has_the_same_bits_beside_lanes_that_filter() {
    let nan = 0x7fc1_2345u32.to_le_bytes().into_iter().cycle();
    let case = Case::flat(TextureShape::flat(R32Float, 4, 4), smooth(Repeat), nan);
    let [centre, between] = [at(0.125, 0.125), at(0.25, 0.25)];
    let [alone, beside] = [centre, between].map(|other| {
        let probes = Vec::from_iter([centre, other].into_iter().cycle().take(lab::LANES as usize));
        case.run(Action::Sample, &probes)[0][0].to_bits()
    });
    assert_eq!(alone, beside);
}

#[test]
fn samples_have_the_same_bits_on_every_machine() {
    let mut rng = rng();
    // A CPU level that this machine lacks is left out.
    let machines = [(Cpu::Native, "128", 4), (Cpu::Native, "512", 64), (Cpu::V1, "128", 8), (Cpu::V3, "256", 16)];
    let machines = machines.map(|(cpu, width, lanes)| {
        let vector_width = width.parse::<VectorWidth>().unwrap();
        Some((Jit::new(&Settings { cpu, vector_width, ..crate::kit::settings() }).ok()?, lanes))
    });
    for (case, format) in [Rgba16Float, Rg11b10Ufloat, Bgra8UnormSrgb, Rg16Snorm, Rgba32Float].into_iter().enumerate() {
        let mut probes = probes(&mut rng, 0);
        probes.iter_mut().step_by(9).for_each(|probe| probe.coordinates[case % 2] = f32::INFINITY);
        let state = SamplerState { max_anisotropy: 4, ..smooth(MODES[case]) };
        let texture = Case::new(format, 2 + case, 4, state, noise(R8Uint, &mut rng));
        let bits = |colors: Vec<[f32; 4]>| colors.into_iter().flatten().map(f32::to_bits).collect::<Vec<_>>();
        let expected = bits(texture.run(Action::Implicit, &probes));
        for (jit, lanes) in machines.iter().flatten() {
            let actual = bits(texture.run_on((jit, *lanes), Action::Implicit, &probes));
            assert!(actual == expected, "{format:?} on {:?} with {lanes} lanes", jit.target().cpu);
        }
    }
}

/// A quad whose pixels are these steps apart.
fn quad([x, y]: [f32; 2], across: f32, down: f32) -> [Probe; 4] {
    [at(x, y), at(x + across, y), at(x, y + down), at(x + across, y + down)]
}

#[test]
fn the_level_of_detail_is_the_logarithm_of_the_longer_step() {
    let shape = TextureShape { levels: 6, ..TextureShape::flat(R8Unorm, 64, 32) };
    let case = Case::flat(shape, smooth(Repeat), std::iter::repeat(0));
    let steps: Vec<_> = (1..400).map(|at| at as f32 / 8.0).collect();
    let quads: Vec<_> = steps.iter().flat_map(|step| quad([0.0; 2], 0.1 / 64.0, step / 32.0)).collect();
    for (step, [level, lod, ..]) in steps.iter().zip(case.run(Action::QueryLod, &quads).into_iter().step_by(4)) {
        assert!((lod - step.log2()).abs() < 1.0 / 200.0 && (level - lod.clamp(0.0, 5.0)).abs() < 1.0 / 256.0, "{step}");
    }
}

#[test]
fn anisotropy_keeps_the_stripes_that_run_along_a_footprint() {
    let shape = TextureShape { levels: 6, ..TextureShape::flat(R8Unorm, 32, 32) };
    let stripes = || [0, 255].into_iter().cycle().take(32 * 32).chain(std::iter::repeat(128));
    let sample = |max_anisotropy| {
        let case = Case::flat(shape, SamplerState { max_anisotropy, ..smooth(Repeat) }, stripes());
        let quads = [quad([1.5 / 32.0, 0.0], 1.0 / 32.0, 8.0 / 32.0), quad([0.0; 2], 8.0 / 32.0, 1.0 / 32.0)];
        let colors = case.run(Action::Implicit, quads.as_flattened());
        [0, 1, 4].map(|lane| (colors[lane][0] * 100.0).round())
    };
    assert_eq!(sample(1), [50.0; 3]);
    assert_eq!(sample(16), [100.0, 0.0, 50.0]);
}

#[test]
fn a_view_has_its_own_levels_layers_format_and_swizzle() {
    let shape = TextureShape { format: Rgba8Unorm, size: [4, 4, 1], layers: 3, levels: 3, samples: 1 };
    let texture = filled(shape, (0..=255).cycle());
    let swizzle = [Swizzle::Alpha, Swizzle::Red, Swizzle::One, Swizzle::Zero];
    let range = ViewRange {
        format: Rgba8Uint,
        levels: 1..3,
        layers: 1..3,
        swizzle,
        ..ViewRange::whole(&shape, ViewDimension::D2Array)
    };
    let view = TextureView::new(&texture, &range);
    let bound = Bound { view: &view, arrayed: true, sampler: None };
    assert_eq!(bound.read(&[[1, 0, 0, 0, 0], [0, 0, 1, 1, 0]]), [[215, 212, 1, 0], [251, 248, 1, 0]]);
    let sizes = map(&[[0], [1]], |f, [level]| bound.operate(f, ImageAction::Size { level: level.signed() }));
    assert_eq!(sizes, [[2, 2, 2, 0], [1, 1, 2, 0]]);
    assert_eq!(map(&[[0]], |f, _| bound.operate(f, ImageAction::Levels))[0][0], 2);
}

#[test]
fn texels_outside_a_view_read_as_zero_and_are_not_written() {
    let shape = TextureShape { samples: 4, ..TextureShape::flat(R32Uint, 3, 2) };
    let texture = filled(shape, std::iter::repeat(1));
    let view = TextureView::new(&texture, &ViewRange::whole(&shape, ViewDimension::D2));
    let (bound, before) = (Bound::plain(&view), lab::contents(texture.memory()));
    let limits = [3, 2, 1, 1, 4];
    let beyond = |axis: usize| {
        [limits[axis], u32::MAX, 1 << 31].map(|by| [0, 1, 2, 3, 4].map(|at| if at == axis { by } else { 0 }))
    };
    let outside: Vec<_> = (0..5).flat_map(beyond).collect();
    assert!(bound.read(&outside).iter().all(|texel| *texel == [0, 0, 0, 1]));
    map(&outside, |f, place| {
        let (texel, value) = (lab::texel(place), f.constant(7u32));
        // The lanes that pad the vector are at the origin.
        f.when(place.into_iter().reduce(|a, b| a | b).unwrap().ne(0), || {
            bound.operate(f, ImageAction::Write(texel, [value.word(); 4]));
            bound.operate(f, ImageAction::Atomic { texel, op: Atomic::Add, value, comparand: value })
        })
    });
    assert_eq!(lab::contents(texture.memory()), before);
    assert_eq!(Bound::plain(&TextureView::null()).read(&[[0; 5]]), [[0; 4]]);
}

#[test]
fn texels_that_are_read_in_runs_are_those_that_are_read_one_by_one() {
    let mut rng = rng();
    for format in [Rgba8Unorm, Rgba16Float] {
        let shape = TextureShape { samples: 4, ..TextureShape::flat(format, 14, 6) };
        let texture = filled(shape, noise(format, &mut rng));
        let view = TextureView::new(&texture, &ViewRange::whole(&shape, ViewDimension::D2));
        for arrangement in [Arrangement::Rows, Arrangement::Quads] {
            let in_vector = |lane: u32| match arrangement {
                Arrangement::Quads => [lane / 4 * 2 + lane % 2, lane / 2 % 2],
                _ => [lane, 0],
            };
            // Some vectors run over an edge, name a sample that is not there, or mix two samples.
            let vector = |_| {
                let [x, y, sample, mixed] = [16, 7, 5, 6].map(|end| rng.random_range(0..end));
                (0..lab::LANES).map(move |lane| {
                    let [right, down] = in_vector(lane);
                    [(x + right).wrapping_sub(2), y + down, 0, 0, sample + u32::from(mixed == 0 && lane == 5)]
                })
            };
            let places = Vec::from_iter((0..200).flat_map(vector));
            let read = |arrangement| {
                map(&places, |f, place| {
                    Bound::plain(&view).operate(f, ImageAction::Read(Texel { arrangement, ..lab::texel(place) }))
                })
            };
            assert!(read(arrangement) == read(Arrangement::Scattered), "{format:?}");
        }
    }
}

#[test]
fn a_texel_buffer_is_read_and_written_by_index() {
    let buffer = lab::buffer(&[0; 21]);
    let view = TextureView::texel_buffer(buffer.slice(2, 17), Rg8Uint);
    let (bound, places) = (Bound::plain(&view), (0..16).map(|at| [at, 0, 0, 0, 0]).collect::<Vec<_>>());
    map(&places, |f, place| bound.operate(f, ImageAction::Write(lab::texel(place), [(place[0] + 1).word(); 4])));
    assert_eq!(lab::contents(&buffer), [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 0, 0, 0]);
    assert_eq!(bound.read(&places[7..9]), [[8, 8, 0, 1], [0, 0, 0, 1]]);
}

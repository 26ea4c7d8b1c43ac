//! Each part of a pipeline's state, beside lavapipe.

use super::exact::lavapipe_misinterpolates;
use super::frame::{Call, Code, Draw, Frame, Layer, Outcome, Vertex, scalar, scatter, vertex_at};
use crate::kit::{LAVAPIPE, NAGAPIPE, Random};
use nagapipe::wgpu::TextureFormat::*;
use nagapipe::wgpu::{self, BlendComponent, BlendFactor, BlendOperation, BlendState, ColorWrites, CompareFunction};
use nagapipe::wgpu::{IndexFormat, PolygonMode, PrimitiveTopology, StencilOperation, TextureFormat};

const SIZE: [u32; 2] = [83, 71];

/// The distance between a format's values, near one. WebGPU lets a conversion round either way.
fn step(format: TextureFormat) -> f32 {
    match format {
        Rgb10a2Unorm => 1.0 / 3.0,
        Rg11b10Ufloat => 1.0 / 32.0,
        Rgba8UnormSrgb | Bgra8UnormSrgb => 2.3 / 255.0,
        R8Unorm | Rg8Unorm | Rgba8Unorm | Bgra8Unorm => 1.0 / 255.0,
        R16Float | Rg16Float | Rgba16Float => 1.0 / 1024.0,
        Depth16Unorm | Rgba16Unorm => 1.0 / 65535.0,
        _ => 0.0,
    }
}

/// How far two renderers may be apart.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// One for each value that is rounded to the format.
    pub steps: f32,
    /// The share of the samples drawn that may differ, where WebGPU leaves it open which are covered.
    pub strays: f32,
}

/// The same samples are covered, and a value may be rounded to the neighbouring code.
pub const ONE_STEP: Tolerance = Tolerance { steps: 1.0, strays: 0.0 };

/// Gives what nagapipe drew.
pub fn assert_like_lavapipe(name: &str, frame: &Frame, tolerance: Tolerance) -> Outcome {
    let (ours, theirs) = (frame.draw(&NAGAPIPE), frame.draw(&LAVAPIPE));
    let allowed = (ours.passed.iter().sum::<u64>() as f32 * tolerance.strays) as usize;
    for (Layer { format, samples }, expected) in ours.layers.iter().zip(&theirs.layers) {
        // Interpolation across a sliver loses bits in both.
        let slack = if scalar(*format) == "f32" { 1e-3 + tolerance.steps * step(*format) } else { 0.0 };
        let slack = if format.has_depth_aspect() { slack - 9e-4 } else { slack };
        let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= slack * b.abs().max(1.0);
        let pairs = samples.iter().zip(&expected.samples).enumerate();
        let mut wrong: Vec<_> = pairs.filter(|(_, (a, b))| !a.iter().zip(*b).all(is_close)).collect();
        // In the thinnest slivers lavapipe loses more.
        while wrong.len() > allowed && wrong.pop_if(|(at, _)| lavapipe_misinterpolates(frame, *at, slack)).is_some() {}
        assert!(wrong.len() <= allowed, "{name}: {} samples of {format:?} differ, as {:?}", wrong.len(), wrong[0]);
    }
    // WebGPU promises only whether a query is zero, but both count exactly.
    let is_close = |(ours, theirs): (&u64, &u64)| ours.abs_diff(*theirs) <= allowed as u64;
    assert!(ours.passed.iter().zip(&theirs.passed).all(is_close), "{name}: {:?}, {:?}", ours.passed, theirs.passed);
    ours
}

/// A name, and a change to a frame of two draws and to the second of them.
type Case = (&'static str, fn(&mut Frame, &mut Draw));

fn check(tolerance: Tolerance, cases: &[Case]) {
    for (name, change) in cases {
        check_one(name, tolerance, change);
    }
}

fn check_one(name: &str, tolerance: Tolerance, change: impl Fn(&mut Frame, &mut Draw)) {
    let random = &mut Random(1);
    let [first, mut second] = [(); 2].map(|()| Draw::of(scatter(random, SIZE, 36, 45.0, 0.1..0.9)));
    let mut frame = Frame::new(SIZE, vec![first]);
    change(&mut frame, &mut second);
    frame.draws.push(second);
    assert_ne!(assert_like_lavapipe(name, &frame, tolerance).passed.last(), Some(&0), "{name} draws nothing");
}

fn restarting(draw: &mut Draw, topology: PrimitiveTopology, format: IndexFormat) {
    const END: u32 = u32::MAX;
    draw.primitive.topology = topology;
    draw.index(vec![END, 0, 1, 2, 3, 4, END, 9, 8, END, END, 20, 21, 22, 23, 20, 30, END, 7, 11, 15, END], format);
}

/// Shows the provoking vertex, the instance and the facing.
const IDS: Code = Code::fragment("color = vec4f(vec2f(in.ids), f32(in.front), 1.0);");

#[test]
fn triangles_are_assembled_like_lavapipe() {
    check(
        ONE_STEP,
        &[
            ("list", |_, draw| draw.code = IDS),
            ("part of a list", |_, draw| (draw.code, draw.range) = (IDS, Some(4..30))),
            ("strip", |_, draw| (draw.code, draw.primitive.topology) = (IDS, PrimitiveTopology::TriangleStrip)),
            ("short restart", |_, draw| {
                restarting(draw, PrimitiveTopology::TriangleStrip, IndexFormat::Uint16);
                (draw.code, draw.base_vertex) = (IDS, 3);
            }),
            ("long restart", |_, draw| {
                restarting(draw, PrimitiveTopology::TriangleStrip, IndexFormat::Uint32);
                draw.primitive.cull_mode = Some(wgpu::Face::Back);
            }),
            ("front culled, clockwise", |_, draw| {
                (draw.primitive.cull_mode, draw.primitive.front_face) = (Some(wgpu::Face::Front), wgpu::FrontFace::Cw);
            }),
            ("negative base vertex", |_, draw| {
                draw.index((100..130).rev().collect(), IndexFormat::Uint16);
                (draw.code, draw.base_vertex, draw.range) = (IDS, -97, Some(5..29));
            }),
            ("instances", |_, draw| (draw.code, draw.instances, draw.compare) = (IDS, 2..7, CompareFunction::Always)),
            ("indirect", |_, draw| {
                (draw.code, draw.call) =
                    (IDS, Call::Indirect(vec![vec![9, 1, 0, 4], vec![0, 1, 0, 0], vec![12, 1, 21, 1]]));
            }),
            ("indexed and counted", |_, draw| {
                draw.index((5..35).collect(), IndexFormat::Uint32);
                let draws = vec![vec![9, 1, 3, -2i32 as u32, 4], vec![6, 1, 20, 1, 0], vec![30, 1, 0, 0, 0]];
                (draw.code, draw.call) = (IDS, Call::Counted(draws, 2));
            }),
            ("dynamic offset and immediates", |_, draw| (draw.tint, draw.opacity) = (2, 0.5)),
        ],
    );
}

/// Keeps vertices away from the borders of pixels, where either neighbour may be drawn.
fn off_borders(frame: &mut Frame, draw: &mut Draw) {
    (draw.code, frame.depth_stencil) = (IDS, None);
    for [x, y, _, w] in draw.vertices.iter_mut().map(|vertex| &mut vertex.position) {
        (*x, *y) = (*x + *w / 8.0 / SIZE[0] as f32, *y - *w / 16.0 / SIZE[1] as f32);
    }
}

#[test]
fn points_are_drawn_like_lavapipe() {
    for (topology, polygon_mode) in
        [(PrimitiveTopology::PointList, PolygonMode::Fill), (PrimitiveTopology::TriangleList, PolygonMode::Point)]
    {
        check_one(&format!("{topology:?}"), ONE_STEP, |frame, draw| {
            off_borders(frame, draw);
            draw.primitive = wgpu::PrimitiveState { topology, polygon_mode, ..draw.primitive };
        });
    }
}

/// WebGPU allows Bresenham's lines and rectangles, so each pixel only needs a match within one of it.
#[test]
fn lines_run_where_lavapipes_do() {
    let cases: [Case; _] = [
        ("list", |_, draw| draw.primitive.topology = PrimitiveTopology::LineList),
        ("strip", |_, draw| restarting(draw, PrimitiveTopology::LineStrip, IndexFormat::Uint16)),
        ("wireframe", |_, draw| {
            (draw.primitive.polygon_mode, draw.primitive.cull_mode) = (PolygonMode::Line, Some(wgpu::Face::Back));
        }),
    ];
    for (name, change) in cases {
        let (mut frame, mut draw) =
            (Frame::new(SIZE, vec![]), Draw::of(scatter(&mut Random(1), SIZE, 36, 45.0, 0.1..0.9)));
        off_borders(&mut frame, &mut draw);
        change(&mut frame, &mut draw);
        frame.draws.push(draw);
        let [ours, theirs] = [&NAGAPIPE, &LAVAPIPE].map(|gpu| {
            let pixels = (0..).zip(frame.draw(gpu).layers.remove(0).samples).filter(|(_, color)| color[3] == 1.0);
            Vec::from_iter(pixels.map(|(at, color): (u32, _)| ([at % SIZE[0], at / SIZE[0]], color)))
        });
        assert!(ours.len() > 100);
        for (these, those) in [(&ours, &theirs), (&theirs, &ours)] {
            for ([x, y], color) in these {
                assert!(those.iter().any(|([u, v], _)| x.abs_diff(*u).max(y.abs_diff(*v)) <= 1), "{name}: {x}, {y}");
                assert!(those.iter().any(|(_, other)| other == color), "{name}: {color:?}");
            }
        }
    }
}

#[test]
fn viewports_scissors_and_clipping_cut_like_lavapipe() {
    check(
        ONE_STEP,
        &[
            ("viewport", |_, draw| draw.viewport = Some([10.0, 20.0, 41.5, 35.5, 0.25, 0.5])),
            ("viewport past the target", |_, draw| draw.viewport = Some([-40.0, -9.0, 166.0, 142.0, 0.0, 1.0])),
            ("scissor", |_, draw| draw.scissor = Some([13, 31, 53, 34])),
            ("two passes", |frame, _| frame.second_pass = Some(1)),
        ],
    );
    fn deepen(draw: &mut Draw) {
        draw.vertices.iter_mut().for_each(|Vertex { position: [_, _, z, w], .. }| *z = 2.0 * *z - 0.5 * *w);
    }
    // Each snaps the corners that clipping makes in its own way.
    check(
        Tolerance { strays: 0.01, ..ONE_STEP },
        &[
            ("near and far planes", |_, draw| deepen(draw)),
            ("unclipped depth", |_, draw| {
                deepen(draw);
                (draw.primitive.unclipped_depth, draw.viewport) = (true, Some([0.0, 0.0, 83.0, 71.0, 0.25, 0.75]));
            }),
            ("clip distances", |_, draw| {
                draw.code.vertex_outputs = "@builtin(clip_distances) distances: array<f32, 2>,";
                draw.code.vertex = "out.distances = array(in.color.r - 0.3, in.position.x + in.position.y + 0.4);";
            }),
        ],
    );
}

pub const COMPARISONS: [CompareFunction; 8] = {
    use CompareFunction::*;
    [Less, LessEqual, Greater, GreaterEqual, Equal, NotEqual, Always, Never]
};

pub const STENCIL_OPERATIONS: [StencilOperation; 8] = {
    use StencilOperation::*;
    [Replace, Invert, IncrementClamp, DecrementWrap, Keep, Zero, DecrementClamp, IncrementWrap]
};

#[test]
fn depth_is_written_like_lavapipe() {
    check(
        ONE_STEP,
        &[
            ("no colour", |frame, _| (frame.colors, frame.depth_stencil) = (vec![], Some(Depth24Plus))),
            ("slope bias", |_, draw| draw.bias = wgpu::DepthBiasState { constant: 0, slope_scale: -2.0, clamp: -0.05 }),
            ("float bias", |_, draw| draw.bias.constant = 200_000),
            ("shader's depth", |_, draw| {
                draw.code = Code { outputs: DEPTH, ..Code::fragment("out.depth = 1.2 * color.g - 0.1;") };
            }),
            ("shader's negative zero", |frame, draw| {
                frame.draws[0].code = Code { outputs: DEPTH, ..Code::fragment("out.depth = 0.0;") };
                draw.viewport = Some([0.0, 0.0, 83.0, 71.0, -0.0, 1.0]);
                draw.code = Code { outputs: DEPTH, ..Code::fragment("out.depth = -abs(opacity - 1.0);") };
                draw.compare = CompareFunction::Equal;
            }),
            ("discard", |_, draw| draw.code = Code::fragment("if (pixel.x + pixel.y) % 3u == 0u { discard; }")),
        ],
    );
}

/// Vulkan lets lavapipe take two.
#[test]
fn a_unit_of_bias_is_one_step_of_a_fixed_point_depth() {
    let [plain, biased] = [0, -300].map(|constant| {
        let mut draw = Draw::of(scatter(&mut Random(1), SIZE, 30, 45.0, 0.5..0.5));
        draw.bias.constant = constant;
        let depths = Frame { depth_stencil: Some(Depth16Unorm), ..Frame::new(SIZE, vec![draw]) }
            .draw(&NAGAPIPE)
            .layers
            .remove(1);
        (depths.samples.iter().map(|depth| depth[0]).fold(1.0, f32::min) * 65535.0).round()
    });
    assert_eq!(plain - biased, 300.0);
}

pub const DEPTH: &str = "@builtin(frag_depth) depth: f32,";

#[test]
fn every_depth_and_stencil_test_passes_what_lavapipe_does() {
    for (at, compare) in COMPARISONS.into_iter().enumerate() {
        check_one(&format!("test {at}"), ONE_STEP, |frame, draw| {
            let face = |at: usize| {
                let [pass_op, fail_op, depth_fail_op] = [0, 3, 6].map(|by| STENCIL_OPERATIONS[(at + by) % 8]);
                wgpu::StencilFaceState { compare: COMPARISONS[at % 8], fail_op, depth_fail_op, pass_op }
            };
            let mut tested = draw.clone();
            tested.stencil =
                wgpu::StencilState { front: face(at), back: face(at + 5), read_mask: 0x7F, write_mask: 0xF7 };
            (tested.reference, tested.instances) = (0x101, 0..4);
            // The same triangles again have equal depths.
            let again = Draw { compare, tint: 1, writes_depth: false, ..draw.clone() };
            frame.draws.extend([tested, again]);
            (draw.compare, draw.range) = (CompareFunction::Always, Some(0..3));
        });
    }
}

pub const FACTORS: [BlendFactor; 17] = {
    use BlendFactor::*;
    [
        Zero,
        One,
        Src,
        OneMinusSrc,
        SrcAlpha,
        OneMinusSrcAlpha,
        Dst,
        OneMinusDst,
        DstAlpha,
        OneMinusDstAlpha,
        SrcAlphaSaturated,
        Constant,
        OneMinusConstant,
        Src1,
        OneMinusSrc1,
        Src1Alpha,
        OneMinusSrc1Alpha,
    ]
};

/// Counting through `at` puts each of the first `factors` on both sides of both equations, and takes each operation.
pub fn blend(at: usize, factors: usize) -> Option<BlendState> {
    use BlendOperation::*;
    let equation = |at: usize| match [Add, Subtract, ReverseSubtract, Add, Min, Max][at / factors % 6] {
        operation @ (Min | Max) => {
            BlendComponent { src_factor: BlendFactor::One, dst_factor: BlendFactor::One, operation }
        }
        operation => {
            BlendComponent { src_factor: FACTORS[at % factors], dst_factor: FACTORS[(5 * at + 3) % factors], operation }
        }
    };
    Some(BlendState { color: equation(at), alpha: equation(at + 2 * factors + 1) })
}

/// One layer over what the first draw has left, so that roundings do not add up.
fn one_layer(draw: &mut Draw) {
    let face = wgpu::StencilFaceState {
        compare: CompareFunction::Equal,
        pass_op: StencilOperation::Invert,
        ..Default::default()
    };
    (draw.stencil, draw.compare) =
        (wgpu::StencilState { front: face, back: face, read_mask: 1, write_mask: 1 }, CompareFunction::Always);
}

#[test]
fn every_blend_gives_what_lavapipe_does() {
    // The source, the factors and the target may each be rounded to the format, and so is the result.
    let blended = Tolerance { steps: 3.0, ..ONE_STEP };
    for first in (0..6 * 13).step_by(8) {
        check_one(&format!("blends from {first}"), ONE_STEP, |frame, draw| {
            (frame.colors, draw.blends) = (vec![Rgba32Float; 8], (first..first + 8).map(|at| blend(at, 13)).collect());
        });
    }
    for at in 13..17 {
        check_one(&format!("second source {at}"), ONE_STEP, |_, draw| {
            draw.code = Code {
                outputs: "@location(0) @blend_src(1) second: vec4f,",
                ..Code::fragment("out.second = color.abgr;")
            };
            draw.blends = vec![blend(at, 17)];
        });
    }
    for first in [1, 8] {
        check_one(&format!("formats from blend {first}"), blended, |frame, draw| {
            frame.colors =
                vec![R8Unorm, Rg8Unorm, Bgra8Unorm, Rgba8UnormSrgb, Rgba16Float, Rgb10a2Unorm, Rg11b10Ufloat, R32Float];
            draw.blends = (first..first + 8).map(|at| blend(at, 13)).collect();
            one_layer(draw);
        });
    }
}

#[test]
fn write_masks_keep_what_lavapipe_does() {
    for first in [0, 8] {
        check_one(&format!("masks from {first}"), ONE_STEP, |frame, draw| {
            frame.colors =
                vec![Rgba8Uint, Bgra8Unorm, Rgba16Sint, Rg16Float, Rgb10a2Uint, Rgba32Uint, Rg11b10Ufloat, Rg8Unorm];
            draw.write_masks = (first..first + 8).map(|at| ColorWrites::from_bits_truncate(at * 7)).collect();
        });
    }
}

pub const MASK_IN: Code =
    Code { inputs: "@builtin(sample_mask) mask: u32,", ..Code::fragment("color.r = f32(in.mask) / 16.0;") };
pub const MASK_OUT: Code =
    Code { outputs: "@builtin(sample_mask) mask: u32,", ..Code::fragment("out.mask = pixel.x + pixel.y;") };
/// Without perspective, for which lavapipe takes the w of the pixel's centre.
pub const PER_SAMPLE: Code = Code {
    interpolation: "linear, sample",
    inputs: "@builtin(sample_index) sample: u32,",
    ..Code::fragment("color.r = f32(in.sample) / 4.0;")
};

#[test]
fn multisampling_covers_shades_and_resolves_like_lavapipe() {
    let cases: [Case; _] = [
        ("plain", |_, _| ()),
        ("two passes", |frame, _| frame.second_pass = Some(1)),
        ("sRGB", |frame, _| frame.colors = vec![Rgba8UnormSrgb, R8Uint]),
        ("pipeline's mask", |_, draw| draw.sample_mask = 0b0110),
        ("mask in", |_, draw| (draw.code, draw.compare) = (MASK_IN, CompareFunction::Always)),
        ("mask out", |_, draw| draw.code = MASK_OUT),
        ("each sample", |_, draw| draw.code = PER_SAMPLE),
        // Any covered place will do, and none lies outside the corners' colours.
        ("centroid", |_, draw| {
            let inside = Code::fragment("color = vec4f(color > vec4f(-1e-3) & color < vec4f(1.001));");
            draw.code = Code { interpolation: "linear, centroid", ..inside };
        }),
        ("alpha to coverage", |_, draw| {
            (draw.code, draw.alpha_to_coverage) = (Code::fragment("color.a = f32(pixel.x & 1u);"), true);
        }),
    ];
    for (name, change) in cases {
        // A resolve rounds a second time.
        check_one(name, Tolerance { steps: 2.0, ..ONE_STEP }, |frame, draw| {
            (frame.samples, frame.colors) = (4, vec![Rgba16Float]);
            change(frame, draw);
        });
    }
}

#[test]
fn more_alpha_covers_the_same_samples_and_more() {
    let corners = [[0.0, 0.0], [128.0, 0.0], [0.0, 2.0]];
    let vertices = corners.map(|at| vertex_at(at, [33, 1], 0.5, 1.0, [1.0; 4]));
    let draw = Draw {
        code: Code::fragment("color.a = f32(pixel.x) / 32.0;"),
        alpha_to_coverage: true,
        ..Draw::of(vertices.into())
    };
    let frame = Frame {
        samples: 4,
        ..Frame::new([33, 1], vec![Draw { viewport: Some([0.0, 0.0, 33.0, 1.0, 0.0, 1.0]), ..draw }])
    };
    let drawn = frame.draw(&NAGAPIPE).layers.remove(0).samples;
    let mut masks = Vec::from_iter(
        drawn.chunks(4).map(|pixel| pixel.iter().fold(0u32, |mask, sample| 2 * mask + sample[0] as u32)),
    );
    masks.dedup();
    assert!(
        masks.iter().map(|mask| mask.count_ones()).eq(0..=4) && masks.is_sorted_by(|a, b| a & b == *a),
        "{masks:?}"
    );
}

#[test]
fn timestamps_surround_their_passes() {
    let gpu = &*NAGAPIPE;
    let query_set = &gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
        label: None,
        ty: wgpu::QueryType::Timestamp,
        count: 5,
    });
    let (view, times) = (&gpu.target(R8Unorm, SIZE, 1), gpu.buffer(&[0u64; 5]));
    gpu.run(|encoder| {
        let color =
            wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() };
        let writes = wgpu::RenderPassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        };
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            timestamp_writes: Some(writes),
            ..Default::default()
        });
        encoder.write_timestamp(query_set, 2);
        let writes = wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(3),
            end_of_pass_write_index: Some(4),
        };
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes: Some(writes) });
        encoder.resolve_query_set(query_set, 0..5, &times, 0);
    });
    let times = gpu.read_buffer::<u64>(&times);
    assert!(0 < times[0] && times[0] < times[1] && times.is_sorted(), "{times:?}");
}

//! Seeded random passes that mix all the states. `make test-slow` draws many more.

use super::frame::{Call, Code, Draw, Frame, INSTANCES, Outcome, scalar, scatter, vertex_at};
use super::states::{self, COMPARISONS, DEPTH, ONE_STEP, STENCIL_OPERATIONS, assert_like_lavapipe};
use crate::kit::{Gpu, LAVAPIPE, NAGAPIPE, Random, settings};
use nagapipe::Settings;
use nagapipe::wgpu::TextureFormat::*;
use nagapipe::wgpu::{self, ColorWrites, IndexFormat, PolygonMode, PrimitiveTopology::*};

/// `FRAMES=N` runs each test on that many.
fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("FRAMES").map_or(default, |count| count.parse().unwrap())
}

/// Shaders whose results WebGPU defines.
const DEFINED: &[Code] = &[
    Code::PLAIN,
    Code::PLAIN,
    Code { interpolation: "flat", ..Code::PLAIN },
    Code::fragment("if (pixel.x + pixel.y + in.ids.x) % 3u == 0u { discard; }"),
    Code { outputs: DEPTH, ..Code::fragment("out.depth = f32((pixel.x / 3u + in.ids.x) % 9u) / 8.0;") },
    states::MASK_OUT,
];

const OPEN: &[Code] = &[
    Code { interpolation: "linear, centroid", ..Code::PLAIN },
    Code::fragment("color += 9.0 * (dpdx(color) + dpdyFine(color)) + in.position.zwzw;"),
    // Hidden neighbours must still run the loop to its end.
    Code::fragment("var sum = 0.0; for (var i = 0u; i < pixel.x % 5u; i++) { sum += color.g; } color.r = fwidth(sum);"),
    states::MASK_IN,
    states::PER_SAMPLE,
];

/// A draw whose every sample WebGPU defines: triangles that need no clipping, and depths that are equal or far apart.
fn defined_draw(random: &mut Random, size: [u32; 2]) -> Draw {
    let (count, reach) = random.pick(&[(6, 200.0), (40, 50.0), (300, 12.0), (2000, 3.0)]);
    let depth = (0.5 + random.below(8) as f32) / 8.0;
    let mut draw = Draw::of(scatter(random, size, count, reach, depth..depth));
    draw.code = random.pick(DEFINED);
    draw.primitive.topology = random.pick(&[TriangleList, TriangleStrip]);
    draw.primitive.cull_mode = random.pick(&[None, None, Some(wgpu::Face::Back), Some(wgpu::Face::Front)]);
    (draw.compare, draw.writes_depth) =
        (COMPARISONS[random.pick(&[0, 0, 1, 1, 1, 2, 3, 4, 5, 6, 6])], random.below(4) > 0);
    if random.below(3) == 0 {
        let [front, back] = [(); 2].map(|()| {
            let [fail_op, depth_fail_op, pass_op] = [(); 3].map(|()| random.pick(&STENCIL_OPERATIONS));
            wgpu::StencilFaceState { compare: random.pick(&COMPARISONS), fail_op, depth_fail_op, pass_op }
        });
        draw.stencil =
            wgpu::StencilState { front, back, read_mask: random.below(256), write_mask: random.pick(&[0, 15, 255]) };
    }
    draw.blends = vec![random.pick(&[None, None, Some(wgpu::BlendState::ALPHA_BLENDING)])];
    draw.write_masks = vec![ColorWrites::from_bits_truncate(random.pick(&[15, 15, 15, 15, 5, 0])), ColorWrites::ALL];
    draw.sample_mask = random.pick(&[!0, !0, !0, 0b1011]);
    let [x, y] = size.map(|side| random.below(side));
    draw.scissor = (random.below(4) == 0).then(|| [x / 2, y / 2, size[0] - x, size[1] - y]);
    if random.below(2) == 0 {
        let restarts = draw.primitive.topology.is_strip();
        let index =
            |at: u32| if restarts && random.below(9) == 0 { u32::MAX } else { (at / 2 + random.below(4)) % count };
        let indices = (0..2 * count).map(index).collect();
        draw.index(indices, random.pick(&[IndexFormat::Uint16, IndexFormat::Uint32]));
    }
    let first = random.below(INSTANCES - 2);
    Draw {
        instances: first..first + random.pick(&[1, 1, 3]),
        reference: random.below(3),
        tint: random.below(4),
        ..draw
    }
}

/// Adds what WebGPU leaves open, but nagapipe still draws in one way.
fn open_draw(random: &mut Random, frame: &Frame) -> Draw {
    let mut draw = defined_draw(random, frame.size);
    let (zoom, slope) = (random.pick(&[1.0, 1.0, 3.0, 500.0]), random.pick(&[0.0, 0.3, 2.0]));
    for [x, y, z, w] in draw.vertices.iter_mut().map(|vertex| &mut vertex.position) {
        (*x, *y, *z) = (*x * zoom, *y * zoom, *z + slope * random.between(-0.5, 0.5));
        *w = if slope > 1.0 && random.below(20) == 0 { -*w } else { *w };
    }
    let has_alpha = frame.colors[0].components() == 4 && scalar(frame.colors[0]) == "f32";
    match random.below(12) {
        0 => draw.primitive.topology = if draw.primitive.topology.is_strip() { LineStrip } else { PointList },
        1 => draw.primitive.polygon_mode = PolygonMode::Line,
        2 => draw.primitive.unclipped_depth = true,
        3 => draw.alpha_to_coverage = frame.samples > 1 && has_alpha && draw.code.outputs.is_empty(),
        4 => draw.blends = vec![states::blend(random.below(78) as usize, 13)],
        5 => draw.bias = wgpu::DepthBiasState { constant: 99, slope_scale: 1.5, clamp: 0.0 },
        6..=9 => draw.code = random.pick(OPEN),
        _ => {}
    }
    draw
}

fn empty_frame(random: &mut Random) -> Frame {
    let size = [(); 2].map(|()| 9 + random.below(150));
    let second_pass = (random.below(3) == 0).then(|| 1 + random.below(3) as usize);
    Frame { samples: random.pick(&[1, 1, 4]), second_pass, ..Frame::new(size, vec![]) }
}

pub fn open_frame(seed: u64) -> Frame {
    let random = &mut Random(seed);
    let mut frame = empty_frame(random);
    let formats = [
        Rgba8Unorm,
        Bgra8UnormSrgb,
        Rgba16Float,
        R8Unorm,
        Rg8Unorm,
        Rgb10a2Unorm,
        Rg11b10Ufloat,
        Rg16Uint,
        Rgba32Float,
    ];
    frame.colors = (0..random.pick(&[1, 1, 2, 3])).map(|_| random.pick(&formats)).collect();
    frame.depth_stencil =
        random.pick(&[None, Some(Depth16Unorm), Some(Depth24PlusStencil8), Some(Depth32FloatStencil8)]);
    frame.draws = (0..5).map(|_| open_draw(random, &frame)).collect();
    if frame.depth_stencil.is_none() {
        frame.draws.iter_mut().filter(|draw| draw.code.outputs == DEPTH).for_each(|draw| draw.code = Code::PLAIN);
    }
    frame
}

pub fn bits(outcome: Outcome) -> (Vec<u64>, Vec<Vec<u32>>) {
    (outcome.passed, outcome.layers.iter().map(|layer| bytemuck::cast_slice(&layer.samples).to_vec()).collect())
}

/// Whether more samples pass than a multisampled draw's scissor holds, as on the lavapipe of Mesa 22.3.
fn overruns_scissor(gpu: &Gpu) -> bool {
    let size = [32, 32];
    let corners = [[0.0, 0.0], [60.0, 0.0], [0.0, 60.0]].map(|corner| vertex_at(corner, size, 0.5, 1.0, [1.0; 4]));
    let draw = Draw { scissor: Some([5, 5, 9, 9]), ..Draw::of(corners.into()) };
    Frame { samples: 4, ..Frame::new(size, vec![draw]) }.draw(gpu).passed[0] > 4 * 9 * 9
}

#[test]
fn mixed_states_draw_like_lavapipe() {
    assert!(!overruns_scissor(&NAGAPIPE));
    let overruns_scissor = overruns_scissor(&LAVAPIPE);
    for seed in seeds(6) {
        let random = &mut Random(seed);
        let mut frame = empty_frame(random);
        frame.draws = (0..5).map(|_| defined_draw(random, frame.size)).collect();
        for draw in &mut frame.draws {
            // Outside a sliver, where a multisampled pixel's centre may lie, interpolation is ill-conditioned.
            if frame.samples > 1 {
                draw.code.interpolation = "flat";
            }
            draw.scissor.take_if(|_| frame.samples > 1 && overruns_scissor);
        }
        assert_like_lavapipe(&format!("seed {seed}"), &frame, ONE_STEP);
    }
}

#[test]
fn no_setting_changes_a_byte() {
    let others = [("128", "1", "1", false), ("512", "7", "4", false), ("256", "2", "auto", true)];
    let others = others.map(|choice @ (width, threads, registers, no_shortcuts)| {
        let (vector_width, threads, registers) =
            (width.parse().unwrap(), threads.parse().unwrap(), registers.parse().unwrap());
        (choice, Gpu::new(Settings { vector_width, threads, registers, no_shortcuts, ..settings() }))
    });
    for seed in seeds(6) {
        let frame = open_frame(seed);
        let expected = bits(frame.draw(&NAGAPIPE));
        for (choice, gpu) in &others {
            assert!(bits(frame.draw(gpu)) == expected, "seed {seed} with {choice:?}");
        }
    }
}

#[test]
fn taking_fragments_to_be_solid_changes_no_byte_whether_or_not_they_are() {
    const NEARLY_SOLID: &[Code] = &[
        Code::fragment("color.a = 1.0;"),
        Code::fragment("color = vec4f(sqrt(color.rgb - 0.5), 1.0);"),
        Code::fragment("color.a = 1.0; if opacity < 0.5 { discard; }"),
        Code::fragment("color.a = select(1.0, 0.5, pixel.x == 8u && in.ids.x % 4u == 1u);"),
        Code::fragment("color.a = 1.0; if pixel.y == 8u && in.ids.x % 4u == 1u { discard; }"),
        // What is discarded lies in front of other fragments, and mostly behind later ones.
        Code::fragment("color.a = 1.0; if in.ids.x < 30u { discard; }"),
    ];
    let long_way = Gpu::new(Settings { no_shortcuts: true, ..settings() });
    for seed in seeds(12) {
        let (mut frame, random) = (Frame { is_queried: false, ..open_frame(seed) }, &mut Random(seed));
        frame.colors = vec![random.pick(&[Rgba8Unorm, Rgba8Snorm, Bgra8UnormSrgb, Rgba16Float])];
        for draw in frame.draws.iter_mut().filter(|draw| draw.vertices.len() > 40) {
            draw.code = random.pick(NEARLY_SOLID);
        }
        assert!(bits(frame.draw(&NAGAPIPE)) == bits(frame.draw(&long_way)), "seed {seed}");
    }
}

#[test]
fn passing_over_occluded_blocks_changes_no_byte() {
    use wgpu::CompareFunction::{Always, Greater, GreaterEqual, Less, LessEqual};
    let long_way = Gpu::new(Settings { no_shortcuts: true, ..settings() });
    for seed in seeds(12) {
        let (random, size) = (&mut Random(seed), [150, 100]);
        let compare = [Less, LessEqual, Greater, GreaterEqual][seed as usize % 4];
        let wall = [[0.0, 0.0], [400.0, 0.0], [0.0, 400.0]].map(|corner| vertex_at(corner, size, 0.5, 1.0, [1.0; 4]));
        // They cut through the wall and each other, steeply or within a few steps of a 16-bit depth.
        let spread = random.pick(&[0.4, 0.4, 0.0001]);
        let cutting = [(300, 7.0), (90, 25.0), (12, 120.0)].map(|(count, reach)| Draw {
            compare,
            ..Draw::of(scatter(random, size, count, reach, 0.5 - spread..0.5 + spread))
        });
        // Of so many, some show in one sample of a block alone, which the query counts.
        let grazing = Draw { compare, writes_depth: false, ..Draw::of(scatter(random, size, 6000, 40.0, 0.3..0.7)) };
        let mut draws = vec![Draw { compare: Always, ..Draw::of(wall.into()) }, grazing];
        draws.extend(cutting.iter().chain(&cutting).cloned());
        let format = random.pick(&[Depth16Unorm, Depth24PlusStencil8, Depth32Float]);
        let frame =
            Frame { samples: [1, 4, 4][seed as usize % 3], depth_stencil: Some(format), ..Frame::new(size, draws) };
        assert!(bits(frame.draw(&NAGAPIPE)) == bits(frame.draw(&long_way)), "seed {seed}");
    }
}

#[test]
fn drawing_crowded_tiles_in_strips_changes_no_byte() {
    let [whole, in_strips] =
        ["1", "16"].map(|count| Gpu::new(Settings { threads: count.parse().unwrap(), ..settings() }));
    for seed in seeds(6) {
        let (mut frame, random) = (Frame { is_queried: false, ..open_frame(seed) }, &mut Random(seed));
        frame.draws.insert(1, Draw::of(scatter(random, frame.size, 12_000, 3.0, 0.1..0.9)));
        assert!(bits(frame.draw(&whole)) == bits(frame.draw(&in_strips)), "seed {seed}");
    }
}

#[test]
fn testing_a_long_shaders_own_depth_before_its_colours_changes_no_byte() {
    let colour = "color = fract(color * 1.3 + color.yzwx);".repeat(20);
    let depth = "out.depth = f32((pixel.x / 9u + in.ids.x) % 9u) / 8.0; if pixel.y % 7u == 0u { discard; }";
    // A shader with a loop is tested only afterwards.
    let idle_loop = "for (var i = 0u; i < pixel.x / 9999u; i++) { color.r = 0.0; }";
    for seed in seeds(4) {
        let [first, afterwards] = ["", idle_loop].map(|more| {
            let code = [Code::PLAIN, states::PER_SAMPLE][seed as usize % 2];
            let fragment = format!("{} {colour} {depth} {more}", code.fragment).leak();
            let mut frame = Frame { samples: [1, 4][usize::from(seed > 0)], ..open_frame(seed) };
            frame.depth_stencil = Some(Depth24PlusStencil8);
            frame.draws.iter_mut().skip(1).for_each(|draw| draw.code = Code { outputs: DEPTH, fragment, ..code });
            bits(frame.draw(&NAGAPIPE))
        });
        assert!(first == afterwards, "seed {seed}");
    }
}

#[test]
fn a_discarded_fragment_leaves_no_depth_under_a_draw_that_hides_it() {
    let (random, size) = (&mut Random(1), [40, 40]);
    let code = Code::fragment("if opacity > 0.5 { discard; }");
    let discarded = Draw { code, ..Draw::of(scatter(random, size, 300, 12.0, 0.2..0.8)) };
    let corners = [[0.0, 0.0], [90.0, 0.0], [0.0, 90.0]].map(|corner| vertex_at(corner, size, 0.1, 1.0, [1.0; 4]));
    let over = Draw { writes_depth: false, ..Draw::of(corners.into()) };
    let [both, only_over] = [vec![discarded, over.clone()], vec![over]]
        .map(|draws| bits(Frame { is_queried: false, ..Frame::new(size, draws) }.draw(&NAGAPIPE)).1);
    assert!(both == only_over);
}

#[test]
fn a_pass_with_more_draws_than_are_held_at_once_draws_them_all() {
    let random = &mut Random(4);
    let draw = Draw::of(scatter(random, [150, 100], 3 * 40_000, 4.0, 0.1..0.9));
    let call = Call::Indirect((0..40_000).map(|at| vec![3, 1, 3 * at, 0]).collect());
    let [one, many] = [draw.clone(), Draw { call, ..draw }].map(|draw| Frame {
        samples: 4,
        colors: vec![Rgba8Unorm],
        ..Frame::new([150, 100], vec![draw])
    });
    assert!(bits(one.draw(&NAGAPIPE)) == bits(many.draw(&NAGAPIPE)));
}

#[test]
fn devices_and_threads_draw_at_once() {
    let (frame, other) = (open_frame(2), Gpu::new(settings()));
    let expected = bits(frame.draw(&NAGAPIPE));
    std::thread::scope(|scope| {
        for gpu in [&*NAGAPIPE, &other, &*NAGAPIPE, &other] {
            scope.spawn(|| assert!(bits(frame.draw(gpu)) == expected));
        }
    });
}

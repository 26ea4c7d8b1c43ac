//! Large attachments, whose tiles are not cleared or loaded without need, and are stored past the caches.

use crate::kit::{NAGAPIPE, Pass, Pipeline, describe};
use nagapipe::wgpu::{self, CompareFunction, TextureFormat, TextureUsages};

const SIZE: [u32; 2] = [2080, 1530];

/// Draws over the whole scissor rectangle: white, at a depth of a quarter times the instance's number.
const WGSL: &str = "
    @vertex fn place(@builtin(vertex_index) at: u32, @builtin(instance_index) depth: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(vec2u(at & 1, at >> 1)) * 4 - 1, f32(depth) / 4, 1);
    }
    @fragment fn shade() -> @location(0) vec4f { return vec4f(1); }";

type Rect = [u32; 4];

fn paint(pass: &mut wgpu::RenderPass, pipeline: &wgpu::RenderPipeline, [x, y, width, height]: Rect, depth: u32) {
    pass.set_pipeline(pipeline);
    pass.set_scissor_rect(x, y, width, height);
    pass.draw(0..3, depth..depth + 1);
}

/// Later rectangles lie over earlier ones.
fn picture<T: Clone>(background: T, rects: &[(Rect, T)]) -> Vec<T> {
    let mut pixels = vec![background; (SIZE[0] * SIZE[1]) as usize];
    for ([x, y, width, height], value) in rects {
        (*y..y + height).for_each(|y| pixels[(y * SIZE[0] + x) as usize..][..*width as usize].fill(value.clone()));
    }
    pixels
}

#[test]
fn a_clear_replaces_whatever_has_been_written_since_the_last() {
    let gpu = &*NAGAPIPE;
    let format = TextureFormat::Rgba8Unorm;
    let plain = describe(format, [SIZE[0], SIZE[1], 1]);
    let usage = plain.usage | TextureUsages::RENDER_ATTACHMENT;
    let texture = gpu.device.create_texture(&wgpu::TextureDescriptor { usage, ..plain });
    let view = &texture.create_view(&Default::default());
    let targets = &[Some(format.into())];
    let recipe = Pipeline { wgsl: WGSL, fragment: Some("shade"), targets, ..Default::default() };
    let single = recipe.create(gpu);
    let draw =
        |keep, rect| Pass { colors: &[view], keep, ..Default::default() }.draw(gpu, |it| paint(it, &single, rect, 0));
    let clear_and_check = |rect, after: &str| {
        draw(false, rect);
        assert!(gpu.read::<u32>(view) == picture(0, &[(rect, u32::MAX)]), "after {after}");
    };

    clear_and_check([100, 100, 200, 200], "nothing");
    clear_and_check([2000, 1500, 80, 30], "a pass that cleared");
    draw(true, [640, 640, 10, 10]);
    clear_and_check([0, 0, 1, 1], "a pass that loaded");

    let target =
        wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x: 900, y: 70, z: 0 }, ..texture.as_image_copy() };
    gpu.queue.write_texture(target, &[7; 4], Default::default(), Default::default());
    clear_and_check([0, 0, 1, 1], "a copy");

    let four =
        Pipeline { multisample: wgpu::MultisampleState { count: 4, ..Default::default() }, ..recipe }.create(gpu);
    let samples = &gpu.target(format, SIZE, 4);
    for rect in [[300, 900, 70, 70], [1300, 200, 70, 70]] {
        Pass { colors: &[samples], resolve: Some(view), ..Default::default() }
            .draw(gpu, |it| paint(it, &four, rect, 0));
        assert!(gpu.read::<u32>(view) == picture(0, &[(rect, u32::MAX)]));
    }
    clear_and_check([0, 0, 1, 1], "a resolve");

    let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::RED), store: wgpu::StoreOp::Store };
    let color_attachments =
        &[Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
    gpu.run(|it| drop(it.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() })));
    assert!(gpu.read::<u32>(view) == picture(0xFF00_00FF, &[]));
    clear_and_check([0, 0, 1, 1], "a clear to another colour");
}

#[test]
fn tiles_that_passes_leave_in_one_colour_keep_it() {
    let gpu = &*NAGAPIPE;
    for format in [TextureFormat::R8Unorm, TextureFormat::Rgba8Unorm, TextureFormat::Rgba16Float] {
        let (view, targets) = (&gpu.target(format, SIZE, 1), &[Some(format.into())]);
        let [white, grey] = ["vec4f(1)", "vec4f(0.2, 0.4, 0.6, 0.8)"].map(|color| {
            let wgsl = &WGSL.replace("vec4f(1)", color);
            Pipeline { wgsl, fragment: Some("shade"), targets, ..Default::default() }.create(gpu)
        });
        let small = &gpu.target(format, [1, 1], 1);
        let texel_of = |pipeline| {
            Pass { colors: &[small], ..Default::default() }.draw(gpu, |pass| paint(pass, pipeline, [0, 0, 1, 1], 0));
            gpu.read::<u8>(small)
        };
        let bytes = format.block_copy_size(None).unwrap() as usize;
        let mut expected = vec![0; (SIZE[0] * SIZE[1]) as usize * bytes];
        // Whole tiles, those at the edges, and single pixels in the corners and the middles of both.
        for (pipeline, rect @ [x, y, width, height]) in [
            (&grey, [0, 0, SIZE[0], SIZE[1]]),
            (&white, [64, 64, 128, 128]),
            (&grey, [127, 127, 1, 1]),
            (&grey, [150, 90, 1, 1]),
            (&white, [SIZE[0] - 1, SIZE[1] - 1, 1, 1]),
            (&white, [192, 0, 32, 64]),
            (&grey, [30, 30, 400, 70]),
            (&grey, [0, 0, SIZE[0], SIZE[1]]),
        ] {
            Pass { colors: &[view], keep: true, ..Default::default() }.draw(gpu, |pass| paint(pass, pipeline, rect, 0));
            let row = texel_of(pipeline).repeat(width as usize);
            (y..y + height)
                .for_each(|y| expected[(y * SIZE[0] + x) as usize * bytes..][..row.len()].copy_from_slice(&row));
            assert!(gpu.read::<u8>(view) == expected, "{format:?}, {rect:?}");
        }
    }
}

#[test]
fn a_shader_reads_the_samples_of_blank_tiles_and_of_drawn_ones() {
    let gpu = &*NAGAPIPE;
    let sums = &gpu.target(TextureFormat::R32Uint, SIZE, 1);
    // The shift puts some vectors across two tiles.
    let wgsl = &format!(
        "{WGSL}
        @group(0) @binding(0) var samples: texture_multisampled_2d<f32>;
        @fragment fn add(@builtin(position) at: vec4f) -> @location(0) u32 {{
            var sum = 0u;
            for (var i = 0u; i < textureNumSamples(samples); i++) {{
                sum += pack4x8unorm(textureLoad(samples, vec2u(at.xy) + 4, i) / 255);
            }}
            return sum;
        }}"
    );
    let targets = &[Some(TextureFormat::R32Uint.into())];
    let add = Pipeline { wgsl, fragment: Some("add"), targets, ..Default::default() }.create(gpu);
    for format in [TextureFormat::Rgba8Unorm, TextureFormat::Rgba16Float] {
        let (view, targets) = (&gpu.target(format, SIZE, 4), &[Some(format.into())]);
        let multisample = wgpu::MultisampleState { count: 4, mask: 0b0100, ..Default::default() };
        let recipe = Pipeline { wgsl: WGSL, fragment: Some("shade"), targets, multisample, ..Default::default() };
        let third_sample = recipe.create(gpu);
        let group = gpu.bind(&add.get_bind_group_layout(0), &[wgpu::BindingResource::TextureView(view)]);
        for (background, in_each, [x, y]) in
            [(wgpu::Color::BLUE, 0x0101_0000, [128, 64]), (wgpu::Color::RED, 0x0100_0001, [901, 707])]
        {
            let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(background), store: wgpu::StoreOp::Store };
            let color_attachments =
                &[Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
            gpu.run(|it| {
                let mut pass =
                    it.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() });
                paint(&mut pass, &third_sample, [x, y, 64, 128], 0);
            });
            let inside = [0, 0, SIZE[0] - 4, SIZE[1] - 4];
            Pass { colors: &[sums], ..Default::default() }.draw(gpu, |pass| {
                pass.set_bind_group(0, &group, &[]);
                paint(pass, &add, inside, 0);
            });
            let expected = [(inside, 4 * in_each), ([x - 4, y - 4, 64, 128], 3 * in_each + 0x0101_0101)];
            assert!(gpu.read::<u32>(sums) == picture(0, &expected), "{format:?}, {background:?}");
        }
    }
}

#[test]
fn a_shadow_map_keeps_the_nearest_depth() {
    let gpu = &*NAGAPIPE;
    let format = TextureFormat::Depth32Float;
    let map = &gpu.target(format, SIZE, 1);
    for (compare, shift) in [(CompareFunction::Less, 0), (CompareFunction::LessEqual, 500)] {
        let (stencil, bias) = Default::default();
        let test = wgpu::DepthStencilState {
            format,
            depth_write_enabled: Some(true),
            depth_compare: Some(compare),
            stencil,
            bias,
        };
        let pipeline = Pipeline { wgsl: WGSL, depth_stencil: Some(test), ..Default::default() }.create(gpu);
        let [middle, near, far] = [3, 101, 55].map(|start| [start + shift, start, 301, 207]);
        Pass { depth_stencil: Some(map), ..Default::default() }.draw(gpu, |pass| {
            [(middle, 2), (near, 1), (far, 3)]
                .into_iter()
                .for_each(|(rect, depth)| paint(pass, &pipeline, rect, depth));
        });
        assert!(gpu.read::<f32>(map) == picture(1.0, &[(far, 0.75), (middle, 0.5), (near, 0.25)]), "{compare:?}");
    }
}

#[test]
fn a_tile_is_loaded_unless_one_triangle_paints_all_of_it() {
    let gpu = &*NAGAPIPE;
    let format = TextureFormat::R32Uint;
    let view = &gpu.target(format, SIZE, 1);
    let draw = |keep, corner: &str, color: &str, rect| {
        let wgsl = &format!(
            "@vertex fn place(@builtin(vertex_index) at: u32) -> @builtin(position) vec4f {{
                return vec4f(vec2f(vec2u(at & 1, at >> 1)) * {corner} - 1, 0, 1);
            }}
            @fragment fn shade(@builtin(position) at: vec4f) -> @location(0) u32 {{ return {color}; }}"
        );
        let targets = &[Some(format.into())];
        let pipeline = Pipeline { wgsl, fragment: Some("shade"), targets, ..Default::default() }.create(gpu);
        Pass { colors: &[view], keep, ..Default::default() }.draw(gpu, |pass| paint(pass, &pipeline, rect, 0));
        gpu.read::<u32>(view)
    };
    let rect @ [left, top, width, height] = [65, 64, 1000, 1343];
    let before = draw(false, "4", "1 + u32(at.x) + 2080 * u32(at.y)", [0, 0, SIZE[0], SIZE[1]]);
    let after = draw(true, "2", "0", rect);
    for ((at, old), new) in (0..).zip(before).zip(after) {
        let [x, y] = [at % SIZE[0], at / SIZE[0]];
        let is_below_diagonal = (2 * y + 1) * SIZE[0] > (2 * x + 1) * SIZE[1];
        let is_painted = is_below_diagonal && (left..left + width).contains(&x) && (top..top + height).contains(&y);
        assert_eq!([old, new], [at + 1, if is_painted { 0 } else { at + 1 }], "at {x}, {y}");
    }
}

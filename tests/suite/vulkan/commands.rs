//! What wgpu never asks of the driver. Each case gives the expected words on nagapipe and on lavapipe.
//!
//! As in `gpu`, the `unsafe` blocks hold valid Vulkan calls and nothing else.

use ash::vk::{self, DescriptorType as Kind, PipelineBindPoint, ShaderStageFlags, SubpassContents};

use super::gpu::*;
use super::{DRIVER, lavapipe};

const GRAPHICS: PipelineBindPoint = PipelineBindPoint::GRAPHICS;
const BLACK: u32 = 0xff00_0000;
const WORDS: &str = "layout(binding = 0) buffer Words { uint words[]; };";

fn check(expected: impl IntoIterator<Item = u32>, case: impl Fn(&Gpu) -> Vec<u32>) {
    let expected = Vec::from_iter(expected);
    assert_eq!(case(&Gpu::open(&lavapipe())), expected, "on lavapipe");
    assert_eq!(case(&Gpu::open(&DRIVER)), expected, "on nagapipe");
}

fn picture(pixel: impl Fn(u32, u32) -> u32) -> impl Iterator<Item = u32> {
    (0..SIDE * SIDE).map(move |index| pixel(index % SIDE, index / SIDE))
}

fn columns(x: i32, width: u32) -> [vk::Rect2D; 1] {
    [vk::Rect2D { offset: vk::Offset2D { x, y: 0 }, extent: vk::Extent2D { width, height: SIDE } }]
}

fn write(kind: Kind) -> vk::WriteDescriptorSet<'static> {
    vk::WriteDescriptorSet::default().descriptor_type(kind)
}

fn range(buffer: &Buffer) -> [vk::DescriptorBufferInfo; 1] {
    [vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 0, range: vk::WHOLE_SIZE }]
}

fn bind_words(gpu: &Gpu, words: &Buffer) -> Bindings {
    gpu.bindings(&[write(Kind::STORAGE_BUFFER).buffer_info(&range(words))])
}

fn cover(gpu: &Gpu, commands: vk::CommandBuffer, pipeline: vk::Pipeline, scissor: [vk::Rect2D; 1]) {
    unsafe {
        gpu.device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
        gpu.device.cmd_set_scissor(commands, 0, &scissor);
        gpu.device.cmd_draw(commands, 3, 1, 0, 0);
    }
}

/// Runs `draw` in a pass of one subpass.
fn in_pass(gpu: &Gpu, commands: vk::CommandBuffer, pass: &Pass, draw: impl FnOnce()) {
    gpu.begin_pass(commands, pass, SubpassContents::INLINE);
    draw();
    unsafe { gpu.device.cmd_end_render_pass(commands) }
}

#[test]
fn a_subpass_reads_what_the_one_before_it_drew_and_inherits_its_state() {
    check(picture(|x, y| if x < 3 { BLACK | x << 8 | y << 16 } else { BLACK }), |gpu| {
        let (first, second) = (gpu.image(1), gpu.image(1));
        let pass = gpu.pass(&[&first, &second], 0);
        let input = [vk::DescriptorImageInfo::default().image_view(first.view).image_layout(GENERAL)];
        let bindings = gpu.bindings(&[write(Kind::INPUT_ATTACHMENT).image_info(&input)]);
        let place = Recipe { color: "vec4(floor(gl_FragCoord.xy) / 255, 0, 1)", ..WHITE };
        let declarations = "layout(input_attachment_index = 0, binding = 0) uniform subpassInput before;";
        let rotate = Recipe { declarations, color: "subpassLoad(before).brga", subpass: 1, ..WHITE };
        let [place, rotate] = [place, rotate].map(|recipe| gpu.graphics(recipe, &bindings, &pass));
        gpu.run(|commands| unsafe {
            gpu.device.cmd_bind_descriptor_sets(commands, GRAPHICS, bindings.layout, 0, &[bindings.set], &[]);
            in_pass(gpu, commands, &pass, || {
                cover(gpu, commands, place, columns(0, 3));
                gpu.device.cmd_next_subpass(commands, SubpassContents::INLINE);
                gpu.device.cmd_bind_pipeline(commands, GRAPHICS, rotate);
                gpu.device.cmd_draw(commands, 3, 1, 0, 0);
            });
        });
        gpu.pixels(&second)
    });
}

#[test]
fn secondary_command_buffers_draw_in_order_with_their_own_push_constants() {
    check(picture(|x, _| [11, 22, 22, BLACK][x as usize]), |gpu| {
        let (image, bindings) = (gpu.image(1), gpu.bindings(&[]));
        let pass = gpu.pass(&[&image], 0);
        let declarations = "layout(push_constant) uniform Constants { uint bits; };";
        let pipeline = gpu.graphics(Recipe { declarations, color: "unpackUnorm4x8(bits)", ..WHITE }, &bindings, &pass);
        let parts = [(11u32, 0), (22, 1)].map(|(bits, x)| {
            gpu.record(Some(&pass), |commands| unsafe {
                gpu.device.cmd_push_constants(commands, bindings.layout, ShaderStageFlags::ALL, 0, &bits.to_ne_bytes());
                cover(gpu, commands, pipeline, columns(x, 2));
            })
        });
        gpu.run(|commands| unsafe {
            gpu.begin_pass(commands, &pass, SubpassContents::SECONDARY_COMMAND_BUFFERS);
            gpu.device.cmd_execute_commands(commands, &parts);
            gpu.device.cmd_end_render_pass(commands);
        });
        gpu.pixels(&image)
    });
}

#[test]
fn each_view_is_drawn_to_its_own_layer() {
    // The lavapipe of Mesa 22.3 draws only the first view, so it is left out. That of 26.2 agrees.
    let gpu = &Gpu::open(&DRIVER);
    let (image, bindings) = (gpu.image(3), gpu.bindings(&[]));
    let pass = gpu.pass(&[&image], 0b111);
    let declarations = "#extension GL_EXT_multiview : require";
    let pipeline =
        gpu.graphics(Recipe { declarations, color: "unpackUnorm4x8(gl_ViewIndex)", ..WHITE }, &bindings, &pass);
    gpu.run(|commands| in_pass(gpu, commands, &pass, || cover(gpu, commands, pipeline, [AREA])));
    assert_eq!(gpu.pixels(&image), [[0; 16], [1; 16], [2; 16]].as_flattened());
}

#[test]
fn a_logic_operation_combines_the_bits_of_two_draws() {
    check(picture(|x, _| [0x7f33_550f, BLACK][x as usize % 2]), |gpu| {
        let (image, bindings) = (gpu.image(1), gpu.bindings(&[]));
        let pass = gpu.pass(&[&image], 0);
        let recipe = Recipe { color: "unpackUnorm4x8(0x8033550fu)", logic: Some(vk::LogicOp::XOR), ..WHITE };
        let pipeline = gpu.graphics(recipe, &bindings, &pass);
        let draws = |commands| [(0, 2), (1, 2)].map(|(x, width)| cover(gpu, commands, pipeline, columns(x, width)));
        gpu.run(|commands| in_pass(gpu, commands, &pass, || _ = draws(commands)));
        gpu.pixels(&image)
    });
}

#[test]
fn an_occlusion_query_counts_across_passes() {
    check([3 * SIDE, 1], |gpu| unsafe {
        let (image, bindings, results) = (gpu.image(1), gpu.bindings(&[]), gpu.buffer(&[0; 2]));
        let pass = gpu.pass(&[&image], 0);
        let pipeline = gpu.graphics(WHITE, &bindings, &pass);
        let pool = gpu.device.create_query_pool(&vk::QueryPoolCreateInfo::default().query_count(1), None).unwrap();
        gpu.run(|commands| {
            gpu.device.cmd_reset_query_pool(commands, pool, 0, 1);
            gpu.device.cmd_begin_query(commands, pool, 0, vk::QueryControlFlags::PRECISE);
            for width in [1, 2] {
                in_pass(gpu, commands, &pass, || cover(gpu, commands, pipeline, columns(0, width)));
            }
            gpu.device.cmd_end_query(commands, pool, 0);
            let flags = vk::QueryResultFlags::WAIT | vk::QueryResultFlags::WITH_AVAILABILITY;
            gpu.device.cmd_copy_query_pool_results(commands, pool, 0, 1, results.handle, 0, 8, flags);
        });
        results.read()
    });
}

#[test]
fn statistics_queries_that_overlap_each_count() {
    // Vulkan forbids this, but Zink does it.
    let gpu = Gpu::open(&DRIVER).with_everything();
    let (image, bindings) = (gpu.image(1), gpu.bindings(&[]));
    let pass = gpu.pass(&[&image], 0);
    let pipeline = gpu.graphics(WHITE, &bindings, &pass);
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::PIPELINE_STATISTICS)
        .pipeline_statistics(vk::QueryPipelineStatisticFlags::FRAGMENT_SHADER_INVOCATIONS);
    let mut fragments = [0u32; 2];
    unsafe {
        let pool = gpu.device.create_query_pool(&info.query_count(2), None).unwrap();
        gpu.run(|commands| {
            let draw = |width| in_pass(&gpu, commands, &pass, || cover(&gpu, commands, pipeline, columns(0, width)));
            gpu.device.cmd_reset_query_pool(commands, pool, 0, 2);
            gpu.device.cmd_begin_query(commands, pool, 0, Default::default());
            draw(2);
            gpu.device.cmd_begin_query(commands, pool, 1, Default::default());
            draw(2);
            gpu.device.cmd_end_query(commands, pool, 0);
            draw(4);
            gpu.device.cmd_end_query(commands, pool, 1);
        });
        gpu.device.get_query_pool_results(pool, 0, &mut fragments, vk::QueryResultFlags::WAIT).unwrap();
    }
    assert_eq!(fragments, [4 * SIDE, 6 * SIDE]);
}

#[test]
fn transform_feedback_records_whole_primitives_until_its_buffer_is_full() {
    // A strip of three triangles, of which two fit. Then the bytes written, and the primitives written and needed.
    check([0, 1, 2, 1, 3, 2, 9, 9, 24, 2, 3], |gpu| unsafe {
        let (image, bindings) = (gpu.image(1), gpu.bindings(&[]));
        let (recorded, counter) = (gpu.buffer(&[9; 8]), gpu.buffer(&[0]));
        let pass = gpu.pass(&[&image], 0);
        let vertex = "layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out uint index;
            void main() { index = gl_VertexIndex; gl_Position = vec4(0, 0, 0, 1); }";
        let recipe = Recipe { vertex, topology: vk::PrimitiveTopology::TRIANGLE_STRIP, ..WHITE };
        let pipeline = gpu.graphics(recipe, &bindings, &pass);
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT);
        let pool = gpu.device.create_query_pool(&info.query_count(1), None).unwrap();
        let feedback = ash::ext::transform_feedback::Device::new(&gpu.instance, &gpu.device);
        let feedback = feedback.fp();
        gpu.run(|commands| {
            gpu.device.cmd_reset_query_pool(commands, pool, 0, 1);
            in_pass(gpu, commands, &pass, || {
                gpu.device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
                gpu.device.cmd_set_scissor(commands, 0, &[AREA]);
                (feedback.cmd_bind_transform_feedback_buffers_ext)(commands, 0, 1, &recorded.handle, &0, &32);
                (feedback.cmd_begin_query_indexed_ext)(commands, pool, 0, Default::default(), 0);
                (feedback.cmd_begin_transform_feedback_ext)(commands, 0, 1, &counter.handle, &0);
                gpu.device.cmd_draw(commands, 5, 1, 0, 0);
                (feedback.cmd_end_transform_feedback_ext)(commands, 0, 1, &counter.handle, &0);
                (feedback.cmd_end_query_indexed_ext)(commands, pool, 0, 0);
            });
        });
        let mut primitives = [[0u32; 2]];
        gpu.device.get_query_pool_results(pool, 0, &mut primitives, vk::QueryResultFlags::WAIT).unwrap();
        [recorded.read(), counter.read(), primitives[0].into()].concat()
    });
}

#[test]
fn transform_feedback_records_an_array_of_blocks_in_consecutive_buffers() {
    check([10, 11, 20, 21], |gpu| unsafe {
        let (pass, bindings) = (gpu.pass(&[&gpu.image(1)], 0), gpu.bindings(&[]));
        let recorded = [gpu.buffer(&[0; 2]), gpu.buffer(&[0; 2])];
        let vertex = "layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out Block { uint index; } blocks[2];
            void main() { blocks[0].index = 10 + gl_VertexIndex; blocks[1].index = 20 + gl_VertexIndex; }";
        let recipe = Recipe { vertex, topology: vk::PrimitiveTopology::LINE_LIST, discard: true, ..WHITE };
        let pipeline = gpu.graphics(recipe, &bindings, &pass);
        gpu.run(|commands| {
            in_pass(gpu, commands, &pass, || {
                gpu.device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
                recording(gpu, commands, &recorded, || gpu.device.cmd_draw(commands, 2, 1, 0, 0));
            })
        });
        recorded.iter().flat_map(Buffer::read).collect()
    });
}

/// Has transform feedback fill the buffers from their starts.
unsafe fn recording(gpu: &Gpu, commands: vk::CommandBuffer, buffers: &[Buffer], draw: impl FnOnce()) {
    let feedback = ash::ext::transform_feedback::Device::new(&gpu.instance, &gpu.device);
    let feedback = feedback.fp();
    unsafe {
        for (at, buffer) in (0..).zip(buffers) {
            (feedback.cmd_bind_transform_feedback_buffers_ext)(commands, at, 1, &buffer.handle, &0, &vk::WHOLE_SIZE);
        }
        (feedback.cmd_begin_transform_feedback_ext)(commands, 0, 1, &vk::Buffer::null(), &0);
        draw();
        (feedback.cmd_end_transform_feedback_ext)(commands, 0, 0, &vk::Buffer::null(), &0);
    }
}

/// Draws some indices with rasteriser discard. Gives those that transform feedback records, and how many were shaded.
fn captured(gpu: &Gpu, topology: vk::PrimitiveTopology, indices: &[u32]) -> (Vec<u32>, u32) {
    let (recorded, shaded) = (gpu.buffer(&[u32::MAX; 32]), gpu.buffer(&[0]));
    let (pass, bindings, index_buffer) = (gpu.pass(&[&gpu.image(1)], 0), bind_words(gpu, &shaded), gpu.buffer(indices));
    let vertex = &format!(
        "{WORDS} layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out uint index;
        void main() {{ index = gl_VertexIndex; atomicAdd(words[0], 1); }}"
    );
    let recipe = Recipe { vertex, topology, restart: indices.contains(&u32::MAX), discard: true, ..WHITE };
    let pipeline = gpu.graphics(recipe, &bindings, &pass);
    gpu.run(|commands| {
        in_pass(gpu, commands, &pass, || unsafe {
            gpu.device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
            gpu.device.cmd_bind_descriptor_sets(commands, GRAPHICS, bindings.layout, 0, &[bindings.set], &[]);
            gpu.device.cmd_bind_index_buffer(commands, index_buffer.handle, 0, vk::IndexType::UINT32);
            let draw = || gpu.device.cmd_draw_indexed(commands, indices.len() as u32, 1, 0, 0, 0);
            recording(gpu, commands, std::slice::from_ref(&recorded), draw);
        })
    });
    (recorded.read().into_iter().take_while(|index| *index != u32::MAX).collect(), shaded.read()[0])
}

#[test]
fn transform_feedback_that_draws_nothing_shades_each_vertex_once() {
    check([3], |gpu| vec![captured(gpu, vk::PrimitiveTopology::POINT_LIST, &[0, 1, 2]).1]);
}

#[test]
fn primitives_with_adjacency_lose_their_neighbours() {
    use vk::PrimitiveTopology as Topology;
    let list = Vec::from_iter(0..13);
    let strips = Vec::from_iter((0..8).chain([u32::MAX]).chain(10..17));
    let cases: [(_, _, &[u32]); _] = [
        (Topology::LINE_LIST_WITH_ADJACENCY, &list[..], &[1, 2, 5, 6, 9, 10]),
        (Topology::TRIANGLE_LIST_WITH_ADJACENCY, &list, &[0, 2, 4, 6, 8, 10]),
        (Topology::LINE_STRIP_WITH_ADJACENCY, &strips[3..13], &[4, 5, 5, 6, 11, 12]),
        (Topology::TRIANGLE_STRIP_WITH_ADJACENCY, &strips, &[0, 2, 4, 2, 6, 4, 10, 12, 14]),
    ];
    for (topology, indices, drawn) in cases {
        check(drawn.to_vec(), |gpu| captured(gpu, topology, indices).0);
    }
}

#[test]
fn a_condition_decides_on_draws_clears_and_dispatches() {
    // A column is drawn, one cleared and one drawn after the condition's end. The last word counts dispatches.
    let expected = [[BLACK, BLACK, !0, 1], [!0, 0, !0, 2], [!0, 0, !0, 2], [BLACK, BLACK, !0, 1]];
    check(expected.concat(), |gpu| unsafe {
        let (image, value, count) = (gpu.image(1), gpu.buffer(&[0, 256]), gpu.buffer(&[0]));
        let (pass, bindings) = (gpu.pass(&[&image], 0), bind_words(gpu, &count));
        let pipeline = gpu.graphics(WHITE, &bindings, &pass);
        let add = gpu.stage(ShaderStageFlags::COMPUTE, &format!("{WORDS} void main() {{ atomicAdd(words[0], 1); }}"));
        let add = gpu.compute_pipeline(add, &bindings).unwrap();
        let conditions = ash::ext::conditional_rendering::Device::new(&gpu.instance, &gpu.device);
        let clear = [vk::ClearAttachment::default().aspect_mask(COLOR)];
        let cleared = [vk::ClearRect::default().rect(columns(1, 1)[0]).layer_count(1)];
        let case = |(offset, flags)| {
            let info = vk::ConditionalRenderingBeginInfoEXT::default().buffer(value.handle).offset(offset);
            let info = info.flags(vk::ConditionalRenderingFlagsEXT::from_raw(flags));
            (*count.words)[0] = 0;
            gpu.run(|commands| {
                let under_condition = |record: &dyn Fn()| {
                    (conditions.fp().cmd_begin_conditional_rendering_ext)(commands, &info);
                    record();
                    (conditions.fp().cmd_end_conditional_rendering_ext)(commands);
                };
                under_condition(&|| gpu.dispatch(commands, add, &bindings));
                gpu.dispatch(commands, add, &bindings);
                in_pass(gpu, commands, &pass, || {
                    under_condition(&|| {
                        cover(gpu, commands, pipeline, columns(0, 1));
                        gpu.device.cmd_clear_attachments(commands, &clear, &cleared);
                    });
                    cover(gpu, commands, pipeline, columns(2, 1));
                });
            });
            [&gpu.pixels(&image)[..3], &count.read()].concat()
        };
        [(0, 0), (4, 0), (0, 1), (4, 1)].map(case).concat()
    });
}

#[test]
fn binding_a_pipeline_again_restores_the_state_that_it_holds() {
    check(picture(|_, _| u32::MAX), |gpu| {
        let image = gpu.image(1);
        let pass = gpu.pass(&[&image], 0);
        let pipeline = gpu.graphics(WHITE, &gpu.bindings(&[]), &pass);
        gpu.run(|commands| unsafe {
            gpu.device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
            gpu.device.cmd_set_viewport(commands, 0, &[vk::Viewport::default().width(1.0).height(1.0)]);
            in_pass(gpu, commands, &pass, || cover(gpu, commands, pipeline, [AREA]));
        });
        gpu.pixels(&image)
    });
}

#[test]
fn a_timestamp_is_taken_before_the_next_draw_of_its_pass() {
    // The draw goes on until the host has seen the timestamp.
    let gpu = &Gpu::open(&DRIVER);
    let seen = gpu.buffer(&[0]);
    let (pass, bindings) = (gpu.pass(&[&gpu.image(1)], 0), bind_words(gpu, &seen));
    let declarations = &format!("{WORDS} vec4 wait() {{ while (atomicAdd(words[0], 0) == 0); return vec4(1); }}");
    let pipeline = gpu.graphics(Recipe { declarations, color: "wait()", ..WHITE }, &bindings, &pass);
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
    unsafe {
        let pool = gpu.device.create_query_pool(&info, None).unwrap();
        gpu.run(|commands| gpu.device.cmd_reset_query_pool(commands, pool, 0, 1));
        gpu.submit(Default::default(), |commands| {
            gpu.device.cmd_bind_descriptor_sets(commands, GRAPHICS, bindings.layout, 0, &[bindings.set], &[]);
            in_pass(gpu, commands, &pass, || {
                gpu.device.cmd_write_timestamp(commands, ALL_COMMANDS, pool, 0);
                cover(gpu, commands, pipeline, [AREA]);
            });
        });
        while gpu.device.get_query_pool_results(pool, 0, &mut [0u32], Default::default()) == Err(vk::Result::NOT_READY)
        {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        seen.words.cast::<u32>().write_volatile(1);
        assert_eq!(gpu.device.queue_wait_idle(gpu.queue), Ok(()));
    }
}

#[test]
fn a_view_decodes_blocks_with_its_own_sign() {
    let [unsigned, signed] = [vk::Format::BC4_UNORM_BLOCK, vk::Format::BC4_SNORM_BLOCK];
    check([129, -255i32 as u32, 129, -255i32 as u32], |gpu| unsafe {
        let (block, result) = (gpu.buffer(&[0x8181, 0]), gpu.buffer(&[0]));
        let read = |(format, view_format)| {
            let info = vk::ImageCreateInfo::default().flags(vk::ImageCreateFlags::MUTABLE_FORMAT).format(format);
            let info = info.usage(vk::ImageUsageFlags::SAMPLED).array_layers(1);
            let [first, image] = [format, view_format].map(|view_format| gpu.image_with(info, view_format));
            let copy = vk::ImageCopy::default().src_subresource(first.layers).dst_subresource(image.layers);
            gpu.run(|commands| {
                gpu.device.cmd_copy_buffer_to_image(commands, block.handle, first.handle, GENERAL, &[whole(&first)]);
                let copy = [copy.extent(AREA.extent.into())];
                gpu.device.cmd_copy_image(commands, first.handle, GENERAL, image.handle, GENERAL, &copy);
            });
            let sampler = gpu.device.create_sampler(&Default::default(), None).unwrap();
            let sampled = [vk::DescriptorImageInfo { sampler, image_view: image.view, image_layout: GENERAL }];
            let bindings = gpu.bindings(&[
                write(Kind::STORAGE_BUFFER).buffer_info(&range(&result)),
                write(Kind::COMBINED_IMAGE_SAMPLER).image_info(&sampled),
            ]);
            let source = "layout(binding = 1) uniform sampler2D blocks;
                void main() { words[0] = int(round(255 * texelFetch(blocks, ivec2(1), 0).r)); }";
            gpu.compute(gpu.stage(ShaderStageFlags::COMPUTE, &format!("{WORDS}{source}")), &bindings).unwrap();
            result.read()[0]
        };
        [(unsigned, unsigned), (unsigned, signed), (signed, unsigned), (signed, signed)].map(read).into()
    });
}

#[test]
fn a_clear_keeps_to_its_layers() {
    check([0, !0, 0].into_iter().flat_map(|layer| picture(move |_, _| layer)), |gpu| unsafe {
        let image = gpu.image(3);
        gpu.run(|commands| {
            for (value, first, count) in [(0.0, 0, 3), (1.0, 1, vk::REMAINING_ARRAY_LAYERS), (0.0, 2, 1)] {
                let range = vk::ImageSubresourceRange::default().aspect_mask(COLOR).level_count(1);
                let (range, color) = (range.base_array_layer(first), vk::ClearColorValue { float32: [value; 4] });
                gpu.device.cmd_clear_color_image(commands, image.handle, GENERAL, &color, &[range.layer_count(count)]);
            }
        });
        gpu.pixels(&image)
    });
}

#[test]
fn a_blit_mirrors_and_scales() {
    check(picture(|x, y| (3 - x) / 2 + SIDE * y), |gpu| unsafe {
        let (source, target, texels) = (gpu.image(1), gpu.image(1), gpu.buffer(&Vec::from_iter(0..SIDE * SIDE)));
        let corners = |from, to| [vk::Offset3D { x: from, y: 0, z: 0 }, vk::Offset3D { x: to, y: SIDE as i32, z: 1 }];
        let blit = vk::ImageBlit::default().src_subresource(source.layers).dst_subresource(target.layers);
        let blit = [blit.src_offsets(corners(0, 2)).dst_offsets(corners(4, 0))];
        gpu.run(|commands| {
            gpu.device.cmd_copy_buffer_to_image(commands, texels.handle, source.handle, GENERAL, &[whole(&source)])
        });
        gpu.run(|commands| {
            gpu.device.cmd_blit_image(
                commands,
                source.handle,
                GENERAL,
                target.handle,
                GENERAL,
                &blit,
                vk::Filter::NEAREST,
            );
        });
        gpu.pixels(&target)
    });
}

#[test]
fn a_shader_reads_a_texel_buffer_and_a_specialisation_constant() {
    check([70, 140, 210, 280], |gpu| unsafe {
        let (results, texels) = (gpu.buffer(&[0; 4]), gpu.buffer(&[0, 0, 0, 0, u32::from_le_bytes([10, 20, 30, 40])]));
        let view = vk::BufferViewCreateInfo::default().buffer(texels.handle).format(vk::Format::R8_UINT);
        let view = [gpu.device.create_buffer_view(&view.offset(16).range(vk::WHOLE_SIZE), None).unwrap()];
        let bindings = gpu.bindings(&[
            write(Kind::STORAGE_BUFFER).buffer_info(&range(&results)),
            write(Kind::UNIFORM_TEXEL_BUFFER).texel_buffer_view(&view),
        ]);
        let source = "layout(binding = 1) uniform usamplerBuffer texels;
            layout(constant_id = 5) const uint SCALE = 1;
            void main() { for (int at = 0; at < textureSize(texels); at++) words[at] = SCALE * texelFetch(texels, at).r; }";
        let (entries, data) = ([vk::SpecializationMapEntry { constant_id: 5, offset: 0, size: 4 }], 7u32.to_ne_bytes());
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let stage = gpu.stage(ShaderStageFlags::COMPUTE, &format!("{WORDS}{source}"));
        gpu.compute(stage.specialization_info(&constants), &bindings).unwrap();
        results.read()
    });
}

pub fn run_on_words(gpu: &Gpu, words: &[u32], source: &str) -> ash::prelude::VkResult<Vec<u32>> {
    let results = gpu.buffer(words);
    let bindings = bind_words(gpu, &results);
    gpu.compute(gpu.stage(ShaderStageFlags::COMPUTE, &source.replace("WORDS", WORDS)), &bindings)?;
    Ok(results.read())
}

#[test]
fn subgroups_share_out_the_workgroup_and_each_elects_one_invocation() {
    let source = "#extension GL_KHR_shader_subgroup_basic : require
        layout(local_size_x = 32) in; WORDS
        void main() {
            if (subgroupElect()) atomicAdd(words[0], gl_SubgroupSize);
            subgroupBarrier();
            atomicOr(words[1], 1u << (gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID));
            words[2] = gl_NumSubgroups * gl_SubgroupSize;
        }";
    check([32, u32::MAX, 32], |gpu| run_on_words(gpu, &[0; 3], source).unwrap());
}

#[test]
fn a_shader_that_cannot_be_compiled_fails_its_pipeline_and_no_other() {
    let gpu = Gpu::open(&DRIVER);
    let clock = "#extension GL_ARB_shader_clock : require\nWORDS void main() { words[0] = clock2x32ARB().x; }";
    assert_eq!(run_on_words(&gpu, &[16], clock), Err(vk::Result::ERROR_UNKNOWN));
    assert_eq!(run_on_words(&gpu, &[16], &clock.replace("clock2x32ARB().x", "4")), Ok(vec![4]));
}

#[test]
fn the_queue_waits_for_a_timeline_and_an_event_that_the_host_sets_later() {
    check([0, 1, 1, 2], |gpu| unsafe {
        let (device, word) = (&gpu.device, gpu.buffer(&[0]));
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let timeline =
            [device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None).unwrap()];
        let [filled, go] = [(); 2].map(|()| device.create_event(&Default::default(), None).unwrap());
        let mut values =
            vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[5]).signal_semaphore_values(&[6]);
        let batch = vk::SubmitInfo::default().wait_semaphores(&timeline).wait_dst_stage_mask(&[ALL_COMMANDS]);
        gpu.submit(batch.signal_semaphores(&timeline).push_next(&mut values), |commands| {
            device.cmd_fill_buffer(commands, word.handle, 0, 4, 1);
            device.cmd_set_event(commands, filled, ALL_COMMANDS);
            device.cmd_wait_events(commands, &[go], vk::PipelineStageFlags::HOST, ALL_COMMANDS, &[], &[], &[]);
            device.cmd_fill_buffer(commands, word.handle, 0, 4, 2);
        });

        let timelines = ash::khr::timeline_semaphore::Device::new(&gpu.instance, device);
        let end = vk::SemaphoreWaitInfo::default().semaphores(&timeline).values(&[6]);
        let ends_soon = || timelines.wait_semaphores(&end, 1_000_000) != Err(vk::Result::TIMEOUT);
        assert!(!ends_soon());
        let mut seen = word.read();
        timelines.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(timeline[0]).value(5)).unwrap();
        while !device.get_event_status(filled).unwrap() {
            assert!(!ends_soon());
        }
        seen.extend(word.read());
        assert!(!ends_soon());
        seen.extend(word.read());
        device.set_event(go).unwrap();
        timelines.wait_semaphores(&end, u64::MAX).unwrap();
        seen.extend(word.read());
        seen
    });
}

//! Descriptors that are indexed, updated after bind, pushed or inline, and push constants.
//!
//! As in `gpu`, the `unsafe` blocks hold valid Vulkan calls and nothing else.

use ash::khr;
use ash::vk::{self, DescriptorBindingFlags as Flags, DescriptorType as Kind, ShaderStageFlags as Stages};

use super::DRIVER;
use super::gpu::*;

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const RESULT: &str = "#extension GL_EXT_nonuniform_qualifier : require
    #extension GL_EXT_buffer_reference_uvec2 : require
    #extension GL_EXT_samplerless_texture_functions : require
    layout(local_size_x = 4) in;
    layout(binding = 0) buffer Result { uint result[]; };
    #define N gl_LocalInvocationIndex
    ";

fn gpu() -> Gpu {
    Gpu::open(&DRIVER).with_everything()
}

fn range(buffer: &Buffer) -> vk::DescriptorBufferInfo {
    vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 0, range: vk::WHOLE_SIZE }
}

fn write(binding: u32, element: u32, buffers: &[vk::DescriptorBufferInfo]) -> vk::WriteDescriptorSet<'_> {
    let write = vk::WriteDescriptorSet::default().dst_binding(binding).dst_array_element(element);
    write.descriptor_type(Kind::STORAGE_BUFFER).buffer_info(buffers)
}

/// Binding 0 is a storage buffer, and `second` is binding 1.
fn layouts(
    gpu: &Gpu,
    flags: vk::DescriptorSetLayoutCreateFlags,
    second: (Kind, u32, Flags),
) -> (vk::DescriptorSetLayout, vk::PipelineLayout) {
    let entry = |binding, kind, count| {
        let entry = vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(Stages::COMPUTE);
        entry.descriptor_type(kind).descriptor_count(count)
    };
    let entries = [entry(0, Kind::STORAGE_BUFFER, 1), entry(1, second.0, second.1)];
    let each = [Flags::empty(), second.2];
    let mut each = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&each);
    let info = vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&entries).push_next(&mut each);
    let kinds = [Kind::STORAGE_BUFFER, Kind::SAMPLED_IMAGE];
    let kinds = if second.0 == Kind::MUTABLE_EXT { &kinds[..] } else { &[] };
    let lists = [&[][..], kinds].map(|kinds| vk::MutableDescriptorTypeListEXT::default().descriptor_types(kinds));
    let mut mutable = vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
    let set = [unsafe { gpu.device.create_descriptor_set_layout(&info.push_next(&mut mutable), None) }.unwrap()];
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set);
    (set[0], unsafe { gpu.device.create_pipeline_layout(&info, None) }.unwrap())
}

fn allocate(gpu: &Gpu, result: &Buffer, second: (Kind, u32, Flags)) -> Bindings {
    let (set_layout, layout) = layouts(gpu, vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL, second);
    let sizes = [(Kind::STORAGE_BUFFER, 1), (second.0, second.1)];
    let sizes = sizes.map(|(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count });
    let mut blocks = vk::DescriptorPoolInlineUniformBlockCreateInfo::default().max_inline_uniform_block_bindings(1);
    let info = vk::DescriptorPoolCreateInfo::default().flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND);
    let info = info.max_sets(1).pool_sizes(&sizes).push_next(&mut blocks);
    let pool = unsafe { gpu.device.create_descriptor_pool(&info, None) }.unwrap();
    let counts = [second.1 - second.1 / 4];
    let mut counts = vk::DescriptorSetVariableDescriptorCountAllocateInfo::default().descriptor_counts(&counts);
    let set_layouts = [set_layout];
    let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&set_layouts);
    let set = unsafe { gpu.device.allocate_descriptor_sets(&info.push_next(&mut counts)) }.unwrap()[0];
    unsafe { gpu.device.update_descriptor_sets(&[write(0, 0, &[range(result)]).dst_set(set)], &[]) };
    Bindings { set, layout }
}

fn pipeline(gpu: &Gpu, bindings: &Bindings, source: &str) -> vk::Pipeline {
    gpu.compute_pipeline(gpu.stage(Stages::COMPUTE, &[RESULT, source].concat()), bindings).unwrap()
}

#[test]
fn a_recorded_dispatch_sees_later_writes_anywhere_in_a_million_descriptors() {
    let gpu = &gpu();
    let result = gpu.buffer(&[0; 4]);
    let flags = Flags::UPDATE_AFTER_BIND | Flags::PARTIALLY_BOUND | Flags::VARIABLE_DESCRIPTOR_COUNT;
    let bindings = allocate(gpu, &result, (Kind::STORAGE_BUFFER, 1_400_000, flags));
    let source = "layout(binding = 1) buffer Input { uint word; } inputs[];
        void main() { result[N] = inputs[nonuniformEXT(N * 333333)].word; }";
    let pipeline = pipeline(gpu, &bindings, source);
    let commands = gpu.record(None, |commands| gpu.dispatch(commands, pipeline, &bindings));
    let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
    let synchronization = khr::synchronization2::Device::new(&gpu.instance, &gpu.device);
    for round in [10, 20] {
        for n in 0..4 {
            let input = [range(&gpu.buffer(&[round + n]))];
            unsafe { gpu.device.update_descriptor_sets(&[write(1, n * 333_333, &input).dst_set(bindings.set)], &[]) };
        }
        let batch = vk::SubmitInfo2::default().command_buffer_infos(&commands);
        unsafe { synchronization.queue_submit2(gpu.queue, &[batch], vk::Fence::null()) }.unwrap();
        unsafe { gpu.device.queue_wait_idle(gpu.queue) }.unwrap();
        assert_eq!(result.read(), [0, 1, 2, 3].map(|n| round + n));
    }
}

#[test]
fn an_unsized_array_takes_dynamic_offsets_and_may_have_one_element() {
    for count in [1, 4] {
        let gpu = &gpu();
        let result = gpu.buffer(&[0; 4]);
        let bindings = allocate(gpu, &result, (Kind::STORAGE_BUFFER_DYNAMIC, count, Flags::empty()));
        let input = vec![range(&gpu.buffer(&Vec::from_iter(0..64))).range(4); count as usize];
        let input = write(1, 0, &input).descriptor_type(Kind::STORAGE_BUFFER_DYNAMIC).dst_set(bindings.set);
        unsafe { gpu.device.update_descriptor_sets(&[input], &[]) };
        let source = format!(
            "layout(binding = 1) buffer Input {{ uint word; }} inputs[];
            void main() {{ result[N] = inputs[nonuniformEXT(N % {count})].word; }}"
        );
        let pipeline = pipeline(gpu, &bindings, &source);
        let offsets = &[64, 16, 128, 32][..count as usize];
        gpu.run(|commands| unsafe {
            gpu.device.cmd_bind_pipeline(commands, COMPUTE, pipeline);
            gpu.device.cmd_bind_descriptor_sets(commands, COMPUTE, bindings.layout, 0, &[bindings.set], offsets);
            gpu.device.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!(result.read(), Vec::from_iter(offsets.iter().cycle().take(4).map(|offset| offset / 4)));
    }
}

#[test]
fn an_address_leads_into_its_buffer_and_any_other_leads_nowhere() {
    let gpu = &gpu();
    let addresses = khr::buffer_device_address::Device::new(&gpu.instance, &gpu.device);
    let address = |buffer: &Buffer| unsafe {
        addresses.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer.handle))
    };
    let [live, destroyed] = [[5, 6], [7, 8]].map(|words| gpu.buffer(&words));
    let pointers = [address(&live) + 4, address(&live) + 8, address(&destroyed), u64::MAX - 3];
    unsafe { gpu.device.destroy_buffer(destroyed.handle, None) };
    let result = gpu.buffer(bytemuck::cast_slice(&pointers));
    let bindings = allocate(gpu, &result, (Kind::STORAGE_BUFFER, 0, Flags::empty()));
    let source = "layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint word; };
        void main() {
            Word pointer = Word(uvec2(result[2 * N], result[2 * N + 1]));
            result[2 * N] = pointer.word;
            result[2 * N + 1] = 0;
            pointer.word = 9;
        }";
    let pipeline = pipeline(gpu, &bindings, source);
    gpu.run(|commands| gpu.dispatch(commands, pipeline, &bindings));
    assert_eq!([result.read(), live.read(), destroyed.read()].concat(), [6, 0, 0, 0, 0, 0, 0, 0, 5, 9, 7, 8]);
}

#[test]
fn in_an_array_of_mixed_kinds_a_descriptor_of_the_wrong_kind_reads_as_zero() {
    let gpu = &gpu();
    let result = gpu.buffer(&[9; 4]);
    let bindings = allocate(gpu, &result, (Kind::MUTABLE_EXT, 100, Flags::PARTIALLY_BOUND));
    let format = vk::Format::R8G8B8A8_UNORM;
    let info = vk::ImageCreateInfo::default().format(format).usage(vk::ImageUsageFlags::SAMPLED).array_layers(1);
    let image =
        [vk::DescriptorImageInfo::default().image_view(gpu.image_with(info, format).view).image_layout(GENERAL)];
    let buffer = [range(&gpu.buffer(&[700]))];
    let writes = [write(1, 0, &buffer), write(1, 1, &[]).descriptor_type(Kind::SAMPLED_IMAGE).image_info(&image)];
    unsafe { gpu.device.update_descriptor_sets(&writes.map(|write| write.dst_set(bindings.set)), &[]) };
    let source = "layout(binding = 1) buffer Input { uint word; } inputs[];
        layout(binding = 1) uniform texture2D images[];
        void main() { result[N] = inputs[nonuniformEXT(N)].word + textureSize(images[nonuniformEXT(N)], 0).x; }";
    let pipeline = pipeline(gpu, &bindings, source);
    gpu.run(|commands| gpu.dispatch(commands, pipeline, &bindings));
    assert_eq!(result.read(), [700, SIDE, 0, 0]);
}

#[test]
fn an_inline_block_is_written_in_parts() {
    let gpu = &gpu();
    let result = gpu.buffer(&[0; 4]);
    let bindings = allocate(gpu, &result, (Kind::INLINE_UNIFORM_BLOCK, 16, Flags::empty()));
    for (offset, words) in [(0, &[1u32, 2, 3, 4][..]), (4, &[7, 8])] {
        let mut data = vk::WriteDescriptorSetInlineUniformBlock::default().data(bytemuck::cast_slice(words));
        let part = write(1, offset, &[]).descriptor_type(Kind::INLINE_UNIFORM_BLOCK).dst_set(bindings.set);
        let part = part.descriptor_count(4 * words.len() as u32).push_next(&mut data);
        unsafe { gpu.device.update_descriptor_sets(&[part], &[]) };
    }
    let source = "layout(binding = 1) uniform Block { uvec4 words; }; void main() { result[N] = words[N]; }";
    let pipeline = pipeline(gpu, &bindings, source);
    gpu.run(|commands| gpu.dispatch(commands, pipeline, &bindings));
    assert_eq!(result.read(), [1, 7, 8, 4]);
}

#[test]
fn a_push_of_descriptors_keeps_the_others_and_leaves_earlier_dispatches_alone() {
    let gpu = &gpu();
    let flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
    let [first, twin] = [(); 2].map(|()| layouts(gpu, flags, (Kind::STORAGE_BUFFER, 2, Flags::empty())).1);
    let source = "layout(binding = 1) buffer Input { uint word; } inputs[2];
        void main() { result[N] = inputs[0].word + inputs[1].word; }";
    let pipeline = pipeline(gpu, &Bindings { set: vk::DescriptorSet::null(), layout: first }, source);
    let results = [(); 3].map(|()| gpu.buffer(&[0; 4]));
    let inputs = [1, 20, 300, 4000].map(|word| range(&gpu.buffer(&[word])));
    let pusher = khr::push_descriptor::Device::new(&gpu.instance, &gpu.device);
    let pushes = [(first, 0, &inputs[..2]), (first, 1, &inputs[2..3]), (twin, 0, &inputs[3..])];
    gpu.run(|commands| unsafe {
        gpu.device.cmd_bind_pipeline(commands, COMPUTE, pipeline);
        for (result, (layout, element, inputs)) in results.iter().zip(pushes) {
            let result = [range(result)];
            let writes = [write(0, 0, &result), write(1, element, inputs)];
            pusher.cmd_push_descriptor_set(commands, COMPUTE, layout, 0, &writes);
            gpu.device.cmd_dispatch(commands, 1, 1, 1);
        }
    });
    assert_eq!(results.map(|result| result.read()[0]), [21, 301, 4300]);
}

#[test]
fn constants_that_are_pushed_for_one_stage_leave_the_others() {
    let gpu = &gpu();
    let pushing = |stage_flags| {
        let ranges = [vk::PushConstantRange { stage_flags, offset: 0, size: 4 }];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
        unsafe { gpu.device.create_pipeline_layout(&info, None) }.unwrap()
    };
    let stages = [Stages::FRAGMENT, Stages::VERTEX, Stages::COMPUTE].map(|stage| (stage, pushing(stage)));
    let image = gpu.image(1);
    let pass = gpu.pass(&[&image], 0);
    let declarations = "layout(push_constant) uniform Pushed { uint bits; };";
    let recipe = Recipe { declarations, color: "unpackUnorm4x8(bits)", ..WHITE };
    let pipeline = gpu.graphics(recipe, &Bindings { set: vk::DescriptorSet::null(), layout: stages[0].1 }, &pass);
    gpu.run(|commands| unsafe {
        for (byte, (stage, layout)) in (1..).zip(stages) {
            gpu.device.cmd_push_constants(commands, layout, stage, 0, &[byte; 4]);
        }
        gpu.begin_pass(commands, &pass, vk::SubpassContents::INLINE);
        gpu.device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
        gpu.device.cmd_set_scissor(commands, 0, &[AREA]);
        gpu.device.cmd_draw(commands, 3, 1, 0, 0);
        gpu.device.cmd_end_render_pass(commands);
    });
    assert_eq!(gpu.pixels(&image), [0x0101_0101; 16]);
}

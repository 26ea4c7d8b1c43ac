//! Independent commands run side by side: the first here cannot end until the host has seen the second's result.
//!
//! As in `gpu`, the `unsafe` blocks without a note hold valid Vulkan calls and nothing else.

use std::time::Duration;

use ash::vk;

use super::gpu::*;
use super::programs::{loader, rerun};

/// Each has a buffer with one word, and a function `work` to call.
const SHADERS: [&str; 2] = [
    "layout(binding = 0) volatile readonly buffer Word { uint word; }; vec4 work() { while (word == 0); return vec4(1); }",
    "layout(binding = 0) buffer Word { uint word; }; vec4 work() { word = 1; return vec4(1); }",
];

fn assert_overlap(record: impl Fn(&Gpu, vk::CommandBuffer, &str, &Bindings)) {
    if rerun(&["--threads", "2"]).is_some() {
        return;
    }
    let gpu = &Gpu::new(&loader());
    let buffers = [(); 2].map(|()| gpu.buffer(&[0]));
    gpu.submit(vk::SubmitInfo::default(), |commands| {
        for (shader, buffer) in SHADERS.iter().zip(&buffers) {
            let range = [vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 0, range: 4 }];
            let write = vk::WriteDescriptorSet::default().descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
            record(gpu, commands, shader, &gpu.bindings(&[write.buffer_info(&range)]));
        }
    });
    let [gate, result] = buffers.map(|buffer| buffer.words.cast::<u32>());
    let mut looks = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
    // SAFETY: both words are mapped.
    unsafe {
        assert!(looks.any(|_| result.read_volatile() == 1), "the second command waited for the first");
        gate.write_volatile(1);
    }
    unsafe { gpu.device.queue_wait_idle(gpu.queue) }.unwrap();
}

#[test]
fn independent_dispatches_overlap() {
    assert_overlap(|gpu, commands, shader, bindings| {
        let stage = gpu.stage(vk::ShaderStageFlags::COMPUTE, &format!("{shader} void main() {{ work(); }}"));
        gpu.dispatch(commands, gpu.compute_pipeline(stage, bindings).unwrap(), bindings);
    });
}

#[test]
fn independent_passes_overlap() {
    assert_overlap(|gpu, commands, declarations, bindings| unsafe {
        let point = vk::PipelineBindPoint::GRAPHICS;
        let pass = gpu.pass(&[&gpu.image(1)], 0);
        let pipeline = gpu.graphics(Recipe { declarations, color: "work()", ..WHITE }, bindings, &pass);
        gpu.begin_pass(commands, &pass, vk::SubpassContents::INLINE);
        gpu.device.cmd_bind_pipeline(commands, point, pipeline);
        gpu.device.cmd_bind_descriptor_sets(commands, point, bindings.layout, 0, &[bindings.set], &[]);
        gpu.device.cmd_set_scissor(commands, 0, &[AREA]);
        gpu.device.cmd_draw(commands, 3, 1, 0, 0);
        gpu.device.cmd_end_render_pass(commands);
    });
}

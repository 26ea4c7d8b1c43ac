//! Records wgpu's commands into a [`CommandList`].

use std::{mem, ops::Range};

use wgpu::{hal, wgt};

use super::{
    AccelerationStructure, Api, BindGroup, Buffer, CommandBuffer, ComputePipeline, Empty, Handle, QuerySet,
    RenderPipeline, Texture, TextureView, Unsupported, acceleration, convert, device::buffer_range, nothing_to_do,
    unsupported,
};
use crate::device::{
    Attachment, Bind, BufferRows, Command, CommandList, ComputeCommand, Counted, Dispatch, Draw, DrawKind,
    IndirectChecks, IndirectDraws, Layers, Load, Query, QueryCommand, Rect, RenderCommand, RenderPass, ResultLayout,
    Set, Stages, StructureCommand, Target, TextureRegion, Transfer, Viewport,
};
use crate::format::Aspect;
use crate::pipeline::state::Faces;
use crate::shader::Stage;

/// What the program has asked of its device. Indirect arguments that go past it do nothing.
#[derive(Clone, Copy, Debug)]
pub struct Granted {
    pub first_instance: bool,
    pub workgroups: u32,
    /// What one task may launch.
    pub launches: naga::back::TaskDispatchLimits,
}

#[derive(Debug)]
pub struct Encoder {
    granted: Granted,
    commands: Vec<Command>,
    /// The open pass. It joins `commands` when it ends, so what is put there meanwhile comes before it.
    pass: Option<Command>,
    after_pass: Vec<Command>,
    /// The pass's own timestamp, which comes after those within it.
    end_of_pass: Option<Command>,
}

impl Encoder {
    pub fn new(granted: Granted) -> Self {
        Encoder { granted, commands: Vec::new(), pass: None, after_pass: Vec::new(), end_of_pass: None }
    }

    fn transfer(&mut self, transfer: Transfer) {
        self.commands.push(Command::Transfer(transfer));
    }

    fn render(&mut self, command: RenderCommand) {
        if let Some(Command::Render(pass)) = &mut self.pass {
            pass.commands.push(command);
        }
    }

    fn compute(&mut self, command: ComputeCommand) {
        if let Some(Command::Compute(commands)) = &mut self.pass {
            commands.push(command);
        }
    }

    fn set(&mut self, set: Set) {
        self.render(RenderCommand::Set(set));
    }

    fn bind(&mut self, bind: Bind) {
        match self.pass {
            Some(Command::Render(_)) => self.set(Set::Bind(bind)),
            _ => self.compute(ComputeCommand::Bind(bind)),
        }
    }

    fn count(&mut self, counted: Counted, query: Option<Query>) {
        match self.pass {
            Some(Command::Render(_)) => self.set(Set::Query(counted, query)),
            _ => self.compute(ComputeCommand::Count(query)),
        }
    }

    fn draw_indirect(&mut self, kind: DrawKind, (buffer, offset): Place, count: Option<Place>, max_count: u32) {
        let stride = match kind {
            DrawKind::Vertices => size_of::<wgt::DrawIndirectArgs>(),
            DrawKind::Indices => size_of::<wgt::DrawIndexedIndirectArgs>(),
            DrawKind::Workgroups => size_of::<wgt::DispatchIndirectArgs>(),
        };
        let (arguments, count) = (buffer.0.tail(offset), count.map(|(buffer, offset)| buffer.0.tail(offset)));
        let checks = Some(IndirectChecks { first_instance: self.granted.first_instance });
        let draws = IndirectDraws { kind, arguments, stride: stride as u32, max_count, count, checks };
        self.render(RenderCommand::DrawIndirect(draws.into()));
    }

    fn begin_pass(&mut self, pass: Command, timestamps: &Option<hal::PassTimestampWrites<QuerySet>>) {
        if let Some(writes) = timestamps {
            let stamp = |index| Command::Query(QueryCommand::Timestamp(writes.query_set.0.queries.query(index)));
            self.commands.extend(writes.beginning_of_pass_write_index.map(stamp));
            self.end_of_pass = writes.end_of_pass_write_index.map(stamp);
        }
        self.pass = Some(pass);
    }

    fn end_pass(&mut self) {
        self.commands.extend(self.pass.take());
        self.commands.append(&mut self.after_pass);
        self.commands.extend(self.end_of_pass.take());
    }

    /// Whether a pass is open, and has a draw or a dispatch.
    fn pass_has_work(&self) -> bool {
        match &self.pass {
            Some(Command::Render(pass)) => pass.commands.iter().any(|it| !matches!(it, RenderCommand::Set(_))),
            Some(Command::Compute(commands)) => commands.iter().any(|it| matches!(it, ComputeCommand::Dispatch(_))),
            _ => false,
        }
    }
}

type Place<'a> = (&'a Buffer, u64);

fn regions(
    texture: &Texture,
    base: &hal::TextureCopyBase,
    size: hal::CopyExtent,
) -> impl Iterator<Item = TextureRegion> {
    texture.0.parts(base.aspect).map(move |(texture, aspect)| TextureRegion {
        texture: texture.clone(),
        aspect,
        level: base.mip_level,
        origin: [base.origin.x, base.origin.y, base.origin.z + base.array_layer],
        size: [size.width, size.height, size.depth],
    })
}

fn buffer_copies(
    buffer: &Buffer,
    texture: &Texture,
    copy: &hal::BufferTextureCopy,
) -> impl Iterator<Item = (BufferRows, TextureRegion)> {
    regions(texture, &copy.texture_base, copy.size).map(|region| {
        // A pitch is left out only where the copy never steps by it.
        let layout = copy.buffer_layout;
        let row_pitch = u64::from(layout.bytes_per_row.unwrap_or(0));
        let slice_pitch = row_pitch * u64::from(layout.rows_per_image.unwrap_or(0));
        (BufferRows { buffer: buffer.0.tail(layout.offset), row_pitch, slice_pitch }, region)
    })
}

fn target(attachment: &hal::Attachment<TextureView>, layer: u32) -> Target {
    Target { view: attachment.view.0.clone(), layer }
}

fn attachment<Value>(target: Target, ops: hal::AttachmentOps, clear: Value) -> Attachment<Value> {
    // Where the program does not care, clearing is cheaper than loading, and gives the same bytes each time.
    let load = if ops.contains(hal::AttachmentOps::LOAD) { Load::Keep } else { Load::Clear(clear) };
    Attachment { target, load, store: ops.contains(hal::AttachmentOps::STORE), resolve: None }
}

fn render_pass(desc: &hal::RenderPassDescriptor<QuerySet, TextureView>) -> RenderPass {
    let area = Rect { x: 0, y: 0, width: desc.extent.width, height: desc.extent.height };
    let layers = desc.multiview_mask.map_or(Layers::Count(1), |mask| Layers::Views(mask.get()));
    let mut pass = RenderPass { area, samples: desc.sample_count, layers, ..RenderPass::default() };
    for (slot, color) in pass.colors.iter_mut().zip(desc.color_attachments) {
        *slot = color.as_ref().and_then(|color| {
            let clear = convert::clear_color(color.clear_value, color.target.view.0.texture()?.1.format);
            Some(Attachment {
                resolve: color.resolve_target.as_ref().map(|resolve| target(resolve, 0)),
                ..attachment(target(&color.target, color.depth_slice.unwrap_or(0)), color.ops, clear)
            })
        });
    }
    if let Some(both) = &desc.depth_stencil_attachment {
        let has = |aspect| both.target.view.0.attachment_rows(aspect, 0).map(|_| target(&both.target, 0));
        let ops = |ops, read_only| if read_only { hal::AttachmentOps::LOAD } else { ops };
        let (depth, stencil) = both.clear_value;
        pass.depth = has(Aspect::Depth).map(|to| attachment(to, ops(both.depth_ops, both.depth_read_only), depth));
        pass.stencil =
            has(Aspect::Stencil).map(|to| attachment(to, ops(both.stencil_ops, both.stencil_read_only), stencil as u8));
    }
    pass
}

impl hal::CommandEncoder for Handle<Encoder> {
    type A = Api;

    unsafe fn begin_encoding(&mut self, _: hal::Label) -> Result<(), hal::DeviceError> {
        Ok(())
    }

    unsafe fn discard_encoding(&mut self) {
        self.0 = Encoder::new(self.0.granted);
    }

    unsafe fn end_encoding(&mut self) -> Result<CommandBuffer, hal::DeviceError> {
        Ok(Handle(CommandList { commands: mem::take(&mut self.0.commands) }.into()))
    }

    unsafe fn reset_all<I: Iterator<Item = CommandBuffer>>(&mut self, lists: I) {
        lists.for_each(drop);
    }

    unsafe fn transition_buffers<'a, T: Iterator<Item = hal::BufferBarrier<'a, Buffer>>>(&mut self, _: T) {}

    unsafe fn transition_textures<'a, T: Iterator<Item = hal::TextureBarrier<'a, Texture>>>(&mut self, _: T) {}

    unsafe fn clear_buffer(&mut self, buffer: &Buffer, range: hal::MemoryRange) {
        self.0
            .transfer(Transfer::FillBuffer { target: buffer.0.slice(range.start, range.end - range.start), value: 0 });
    }

    unsafe fn copy_buffer_to_buffer<T>(&mut self, source: &Buffer, target: &Buffer, copies: T)
    where
        T: Iterator<Item = hal::BufferCopy>,
    {
        for hal::BufferCopy { src_offset, dst_offset, size } in copies {
            let (source, target) = (source.0.slice(src_offset, size.get()), target.0.tail(dst_offset));
            self.0.transfer(Transfer::CopyBuffer { source, target });
        }
    }

    unsafe fn copy_texture_to_texture<T>(&mut self, source: &Texture, _: wgt::TextureUses, target: &Texture, copies: T)
    where
        T: Iterator<Item = hal::TextureCopy>,
    {
        for copy in copies {
            let pairs = regions(source, &copy.src_base, copy.size).zip(regions(target, &copy.dst_base, copy.size));
            pairs.for_each(|(source, target)| self.0.transfer(Transfer::CopyTexture { source, target }));
        }
    }

    unsafe fn copy_buffer_to_texture<T>(&mut self, buffer: &Buffer, texture: &Texture, copies: T)
    where
        T: Iterator<Item = hal::BufferTextureCopy>,
    {
        for copy in copies {
            buffer_copies(buffer, texture, &copy)
                .for_each(|(source, target)| self.0.transfer(Transfer::BufferToTexture { source, target }));
        }
    }

    unsafe fn copy_texture_to_buffer<T>(&mut self, texture: &Texture, _: wgt::TextureUses, buffer: &Buffer, copies: T)
    where
        T: Iterator<Item = hal::BufferTextureCopy>,
    {
        for copy in copies {
            buffer_copies(buffer, texture, &copy)
                .for_each(|(target, source)| self.0.transfer(Transfer::TextureToBuffer { source, target }));
        }
    }

    unsafe fn set_bind_group(&mut self, _: &Empty, set: u32, group: &BindGroup, dynamic_offsets: &[u32]) {
        self.0.bind(Bind::Group { set, group: group.0.clone(), dynamic_offsets: dynamic_offsets.into() });
    }

    unsafe fn set_immediates(&mut self, _: &Empty, offset: u32, words: &[u32]) {
        let stages = match self.0.pass {
            Some(Command::Render(_)) => [Stage::Vertex, Stage::Task, Stage::Mesh, Stage::Fragment]
                .into_iter()
                .map(Stages::of)
                .fold(Stages::NONE, Stages::with),
            _ => Stages::COMPUTE,
        };
        self.0.bind(Bind::PushConstants { stages, first_word: offset / 4, words: words.into() });
    }

    unsafe fn begin_query(&mut self, set: &QuerySet, index: u32) {
        self.0.commands.push(Command::Query(QueryCommand::Reset(set.0.queries.clone(), index..index + 1)));
        self.0.count(set.0.counted, Some(set.0.queries.query(index)));
    }

    unsafe fn end_query(&mut self, set: &QuerySet, index: u32) {
        self.0.count(set.0.counted, None);
        self.0.after_pass.push(Command::Query(QueryCommand::End(set.0.queries.query(index))));
    }

    unsafe fn write_timestamp(&mut self, set: &QuerySet, index: u32) {
        // A pass runs as a whole.
        let commands = if self.0.pass_has_work() { &mut self.0.after_pass } else { &mut self.0.commands };
        commands.push(Command::Query(QueryCommand::Timestamp(set.0.queries.query(index))));
    }

    unsafe fn reset_queries(&mut self, set: &QuerySet, range: Range<u32>) {
        self.0.commands.push(Command::Query(QueryCommand::Reset(set.0.queries.clone(), range)));
    }

    unsafe fn copy_query_results(
        &mut self,
        set: &QuerySet,
        range: Range<u32>,
        buffer: &Buffer,
        offset: u64,
        stride: wgt::BufferSize,
    ) {
        let layout = ResultLayout { stride: stride.get() as usize, wide: true, availability: false, partial: true };
        let resolve =
            QueryCommand::Resolve { set: set.0.queries.clone(), range, target: buffer.0.tail(offset), layout };
        self.0.commands.push(Command::Query(resolve));
    }

    unsafe fn begin_render_pass(
        &mut self,
        desc: &hal::RenderPassDescriptor<QuerySet, TextureView>,
    ) -> Result<(), hal::DeviceError> {
        self.0.begin_pass(Command::Render(render_pass(desc).into()), &desc.timestamp_writes);
        let whole = hal::Rect { x: 0.0, y: 0.0, w: desc.extent.width as f32, h: desc.extent.height as f32 };
        // SAFETY: a pass is open.
        unsafe { self.set_viewport(&whole, 0.0..1.0) };
        Ok(())
    }

    unsafe fn end_render_pass(&mut self) {
        self.0.end_pass();
    }

    unsafe fn set_render_pipeline(&mut self, pipeline: &RenderPipeline) {
        pipeline.0.state.iter().for_each(|set| self.0.set(set.clone()));
    }

    unsafe fn set_index_buffer(&mut self, binding: hal::BufferBinding<Buffer, u64>, format: wgt::IndexFormat) {
        self.0.set(Set::IndexBuffer(Some(buffer_range(&binding)), convert::index_format(format)));
    }

    unsafe fn set_vertex_buffer(&mut self, slot: u32, binding: hal::BufferBinding<Buffer, u64>) {
        self.0.set(Set::VertexBuffer(slot, Some(buffer_range(&binding))));
    }

    unsafe fn set_viewport(&mut self, &hal::Rect { x, y, w, h }: &hal::Rect<f32>, depth: Range<f32>) {
        self.0.set(Set::Viewport(0, Viewport { x, y: y + h, width: w, height: -h, depth: [depth.start, depth.end] }));
    }

    unsafe fn set_scissor_rect(&mut self, &hal::Rect { x, y, w, h }: &hal::Rect<u32>) {
        self.0.set(Set::Scissor(0, Rect { x, y, width: w, height: h }));
    }

    unsafe fn set_stencil_reference(&mut self, value: u32) {
        self.0.set(Set::StencilReference(Faces::both(value as u8)));
    }

    unsafe fn set_blend_constants(&mut self, color: &[f32; 4]) {
        self.0.set(Set::BlendConstant(*color));
    }

    unsafe fn draw(&mut self, first: u32, count: u32, first_instance: u32, instances: u32) {
        let draw = Draw::of_vertices(first, count, first_instance, instances);
        self.0.render(RenderCommand::Draw(draw));
    }

    unsafe fn draw_indexed(&mut self, first: u32, count: u32, base_vertex: i32, first_instance: u32, instances: u32) {
        let draw = Draw::of_indices(first, count, base_vertex, first_instance, instances);
        self.0.render(RenderCommand::Draw(draw));
    }

    unsafe fn draw_indirect(&mut self, buffer: &Buffer, offset: u64, count: u32) {
        self.0.draw_indirect(DrawKind::Vertices, (buffer, offset), None, count);
    }

    unsafe fn draw_indexed_indirect(&mut self, buffer: &Buffer, offset: u64, count: u32) {
        self.0.draw_indirect(DrawKind::Indices, (buffer, offset), None, count);
    }

    unsafe fn draw_indirect_count(&mut self, buffer: &Buffer, offset: u64, counts: &Buffer, at: u64, max: u32) {
        self.0.draw_indirect(DrawKind::Vertices, (buffer, offset), Some((counts, at)), max);
    }

    unsafe fn draw_indexed_indirect_count(&mut self, buffer: &Buffer, offset: u64, counts: &Buffer, at: u64, max: u32) {
        self.0.draw_indirect(DrawKind::Indices, (buffer, offset), Some((counts, at)), max);
    }

    unsafe fn draw_mesh_tasks(&mut self, x: u32, y: u32, z: u32) {
        self.0.render(RenderCommand::Draw(Draw::of_workgroups([x, y, z])));
    }

    unsafe fn draw_mesh_tasks_indirect(&mut self, buffer: &Buffer, offset: u64, count: u32) {
        self.0.draw_indirect(DrawKind::Workgroups, (buffer, offset), None, count);
    }

    unsafe fn draw_mesh_tasks_indirect_count(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        counts: &Buffer,
        at: u64,
        max: u32,
    ) {
        self.0.draw_indirect(DrawKind::Workgroups, (buffer, offset), Some((counts, at)), max);
    }

    unsafe fn begin_compute_pass(&mut self, desc: &hal::ComputePassDescriptor<QuerySet>) {
        self.0.begin_pass(Command::Compute(Vec::new()), &desc.timestamp_writes);
    }

    unsafe fn end_compute_pass(&mut self) {
        self.0.end_pass();
    }

    unsafe fn set_compute_pipeline(&mut self, pipeline: &ComputePipeline) {
        self.0.compute(ComputeCommand::SetPipeline(pipeline.0.clone()));
    }

    unsafe fn dispatch_workgroups(&mut self, count: [u32; 3]) {
        self.0.compute(ComputeCommand::Dispatch(Dispatch::Direct { first: [0; 3], count }));
    }

    unsafe fn dispatch_workgroups_indirect(&mut self, buffer: &Buffer, offset: u64) {
        let (arguments, most) = (buffer.0.tail(offset), self.0.granted.workgroups);
        self.0.compute(ComputeCommand::Dispatch(Dispatch::Indirect { arguments, most }));
    }

    unsafe fn build_acceleration_structures<'a, T>(&mut self, _: u32, builds: T)
    where
        T: IntoIterator<Item = hal::BuildAccelerationStructureDescriptor<'a, Buffer, AccelerationStructure>>,
    {
        let builds = builds.into_iter().map(acceleration::build).collect();
        self.0.commands.push(Command::Structure(StructureCommand::Build(builds)));
    }

    unsafe fn copy_acceleration_structure_to_acceleration_structure(
        &mut self,
        source: &AccelerationStructure,
        target: &AccelerationStructure,
        _: wgt::AccelerationStructureCopy,
    ) {
        let [source, target] = [source, target].map(|structure| structure.0.memory.clone());
        self.0.commands.push(Command::Structure(StructureCommand::Copy { source, target }));
    }

    unsafe fn read_acceleration_structure_compact_size(&mut self, structure: &AccelerationStructure, buffer: &Buffer) {
        self.0.commands.extend(acceleration::read_size(&structure.0, &buffer.0));
    }

    unsafe fn set_acceleration_structure_dependencies(_: &[&CommandBuffer], _: &[&AccelerationStructure]) {}

    nothing_to_do! {
        insert_debug_marker(&mut Self, &str);
        begin_debug_marker(&mut Self, &str);
        end_debug_marker(&mut Self);
        place_acceleration_structure_barrier(&mut Self, hal::AccelerationStructureBarrier);
    }

    unsupported! {
        begin_ray_tracing_pass(&mut Self, &hal::RayTracingPassDescriptor);
        end_ray_tracing_pass(&mut Self);
        set_ray_tracing_pipeline(&mut Self, &Unsupported);
        trace_rays<'a>(&mut Self, [u32; 3], Groups<'a>, Groups<'a>, Groups<'a>);
        trace_rays_indirect<'a>(&mut Self, &Buffer, u64, Groups<'a>, Groups<'a>, Groups<'a>);
    }
}

type Groups<'a> = hal::PipelineGroupData<'a, Buffer>;

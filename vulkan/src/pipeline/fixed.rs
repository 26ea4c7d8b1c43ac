//! Reads the state that a pipeline fixes. Vulkan lets a pointer dangle where its state does not apply, so each is read
//! only where it does.

use std::{ffi::c_void, iter};

use ash::vk;
use nagapipe::internal::device::{DepthBias, Stipple};
use nagapipe::internal::format::Aspect;
use nagapipe::internal::pipeline::state::{Faces, Step, VertexAttribute};

use super::state::{Formats, Piece, Pieces, Values};
use crate::convert::{self, is_on};
use crate::ffi::{self, Result};
use crate::object::Handle;
use crate::render_pass::Locations;

type Info<'a> = vk::GraphicsPipelineCreateInfo<'a>;

/// A structure that is needed, unless all its state is dynamic.
unsafe fn read_if<T: Copy + Default>(applies: bool, pointer: *const T) -> T {
    applies.then(|| ffi::optional(pointer).copied()).flatten().unwrap_or_default()
}

unsafe fn chained<T: vk::TaggedStructure + Copy + Default>(next: *const c_void) -> T {
    ffi::chained(next).copied().unwrap_or_default()
}

/// Reads one subset of a pipeline's state after another.
pub struct Reader<'a> {
    pub info: &'a Info<'a>,
    pub dynamic: Pieces,
    pub values: &'a mut Values,
}

impl Reader<'_> {
    fn fixes(&self, piece: Piece) -> bool {
        !self.dynamic.has(piece)
    }

    pub unsafe fn vertex_input(&mut self) -> Result {
        let assembly = read_if(true, self.info.p_input_assembly_state);
        self.values.topology = assembly.topology;
        self.values.restart = is_on(assembly.primitive_restart_enable);

        let input = read_if(self.fixes(Piece::attributes), self.info.p_vertex_input_state);
        let divisors: vk::PipelineVertexInputDivisorStateCreateInfoKHR = chained(input.p_next);
        let divisors = ffi::slice(divisors.p_vertex_binding_divisors, divisors.vertex_binding_divisor_count);
        let buffers = ffi::slice(input.p_vertex_binding_descriptions, input.vertex_binding_description_count);
        let buffers = buffers.iter().map(|&vk::VertexInputBindingDescription { binding, stride, input_rate }| {
            let divisor = divisors.iter().find(|given| given.binding == binding).map_or(1, |given| given.divisor);
            vk::VertexInputBindingDescription2EXT { binding, stride, input_rate, divisor, ..Default::default() }
        });
        let attributes = ffi::slice(input.p_vertex_attribute_descriptions, input.vertex_attribute_description_count);
        self.values.set_vertex_input(&Vec::from_iter(buffers), attributes.iter().copied())
    }

    pub unsafe fn pre_rasterization(&mut self, tessellates: bool) {
        let tessellation = read_if(tessellates, self.info.p_tessellation_state);
        let origin: vk::PipelineTessellationDomainOriginStateCreateInfo = chained(tessellation.p_next);
        let raster = read_if(true, self.info.p_rasterization_state);
        let clip = ffi::chained::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>(raster.p_next);
        let representation: vk::DepthBiasRepresentationInfoEXT = chained(raster.p_next);
        let stream: vk::PipelineRasterizationStateStreamCreateInfoEXT = chained(raster.p_next);
        let provoking: vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT = chained(raster.p_next);
        let line: vk::PipelineRasterizationLineStateCreateInfoKHR = chained(raster.p_next);
        let discard = self.fixes(Piece::discard) && is_on(raster.rasterizer_discard_enable);
        let view = read_if(!discard, self.info.p_viewport_state);
        let range: vk::PipelineViewportDepthClipControlCreateInfoEXT = chained(view.p_next);
        let viewports = if self.fixes(Piece::viewports) { view.viewport_count } else { 0 };
        let scissors = if self.fixes(Piece::scissors) { view.scissor_count } else { 0 };

        let values = &mut *self.values;
        values.patch_vertices = tessellation.patch_control_points;
        values.lower_left_domain = origin.domain_origin == vk::TessellationDomainOrigin::LOWER_LEFT;
        values.viewports = ffi::slice(view.p_viewports, viewports).iter().map(convert::viewport).collect();
        values.scissors = ffi::slice(view.p_scissors, scissors).iter().map(convert::rect).collect();
        values.negative_depth = is_on(range.negative_one_to_one);
        values.discard = discard;
        values.stream = stream.rasterization_stream;
        values.clamp_depth = is_on(raster.depth_clamp_enable);
        values.clip_depth = clip.map(|clip| is_on(clip.depth_clip_enable));
        values.cull = convert::cull(raster.cull_mode);
        values.biased = is_on(raster.depth_bias_enable);
        values.depth_bias = DepthBias {
            constant: raster.depth_bias_constant_factor,
            slope: raster.depth_bias_slope_factor,
            clamp: raster.depth_bias_clamp,
            unit: convert::bias_unit(representation.depth_bias_representation),
        };
        values.line_width = raster.line_width;
        values.stippled = is_on(line.stippled_line_enable);
        values.stipple = Stipple { factor: line.line_stipple_factor.max(1), pattern: line.line_stipple_pattern };
        // What is dynamic may hold any number.
        let fixes = |piece| !self.dynamic.has(piece);
        if fixes(Piece::polygon_mode) {
            values.polygon_mode = convert::polygon_mode(raster.polygon_mode);
        }
        if fixes(Piece::front_face) {
            values.front_face = convert::front_face(raster.front_face);
        }
        if fixes(Piece::provoking_vertex) {
            values.provoking_vertex = convert::provoking_vertex(provoking.provoking_vertex_mode);
        }
        if fixes(Piece::line_mode) {
            values.line_mode = convert::line_mode(line.line_rasterization_mode);
        }
    }

    /// A library for dynamic rendering may not know its `formats`.
    pub unsafe fn fragment_shader(&mut self, formats: Option<Formats>) {
        let multisample = read_if(true, self.info.p_multisample_state);
        let attached = formats.is_none_or(|formats| formats.depth.or(formats.stencil).is_some());
        let tests = read_if(attached, self.info.p_depth_stencil_state);
        let faces = |value: fn(&vk::StencilOpState) -> u32| Faces {
            front: value(&tests.front) as u8,
            back: value(&tests.back) as u8,
        };
        let ops = |face: vk::StencilOpState| {
            convert::stencil_face(face.fail_op, face.pass_op, face.depth_fail_op, face.compare_op)
        };
        if self.fixes(Piece::depth_compare) {
            self.values.depth_compare = convert::compare(tests.depth_compare_op);
        }
        if self.fixes(Piece::stencil_ops) {
            self.values.stencil_ops = Faces { front: ops(tests.front), back: ops(tests.back) };
        }
        let values = &mut *self.values;
        values.min_sample_shading =
            if is_on(multisample.sample_shading_enable) { multisample.min_sample_shading } else { 0.0 };
        values.depth_test = is_on(tests.depth_test_enable);
        values.depth_write = is_on(tests.depth_write_enable);
        values.bounds_test = is_on(tests.depth_bounds_test_enable);
        values.depth_bounds = [tests.min_depth_bounds, tests.max_depth_bounds];
        values.stencil_test = is_on(tests.stencil_test_enable);
        values.stencil_read_mask = faces(|face| face.compare_mask);
        values.stencil_write_mask = faces(|face| face.write_mask);
        values.stencil_reference = faces(|face| face.reference);
    }

    pub unsafe fn fragment_output(&mut self, formats: Formats) {
        self.values.formats = formats;
        let locations = ffi::chained(self.info.p_next).filter(|_| self.info.render_pass.try_get().is_none());
        self.values.locations = locations.map(|given| Locations::new(given)).unwrap_or_default();
        self.multisample();

        let blend = read_if(formats.colors.iter().any(Option::is_some), self.info.p_color_blend_state);
        let enables: vk::PipelineColorWriteCreateInfoEXT = chained(blend.p_next);
        let enables = ffi::slice(
            enables.p_color_write_enables,
            if self.fixes(Piece::unwritten) { enables.attachment_count } else { 0 },
        );
        let listed = [Piece::blended, Piece::equations, Piece::write_masks].into_iter().any(|piece| self.fixes(piece));
        let attachments = ffi::slice(blend.p_attachments, if listed { blend.attachment_count } else { 0 });
        for (index, given) in attachments.iter().enumerate().take(formats.colors.len()) {
            let may_blend = is_on(given.blend_enable) || !self.fixes(Piece::blended);
            self.values.blended[index] = is_on(given.blend_enable);
            self.values.write_masks[index] = given.color_write_mask;
            self.values.equations[index] = (may_blend && self.fixes(Piece::equations)).then(|| {
                convert::blend(&vk::ColorBlendEquationEXT {
                    src_color_blend_factor: given.src_color_blend_factor,
                    dst_color_blend_factor: given.dst_color_blend_factor,
                    color_blend_op: given.color_blend_op,
                    src_alpha_blend_factor: given.src_alpha_blend_factor,
                    dst_alpha_blend_factor: given.dst_alpha_blend_factor,
                    alpha_blend_op: given.alpha_blend_op,
                })
            });
        }
        iter::zip(&mut self.values.unwritten, enables).for_each(|(unwritten, enable)| *unwritten = !is_on(*enable));
        self.values.logic = is_on(blend.logic_op_enable);
        self.values.logic_op = blend.logic_op;
        self.values.blend_constant = blend.blend_constants;
    }

    unsafe fn multisample(&mut self) {
        let state = read_if(true, self.info.p_multisample_state);
        let moved: vk::PipelineSampleLocationsStateCreateInfoEXT = chained(state.p_next);
        let mask = self.fixes(Piece::sample_mask).then(|| ffi::optional(state.p_sample_mask)).flatten();
        if self.fixes(Piece::sample_locations)
            && (is_on(moved.sample_locations_enable) || !self.fixes(Piece::moved_samples))
        {
            self.values.sample_locations = convert::sample_locations(&moved.sample_locations_info);
        }
        self.values.samples = state.rasterization_samples.as_raw();
        self.values.sample_mask = mask.copied().unwrap_or(u32::MAX);
        self.values.moved_samples = is_on(moved.sample_locations_enable);
        self.values.alpha_to_coverage = is_on(state.alpha_to_coverage_enable);
        self.values.alpha_to_one = is_on(state.alpha_to_one_enable);
    }
}

impl Values {
    pub fn set_vertex_input(
        &mut self,
        buffers: &[vk::VertexInputBindingDescription2EXT],
        attributes: impl Iterator<Item = vk::VertexInputAttributeDescription>,
    ) -> Result {
        let convert = |vk::VertexInputAttributeDescription { location, binding, format, offset }| {
            let Some(buffer) = buffers.iter().find(|buffer| buffer.binding == binding) else {
                log::error!(
                    "the vertex attribute at location {location} is in binding {binding}, which is not described"
                );
                return Err(vk::Result::ERROR_UNKNOWN);
            };
            let per_vertex = buffer.input_rate == vk::VertexInputRate::VERTEX;
            let step = if per_vertex { Step::Vertex } else { Step::Instance { divisor: buffer.divisor } };
            Ok(VertexAttribute { location, format: convert::format(format)?, buffer: binding, offset, stride: 0, step })
        };
        self.attributes = attributes.flat_map(in_words).map(convert).collect::<Result<_>>()?;
        for buffer in buffers {
            self.strides.get_mut(buffer.binding as usize).into_iter().for_each(|stride| *stride = buffer.stride);
        }
        Ok(())
    }
}

/// A shader takes a number of 64 bits as two words, and four words to a location.
fn in_words(
    attribute: vk::VertexInputAttributeDescription,
) -> impl Iterator<Item = vk::VertexInputAttributeDescription> {
    let words = convert::words_of_wide(attribute.format);
    (0..words.map_or(1, |words| words.div_ceil(4))).map(move |part| vk::VertexInputAttributeDescription {
        location: attribute.location + part,
        offset: attribute.offset + 16 * part,
        format: match words {
            Some(words) if words - 4 * part == 2 => vk::Format::R32G32_UINT,
            Some(_) => vk::Format::R32G32B32A32_UINT,
            None => attribute.format,
        },
        ..attribute
    })
}

impl Formats {
    pub unsafe fn of_subpass(info: &Info) -> Option<Self> {
        Some(info.render_pass.try_get()?.0.formats(info.subpass as usize))
    }

    pub unsafe fn of_rendering(info: &Info) -> Result<Self> {
        let given: vk::PipelineRenderingCreateInfo = chained(info.p_next);
        let format = |format, aspect| {
            let used = (format != vk::Format::UNDEFINED).then(|| convert::format(format)).transpose()?;
            Result::Ok(used.filter(|format| format.plane(aspect).is_some()))
        };
        let mut formats = Self {
            depth: format(given.depth_attachment_format, Aspect::Depth)?,
            stencil: format(given.stencil_attachment_format, Aspect::Stencil)?,
            ..Self::default()
        };
        for (color, given) in
            iter::zip(&mut formats.colors, ffi::slice(given.p_color_attachment_formats, given.color_attachment_count))
        {
            *color = format(*given, Aspect::Color)?;
        }
        Ok(formats)
    }
}

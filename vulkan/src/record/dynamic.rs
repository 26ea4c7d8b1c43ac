//! The commands that set dynamic state, and what a draw makes of that state and its pipeline's.
//!
//! Binding a pipeline overwrites nothing. Each draw takes each piece from where its pipeline says.

use std::{array, iter, mem, sync::Arc};

use ash::vk::{self, Bool32};
use nagapipe::internal::device::{DepthBias, RenderCommand, Set, Stipple};
use nagapipe::internal::format::Format;
use nagapipe::internal::limits::VIEWPORTS;
use nagapipe::internal::pipeline::state::Faces;

use super::{Recorder, pass::Item};
use crate::convert::{self, is_on};
use crate::ffi;
use crate::pipeline::state::{Current, Formats, PerAttachment, Piece, Pieces, Values};
use crate::pipeline::{Graphics, NUMBERS};

#[derive(Default)]
pub struct Dynamic {
    values: Values,
    /// What commands have changed since the last draw.
    changed: Pieces,
    pub pipeline: Option<Arc<Graphics>>,
    /// That of the last draw, unless the device's state may have changed since.
    applied: Option<Arc<Graphics>>,
    /// Likewise.
    samples: Option<u32>,
    attached: Attached,
}

/// What is known of a subpass's attachments, which a pipeline may disagree with.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Attached {
    pub colors: PerAttachment<Option<Format>>,
    pub lacks_depth: bool,
    pub lacks_stencil: bool,
}

impl Attached {
    /// The formats to draw in, given a pipeline's. Its tests against what the subpass lacks are skipped.
    fn formats(&self, pipeline: &Formats) -> Formats {
        Formats {
            // These ought to agree. But Zink 22.3 makes pipelines in the background, with the colours of a later pass.
            colors: array::from_fn(|at| pipeline.colors[at].map(|own| self.colors[at].unwrap_or(own))),
            depth: pipeline.depth.filter(|_| !self.lacks_depth),
            stencil: pipeline.stencil.filter(|_| !self.lacks_stencil),
        }
    }
}

impl Dynamic {
    pub fn enter_subpass(&mut self, attached: Attached) {
        if mem::replace(&mut self.attached, attached) != attached {
            self.forget();
        }
    }

    /// Has the next draw set everything.
    pub fn forget(&mut self) {
        self.applied = None;
        self.samples = None;
    }
}

impl Recorder {
    /// Sets whatever a draw needs that the last one did not have. False if there is nothing to draw with.
    pub(super) fn apply_state(&mut self) -> bool {
        let Dynamic { values, changed, pipeline: Some(pipeline), applied, samples, attached } = &mut self.dynamic
        else {
            return false;
        };
        let Some(items) = &mut self.items else { return false };
        let state = &pipeline.state;
        let mut stale = changed.within(state.dynamic);
        if !applied.as_ref().is_some_and(|applied| Arc::ptr_eq(applied, pipeline)) {
            let kept = applied.as_ref().map_or(Pieces::NONE, |old| {
                let old = &old.state;
                let fixed = NUMBERS.without(old.dynamic.with(state.dynamic));
                let equal = fixed.without(old.values.differences(&state.values, fixed));
                equal.with(NUMBERS.within(old.dynamic).within(state.dynamic))
            });
            stale = stale.with(Pieces::ALL.without(kept));
            *applied = Some(pipeline.clone());
        }
        *changed = Pieces::NONE;
        if stale == Pieces::NONE {
            return true;
        }
        let formats = attached.formats(&state.values.formats);
        let current = Current { formats: &formats, ..state.values.except(state.dynamic, values) };
        current.commands(stale, |set| items.push(Item::Command(RenderCommand::Set(set))));
        if stale.without(NUMBERS) != Pieces::NONE {
            match pipeline.variant(&current) {
                Ok(variant) => items.push(Item::Command(RenderCommand::Set(Set::Pipeline(variant)))),
                Err(status) => self.failure = Some(status),
            }
            if !current.discard && *samples != Some(*current.samples) {
                items.push(Item::Samples((*current.samples).max(1)));
                *samples = Some(*current.samples);
            }
        }
        self.failure.is_none()
    }
}

/// Changes one piece, as `set!(recorder.piece = value)` or `set!(recorder.piece, |piece| ...)`.
macro_rules! set {
    ($recorder:ident.$piece:ident = $value:expr) => {{
        let value = $value;
        if $recorder.dynamic.values.$piece != value {
            $recorder.dynamic.values.$piece = value;
            $recorder.dynamic.changed = $recorder.dynamic.changed.with(Pieces::of(&[Piece::$piece]));
        }
    }};
    ($recorder:ident.$piece:ident, $change:expr) => {{
        let mut piece = Clone::clone(&$recorder.dynamic.values.$piece);
        $change(&mut piece);
        set!($recorder.$piece = piece)
    }};
}

/// Each row is a command that sets the piece of its own name.
macro_rules! commands {
    ($($piece:ident($($name:ident: $ty:ty),+) = $value:expr;)+) => {$(
        pub unsafe fn $piece(recorder: &mut Recorder, $($name: $ty),+) {
            set!(recorder.$piece = $value);
        }
    )+};
}

commands! {
    topology(topology: vk::PrimitiveTopology) = topology;
    restart(enable: Bool32) = is_on(enable);
    patch_vertices(count: u32) = count;
    lower_left_domain(origin: vk::TessellationDomainOrigin) = origin == vk::TessellationDomainOrigin::LOWER_LEFT;
    negative_depth(enable: Bool32) = is_on(enable);
    discard(enable: Bool32) = is_on(enable);
    stream(stream: u32) = stream;
    clamp_depth(enable: Bool32) = is_on(enable);
    clip_depth(enable: Bool32) = Some(is_on(enable));
    polygon_mode(mode: vk::PolygonMode) = convert::polygon_mode(mode);
    cull(faces: vk::CullModeFlags) = convert::cull(faces);
    front_face(winding: vk::FrontFace) = convert::front_face(winding);
    provoking_vertex(mode: vk::ProvokingVertexModeEXT) = convert::provoking_vertex(mode);
    biased(enable: Bool32) = is_on(enable);
    depth_bias(constant: f32, clamp: f32, slope: f32) = DepthBias { constant, slope, clamp, ..DepthBias::default() };
    line_width(width: f32) = width;
    line_mode(mode: vk::LineRasterizationModeKHR) = convert::line_mode(mode);
    stippled(enable: Bool32) = is_on(enable);
    stipple(factor: u32, pattern: u16) = Stipple { factor: factor.max(1), pattern };
    depth_test(enable: Bool32) = is_on(enable);
    depth_write(enable: Bool32) = is_on(enable);
    depth_compare(op: vk::CompareOp) = convert::compare(op);
    bounds_test(enable: Bool32) = is_on(enable);
    depth_bounds(least: f32, most: f32) = [least, most];
    stencil_test(enable: Bool32) = is_on(enable);
    samples(count: vk::SampleCountFlags) = count.as_raw();
    sample_mask(_count: vk::SampleCountFlags, mask: &u32) = *mask;
    moved_samples(enable: Bool32) = is_on(enable);
    sample_locations(info: &vk::SampleLocationsInfoEXT) = convert::sample_locations(info);
    alpha_to_coverage(enable: Bool32) = is_on(enable);
    alpha_to_one(enable: Bool32) = is_on(enable);
    logic(enable: Bool32) = is_on(enable);
    logic_op(op: vk::LogicOp) = op;
    blend_constant(color: &[f32; 4]) = *color;
}

/// The same for a piece that has a value for each face.
macro_rules! face_commands {
    ($($piece:ident($($name:ident: $ty:ty),+) = $value:expr;)+) => {$(
        pub fn $piece(recorder: &mut Recorder, faces: vk::StencilFaceFlags, $($name: $ty),+) {
            let value = $value;
            let Faces { front, back } = recorder.dynamic.values.$piece;
            let pick = |face, old| if faces.contains(face) { value } else { old };
            set!(recorder.$piece = Faces {
                front: pick(vk::StencilFaceFlags::FRONT, front),
                back: pick(vk::StencilFaceFlags::BACK, back),
            });
        }
    )+};
}

face_commands! {
    stencil_read_mask(mask: u32) = mask as u8;
    stencil_write_mask(mask: u32) = mask as u8;
    stencil_reference(reference: u32) = reference as u8;
    stencil_ops(fail: vk::StencilOp, pass: vk::StencilOp, depth_fail: vk::StencilOp, compare: vk::CompareOp) =
        convert::stencil_face(fail, pass, depth_fail, compare);
}

fn overwrite<T>(list: &mut [T], first: u32, values: impl Iterator<Item = T>) {
    iter::zip(list.iter_mut().skip(first as usize), values).for_each(|(old, new)| *old = new);
}

/// The same for a piece that is a list, of which a command sets a run.
macro_rules! list_commands {
    ($($piece:ident($name:ident: $ty:ty) = $value:expr;)+) => {$(
        pub unsafe fn $piece(recorder: &mut Recorder, first: u32, count: u32, values: *const $ty) {
            let values = ffi::slice(values, count).iter().map(|$name| $value);
            set!(recorder.$piece, |list: &mut [_; _]| overwrite(list, first, values));
        }
    )+};
}

list_commands! {
    blended(enable: Bool32) = is_on(*enable);
    equations(equation: vk::ColorBlendEquationEXT) = Some(convert::blend(equation));
    write_masks(mask: vk::ColorComponentFlags) = *mask;
    strides(stride: u64) = *stride as u32;
}

pub unsafe fn depth_bias2(recorder: &mut Recorder, info: &vk::DepthBiasInfoEXT) {
    let given = ffi::chained::<vk::DepthBiasRepresentationInfoEXT>(info.p_next);
    set!(
        recorder.depth_bias = DepthBias {
            constant: info.depth_bias_constant_factor,
            slope: info.depth_bias_slope_factor,
            clamp: info.depth_bias_clamp,
            unit: given.map(|given| convert::bias_unit(given.depth_bias_representation)).unwrap_or_default(),
        }
    );
}

pub unsafe fn color_writes(recorder: &mut Recorder, count: u32, enables: *const Bool32) {
    let unwritten = ffi::slice(enables, count).iter().map(|enable| !is_on(*enable));
    set!(recorder.unwritten, |list: &mut [_; _]| overwrite(list, 0, unwritten));
}

/// Sets a run of a list that grows to hold it.
fn extend<T: Clone + Default>(list: &mut Vec<T>, first: u32, values: impl ExactSizeIterator<Item = T>) {
    let end = (first as usize + values.len()).min(VIEWPORTS as usize);
    list.resize(list.len().max(end), T::default());
    overwrite(list, first, values);
}

pub unsafe fn viewports(recorder: &mut Recorder, first: u32, count: u32, viewports: *const vk::Viewport) {
    set!(recorder.viewports, |list| extend(list, first, ffi::slice(viewports, count).iter().map(convert::viewport)));
}

pub unsafe fn scissors(recorder: &mut Recorder, first: u32, count: u32, scissors: *const vk::Rect2D) {
    set!(recorder.scissors, |list| extend(list, first, ffi::slice(scissors, count).iter().map(convert::rect)));
}

pub unsafe fn all_viewports(recorder: &mut Recorder, count: u32, given: *const vk::Viewport) {
    viewports(recorder, 0, count, given);
}

pub unsafe fn all_scissors(recorder: &mut Recorder, count: u32, given: *const vk::Rect2D) {
    scissors(recorder, 0, count, given);
}

pub unsafe fn vertex_input(
    recorder: &mut Recorder,
    buffer_count: u32,
    buffers: *const vk::VertexInputBindingDescription2EXT,
    attribute_count: u32,
    attributes: *const vk::VertexInputAttributeDescription2EXT,
) {
    let attributes = ffi::slice(attributes, attribute_count).iter().map(|given| {
        let vk::VertexInputAttributeDescription2EXT { location, binding, format, offset, .. } = *given;
        vk::VertexInputAttributeDescription { location, binding, format, offset }
    });
    let Dynamic { values, changed, .. } = &mut recorder.dynamic;
    let before = (values.attributes.clone(), values.strides);
    recorder.failure =
        recorder.failure.or(values.set_vertex_input(ffi::slice(buffers, buffer_count), attributes).err());
    if before != (values.attributes.clone(), values.strides) {
        *changed = changed.with(Pieces::of(&[Piece::attributes, Piece::strides]));
    }
}

//! Graphics pipelines, and the libraries that they can be linked from.

use std::{ffi::c_void, sync::Arc};

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Subset, ShaderStageFlags as Stages};
use nagapipe::internal::device::{self, RenderPipeline, RenderProgram, StageShader};
use nagapipe::internal::shader::Stage;

use super::fixed::Reader;
use super::resolve::NUMBERS;
use super::state::{Current, Formats, Pieces, Values};
use super::{Description, Pipeline, flags, refusal, source};
use crate::convert;
use crate::device::Device;
use crate::ffi::{self, Result};
use crate::object::Handle;

/// Some subsets of a pipeline's shaders and state.
#[derive(Default)]
pub struct Library {
    shaders: Vec<Arc<StageShader>>,
    subsets: Subset,
    pub values: Values,
    pub dynamic: Pieces,
}

impl Library {
    fn include(&mut self, other: &Self) {
        self.shaders.extend(other.shaders.iter().cloned());
        self.subsets |= other.subsets;
        self.values.copy(&other.values, Pieces::of_subsets(other.subsets));
        self.dynamic = self.dynamic.with(other.dynamic);
    }

    unsafe fn read(
        &mut self,
        device: &device::Device,
        info: &vk::GraphicsPipelineCreateInfo,
        mut subsets: Subset,
    ) -> Result {
        let listed = ffi::optional(info.p_dynamic_state).copied().unwrap_or_default();
        let listed = ffi::slice(listed.p_dynamic_states, listed.dynamic_state_count);
        let dynamic = listed.iter().try_fold(Pieces::NONE, |all, state| Ok(all.with(dynamic_pieces(*state)?)))?;
        let has_stages = subsets.intersects(Subset::PRE_RASTERIZATION_SHADERS | Subset::FRAGMENT_SHADER);
        let stages = ffi::slice(info.p_stages, if has_stages { info.stage_count } else { 0 });

        let mut reader = Reader { info, dynamic, values: &mut self.values };
        let has_meshes = stages.iter().any(|stage| stage.stage == Stages::MESH_EXT)
            || self.shaders.iter().any(|shader| shader.stage() == Stage::Mesh);
        if subsets.contains(Subset::VERTEX_INPUT_INTERFACE) && !has_meshes {
            reader.vertex_input()?;
        }
        if subsets.contains(Subset::PRE_RASTERIZATION_SHADERS) {
            reader.pre_rasterization(stages.iter().any(|stage| stage.stage == Stages::TESSELLATION_CONTROL));
        }
        if reader.values.discard {
            subsets &= !(Subset::FRAGMENT_SHADER | Subset::FRAGMENT_OUTPUT_INTERFACE);
        }
        if subsets.contains(Subset::FRAGMENT_OUTPUT_INTERFACE) {
            reader.fragment_output(Formats::of_subpass(info).map_or_else(|| Formats::of_rendering(info), Ok)?);
        }
        if subsets.contains(Subset::FRAGMENT_SHADER) {
            let own = subsets.contains(Subset::FRAGMENT_OUTPUT_INTERFACE).then_some(reader.values.formats);
            reader.fragment_shader(own.or_else(|| Formats::of_subpass(info)));
        }

        for stage in stages {
            let subset = if stage.stage == Stages::FRAGMENT {
                Subset::FRAGMENT_SHADER
            } else {
                Subset::PRE_RASTERIZATION_SHADERS
            };
            if subsets.contains(subset) {
                let (kind, name) = convert::stage(stage.stage)?;
                self.shaders.push(device.shader(&source(stage, name)?, kind).map_err(refusal)?);
            }
        }
        self.subsets |= subsets;
        self.dynamic = self.dynamic.with(dynamic.within(Pieces::of_subsets(subsets)));
        Ok(())
    }
}

fn dynamic_pieces(state: vk::DynamicState) -> Result<Pieces> {
    match Pieces::of_dynamic(state) {
        // Any attachment may be read.
        Pieces::NONE if state != vk::DynamicState::ATTACHMENT_FEEDBACK_LOOP_ENABLE_EXT => {
            log::error!("the program uses the dynamic state {state:?}, which nagapipe does not have");
            Err(vk::Result::ERROR_FEATURE_NOT_PRESENT)
        }
        pieces => Ok(pieces),
    }
}

pub struct Graphics {
    pub state: Library,
    device: Arc<device::Device>,
    program: RenderProgram,
    for_old_zink: bool,
    /// What every draw uses, unless dynamic state has a say in it or its pass has other attachments.
    only_variant: Option<Arc<RenderPipeline>>,
}

impl Graphics {
    fn link(device: &Device, state: Library) -> Result<Self> {
        let program = RenderProgram::new(state.shaders.iter().cloned()).map_err(refusal)?;
        let mut linked =
            Self { state, device: device.core.clone(), program, for_old_zink: device.for_old_zink, only_variant: None };
        let Library { values, dynamic, .. } = &linked.state;
        if dynamic.without(NUMBERS) == Pieces::NONE {
            linked.only_variant = Some(linked.variant(&values.except(Pieces::NONE, values))?);
        }
        Ok(linked)
    }

    /// The device's pipeline for a draw.
    pub fn variant(&self, current: &Current) -> Result<Arc<RenderPipeline>> {
        match &self.only_variant {
            Some(only) if *current.formats == self.state.values.formats => Ok(only.clone()),
            _ => self.device.render_pipeline(&self.program, &current.render_state(self.for_old_zink)).map_err(refusal),
        }
    }
}

impl Description for vk::GraphicsPipelineCreateInfo<'_> {
    fn header(&self) -> (*const c_void, vk::PipelineCreateFlags) {
        (self.p_next, self.flags)
    }

    unsafe fn build(&self, device: &Device) -> Result<Pipeline> {
        let is_library = flags(self).contains(vk::PipelineCreateFlags2KHR::LIBRARY);
        let libraries = ffi::chained::<vk::PipelineLibraryCreateInfoKHR>(self.p_next);
        let libraries = libraries.map_or(&[][..], |given| ffi::slice(given.p_libraries, given.library_count));
        let subsets = match ffi::chained::<vk::GraphicsPipelineLibraryCreateInfoEXT>(self.p_next) {
            Some(given) => given.flags,
            None if is_library || !libraries.is_empty() => Subset::empty(),
            None => !Subset::empty(),
        };
        let mut state = Library::default();
        for library in libraries {
            let Pipeline::Library(library) = library.get() else {
                return Err(refusal(device::Error::Compile("a pipeline that is linked is no library".into())));
            };
            state.include(library);
        }
        state.read(&device.core, self, subsets)?;
        Ok(if is_library {
            Pipeline::Library(state.into())
        } else {
            Pipeline::Graphics(Graphics::link(device, state)?.into())
        })
    }
}

//! A device and its queue, with wgpu's errors turned into results.

use std::sync::{Arc, OnceLock};

use wgpu::wgc::pipeline::CreatePipelineError;
use wgpu::{ErrorFilter, Features};

use crate::backend::CAUSE;
use crate::scene::{Error, Scene};

#[derive(Clone)]
pub struct Gpu {
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    lost: Arc<OnceLock<String>>,
}

impl Gpu {
    /// Opens the instance's preferred adapter, with all its limits and the features that scenes may use.
    pub fn open(instance: &wgpu::Instance) -> Result<Gpu, Error> {
        CAUSE.take();
        let failed =
            |cause: &dyn std::fmt::Display| Error::Request(format!("cannot open a device: {}", explained(cause)));
        let adapter =
            pollster::block_on(instance.request_adapter(&Default::default())).map_err(|cause| failed(&cause))?;
        let wanted = Features::PASSTHROUGH_SHADERS
            | Features::FLOAT32_FILTERABLE
            | Features::SHADER_F16
            | Features::SHADER_F64
            | Features::SHADER_INT64
            | Features::SUBGROUP
            | Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
            | Features::TEXTURE_ATOMIC
            | Features::TEXTURE_FORMAT_16BIT_NORM
            | Features::BGRA8UNORM_STORAGE
            | Features::VERTEX_WRITABLE_STORAGE
            | Features::CLIP_DISTANCES
            | Features::PRIMITIVE_INDEX;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: wanted & adapter.features(),
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) =
            pollster::block_on(adapter.request_device(&descriptor)).map_err(|cause| failed(&cause))?;
        let lost = Arc::new(OnceLock::new());
        let note = lost.clone();
        device.set_device_lost_callback(move |_, cause| _ = note.set(cause));
        Ok(Gpu { adapter, device, queue, lost })
    }

    /// Whether it can draw no more, as after a shader has run past the timeout.
    pub fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    /// Runs `job`, and fails with the first thing that wgpu complains of.
    pub(super) fn checked<T>(&self, scene: &Scene, job: impl FnOnce() -> T) -> Result<T, Error> {
        let scopes = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory]
            .map(|kind| self.device.push_error_scope(kind));
        CAUSE.take();
        let value = job();
        let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        match self.lost.get().cloned().or(errors.first().map(|error| plainly(error, scene))) {
            Some(cause) => Err(Error::Device { scene: scene.name.clone(), cause: explained(&cause) }),
            None => Ok(value),
        }
    }

    /// Submits what `encode` records, and waits for it.
    pub(super) fn run(
        &self,
        scene: &Scene,
        encode: impl FnOnce(&mut wgpu::CommandEncoder) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.checked(scene, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encode(&mut encoder)?;
            self.queue.submit([encoder.finish()]);
            let waited = self.device.poll(wgpu::PollType::wait_indefinitely());
            waited.map(drop).map_err(|cause| Error::Device { scene: scene.name.clone(), cause: cause.to_string() })
        })?
    }
}

/// What nagapipe knows of a failure that wgpu can only call a lost device or a lack of memory.
fn explained(failure: &dyn std::fmt::Display) -> String {
    CAUSE.take().map_or_else(|| failure.to_string(), |cause| cause.to_string())
}

/// The causes of an error, without wgpu's debug print of a stage or a second naming of the scene.
fn plainly(error: &wgpu::Error, scene: &Scene) -> String {
    use CreatePipelineError::{Internal, PipelineConstants, Stage};
    let of_this_scene = crate::Error::Compile(format!("{}: ", scene.name)).to_string();
    let plain = |cause: &(dyn std::error::Error + 'static)| match cause.downcast_ref() {
        // The next cause says what is wrong with it.
        Some(Stage { .. }) => None,
        Some(Internal { message, .. } | PipelineConstants { message, .. }) => Some(message.replace(&of_this_scene, "")),
        _ => Some(cause.to_string()),
    };
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    let causes: Vec<String> = causes.skip(1).filter_map(plain).collect();
    if causes.is_empty() { error.to_string() } else { causes.join(": ") }
}

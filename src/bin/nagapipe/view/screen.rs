//! The window, its surface, and the device that draws on it.

use std::sync::Arc;

use nagapipe::internal::scene::{Gpu, Player};
use nagapipe::{Settings, wgpu};
use winit::window::Window;

/// Not the sRGB one: a shader's output is shown as it is.
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Bgra8Unorm;

pub struct Screen {
    pub window: Arc<Window>,
    /// The window's size in pixels.
    pub size: [u32; 2],
    pub gpu: Gpu,
    instance: wgpu::Instance,
    surface: wgpu::Surface<'static>,
    configured: Option<[u32; 2]>,
}

impl Screen {
    pub fn new(window: Arc<Window>, settings: Settings) -> anyhow::Result<Screen> {
        let instance = nagapipe::instance_with(settings);
        let (surface, gpu) = (instance.create_surface(window.clone())?, Gpu::open(&instance)?);
        anyhow::ensure!(surface.get_capabilities(&gpu.adapter).formats.contains(&FORMAT), "cannot draw in the window");
        Ok(Screen { size: window.inner_size().into(), window, gpu, instance, surface, configured: None })
    }

    /// Replaces a device that a shader has hung.
    pub fn recover(&mut self) -> anyhow::Result<()> {
        if self.gpu.is_lost() {
            (self.gpu, self.configured) = (Gpu::open(&self.instance)?, None);
        }
        Ok(())
    }

    pub fn present(&mut self, player: &Player) -> anyhow::Result<()> {
        if self.size.contains(&0) {
            return Ok(());
        }
        if self.configured.replace(self.size) != Some(self.size) {
            let configuration = wgpu::SurfaceConfiguration {
                usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
                format: FORMAT,
                color_space: Default::default(),
                width: self.size[0].min(nagapipe::internal::scene::MAX_SIDE),
                height: self.size[1].min(nagapipe::internal::scene::MAX_SIDE),
                present_mode: Default::default(),
                desired_maximum_frame_latency: 1,
                alpha_mode: Default::default(),
                view_formats: Vec::new(),
            };
            self.surface.configure(&self.gpu.device, &configuration);
        }
        match self.surface.get_current_texture() {
            wgpu::CurrentSurfaceTexture::Success(frame) | wgpu::CurrentSurfaceTexture::Suboptimal(frame) => {
                player.show(&frame.texture.create_view(&Default::default()))?;
                self.gpu.queue.present(frame);
                // X11 holds requests back until one needs an answer, and no other frame may follow to push this one
                // out.
                self.size = self.window.inner_size().into();
            }
            _ => self.configured = None,
        }
        Ok(())
    }
}

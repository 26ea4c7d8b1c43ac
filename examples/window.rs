//! Plays an animation in a window without a GPU: `cargo run --release --example window`.

mod gasket;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use gasket::{FORMAT, Gasket};
use nagapipe::wgpu;
use winit::{
    application::ApplicationHandler,
    event::{StartCause, WindowEvent},
    event_loop::{ActiveEventLoop, ControlFlow, EventLoop},
    window::{Window, WindowId},
};

struct Player {
    instance: wgpu::Instance,
    gasket: Gasket,
    screen: Option<(Arc<Window>, wgpu::Surface<'static>)>,
    start: Instant,
}

impl ApplicationHandler for Player {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let attributes = Window::default_attributes().with_title("gasket");
        let window = Arc::new(events.create_window(attributes).expect("a window"));
        self.screen = Some((window.clone(), self.instance.create_surface(window).expect("a surface")));
    }

    fn new_events(&mut self, _: &ActiveEventLoop, cause: StartCause) {
        if let (StartCause::ResumeTimeReached { .. }, Some((window, _))) = (cause, &self.screen) {
            window.request_redraw();
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match (event, &self.screen) {
            (WindowEvent::CloseRequested, _) => events.exit(),
            (WindowEvent::RedrawRequested, Some((window, surface))) => {
                // Presenting does not wait for the display, so the program keeps time.
                events.set_control_flow(ControlFlow::wait_duration(Duration::from_secs(1) / 60));
                self.draw(window, surface);
            }
            _ => {}
        }
    }
}

impl Player {
    fn draw(&self, window: &Window, surface: &wgpu::Surface) {
        let (width, height) = (window.inner_size().width.max(1), window.inner_size().height.max(1));
        let configuration = wgpu::SurfaceConfiguration {
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            format: FORMAT,
            color_space: Default::default(),
            width,
            height,
            present_mode: Default::default(),
            desired_maximum_frame_latency: 2,
            alpha_mode: Default::default(),
            view_formats: Vec::new(),
        };
        if surface.get_configuration().is_none_or(|current| (current.width, current.height) != (width, height)) {
            surface.configure(&self.gasket.device, &configuration);
        }
        if let wgpu::CurrentSurfaceTexture::Success(frame) = surface.get_current_texture() {
            self.gasket.draw(&frame.texture, self.start.elapsed().as_secs_f32());
            self.gasket.queue.present(frame);
        }
    }
}

fn main() -> anyhow::Result<()> {
    let instance = nagapipe::instance(); // the only line that is not plain wgpu
    let mut player = Player { gasket: Gasket::new(&instance)?, instance, screen: None, start: Instant::now() };
    Ok(EventLoop::new()?.run_app(&mut player)?)
}

//! `nagapipe view`: plays a scene in a window.
//!
//! This thread only passes the window's events on. `studio` loads and draws on another, so the window answers, and
//! closes, however long a frame takes.

mod controls;
mod keys;
mod meter;
mod screen;
mod studio;
mod terminal;
mod watch;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use anyhow::{Context, anyhow};
use nagapipe::Settings;
use nagapipe::internal::scene::gallery::DEMOS;
use winit::application::ApplicationHandler;
use winit::dpi::{LogicalSize, PhysicalSize, Size};
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop, EventLoopProxy};
use winit::keyboard::NamedKey;
use winit::window::{Window, WindowId};

use self::studio::{Message, Script};
use crate::options::{SceneFiles, SceneOptions, positive};
use crate::report;

const EXAMPLES: &str = "\
Examples:
  nagapipe view
  nagapipe view demo.frag noise.png
  nagapipe view heavy.json --scale 0.5
  nagapipe view model.glb --samples 4";

/// Plays a scene in a window, and reloads it when a file changes
#[derive(clap::Args)]
#[command(after_help = format!("{}\n\n{EXAMPLES}", keys::help()))]
pub struct Arguments {
    #[command(flatten)]
    files: SceneFiles,
    /// Draws at this fraction of the window's size, and stretches the picture
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = positive)]
    scale: f64,
    #[command(flatten)]
    options: SceneOptions,
}

/// How the studio ended.
type Ending = anyhow::Result<()>;

pub fn run(arguments: &Arguments, settings: Settings) -> anyhow::Result<ExitCode> {
    let (sender, messages) = mpsc::channel();
    let request = arguments.files.request().unwrap_or_else(|| DEMOS[0].request());
    let script =
        Script::load(request, arguments.options.clone(), arguments.scale, settings, (sender.clone(), messages))?;
    let events = EventLoop::with_user_event().build().map_err(|_| {
        anyhow!(
            "cannot open a display (see DISPLAY and WAYLAND_DISPLAY); `nagapipe render` draws to a file without one"
        )
    })?;
    let [width, height] = arguments.options.canvas().size;
    // A size that is asked for is in the picture's pixels. The default grows with the screen's scale.
    let size = arguments
        .options
        .size
        .map_or(LogicalSize::new(width, height).into(), |_| PhysicalSize::new(width, height).into());
    let typed = sender.clone();
    terminal::listen(move |line| _ = typed.send(Message::Typed(line)));
    let mut front = Front { script: Some(script), size, sender, proxy: events.create_proxy(), ending: Ok(()) };
    // SAFETY: the handler does not return, so no other runs.
    unsafe { libc::atexit(lost_display) };
    let ending = events.run_app(&mut front).context("the display has gone").and(front.ending);

    let status = ending.inspect_err(report::error).map_or(report::ERROR_STATUS, |()| 0);
    // SAFETY: it only ends the process. Unlike `exit`, it destroys none of LLVM's globals under a thread that still
    // draws.
    unsafe { libc::_exit(status.into()) }
}

/// From here on only Xlib calls `exit`: when its server has gone, and with the status that means a difference.
extern "C" fn lost_display() {
    report::fatal(std::io::stderr(), "the display has gone");
}

struct Front {
    /// Until there is a window for it.
    script: Option<Script>,
    size: Size,
    sender: Sender<Message>,
    proxy: EventLoopProxy<Ending>,
    ending: Ending,
}

impl ApplicationHandler<Ending> for Front {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let Some(script) = self.script.take() else { return };
        let window =
            events.create_window(Window::default_attributes().with_title("nagapipe").with_inner_size(self.size));
        let screen = window.context("cannot open a window").and_then(|window| script.screen(Arc::new(window)));
        let proxy = self.proxy.clone();
        std::thread::spawn(move || {
            let play = std::panic::AssertUnwindSafe(|| screen.and_then(|screen| script.play(screen)));
            _ = proxy.send_event(
                std::panic::catch_unwind(play).unwrap_or_else(|_| Err(anyhow!("the drawing thread failed"))),
            );
        });
    }

    fn user_event(&mut self, events: &ActiveEventLoop, ending: Ending) {
        self.ending = ending;
        events.exit();
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => events.exit(),
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. }
                if event.logical_key == NamedKey::Escape && event.state.is_pressed() =>
            {
                events.exit()
            }
            event => _ = self.sender.send(Message::Window(event)),
        }
    }
}

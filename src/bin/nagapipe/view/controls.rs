//! Turns the mouse and the keys into what a shader sees, moves of the camera, and the viewer's own actions.

use nagapipe::internal::scene::{Moment, Origin, Player};
use winit::dpi::PhysicalPosition;
use winit::event::{MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::PhysicalKey;

use super::keys::{self, Action};

/// How far the camera turns for a drag over the window's height.
const DRAG_DEGREES: f64 = 240.0;
const ZOOM_PER_LINE: f32 = 1.12;
const PIXELS_PER_LINE: f32 = 40.0;

pub enum Effect {
    None,
    /// The next frame may look different.
    Input,
    Action(Action),
}

#[derive(Default)]
pub struct Controls {
    /// In the window's pixels.
    pointer: PhysicalPosition<f64>,
    control_held: bool,
}

impl Controls {
    /// `window` is the window's size in pixels.
    pub fn handle(&mut self, event: WindowEvent, window: [u32; 2], player: &Player, moment: &mut Moment) -> Effect {
        let scene = player.scene();
        match event {
            WindowEvent::CursorMoved { position, .. } => {
                let before = std::mem::replace(&mut self.pointer, position);
                let ([width, height], [window_width, window_height]) =
                    (player.size().map(f64::from), window.map(f64::from));
                let (x, y) = (position.x * width / window_width, position.y * height / window_height);
                moment.mouse.move_to([x, if scene.origin == Origin::BottomLeft { height - y } else { y }]);
                if moment.mouse.is_down() && scene.has_camera() {
                    let degrees = |pixels: f64| (pixels * DRAG_DEGREES / window_height) as f32;
                    moment.orbit.yaw -= degrees(position.x - before.x);
                    moment.orbit.pitch = (moment.orbit.pitch + degrees(position.y - before.y)).clamp(-90.0, 90.0);
                } else if !moment.mouse.is_down() && !scene.follows_pointer() {
                    return Effect::None;
                }
            }
            WindowEvent::MouseInput { button: MouseButton::Left, state, .. } => {
                moment.mouse.set_button(state.is_pressed())
            }
            WindowEvent::MouseWheel { delta, .. } if scene.has_camera() => {
                let lines = match delta {
                    MouseScrollDelta::LineDelta(_, lines) => lines,
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y as f32 / PIXELS_PER_LINE,
                };
                moment.orbit.zoom = (moment.orbit.zoom * ZOOM_PER_LINE.powf(lines)).clamp(0.05, 100.0);
            }
            WindowEvent::ModifiersChanged(modifiers) => {
                self.control_held = modifiers.state().control_key();
                return Effect::None;
            }
            WindowEvent::KeyboardInput { event, is_synthetic, .. } => {
                let pressed = event.state.is_pressed();
                let action = keys::action(&event.logical_key)
                    .filter(|&action| !event.repeat || matches!(action, Action::Step | Action::Seek(_)));
                if let Some(action) =
                    action.filter(|_| pressed && !is_synthetic && (self.control_held || !scene.reads_keys()))
                {
                    return Effect::Action(action);
                }
                match event.physical_key {
                    PhysicalKey::Code(place) if scene.reads_keys() => {
                        keys::code(&event.logical_key, place)
                            .into_iter()
                            .for_each(|code| moment.keyboard.set_key(code, pressed));
                    }
                    _ => return Effect::None,
                }
            }
            _ => return Effect::None,
        }
        Effect::Input
    }
}

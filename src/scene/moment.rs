//! Everything that may differ from one frame to the next.

use super::Orbit;

/// The date that shaders see unless they are in a window: year, month from 0, day, seconds.
const FIXED_DATE: [f64; 4] = [2024.0, 0.0, 1.0, 43200.0];

#[derive(Clone, Debug)]
pub struct Moment {
    pub frame: u32,
    /// In seconds.
    pub time: f64,
    /// Seconds since the frame before.
    pub delta: f64,
    pub date: [f64; 4],
    pub mouse: Mouse,
    pub keyboard: Keyboard,
    pub orbit: Orbit,
}

impl Moment {
    /// Frame number `frame` of a recording that starts at the time `start`, with nobody at the controls.
    pub fn recorded(frame: u32, start: f64, fps: f64) -> Moment {
        let (mouse, keyboard, orbit) = Default::default();
        let time = start + f64::from(frame) / fps;
        Moment { frame, time, delta: 1.0 / fps, date: FIXED_DATE, mouse, keyboard, orbit }
    }

    /// Forgets the presses that last for one frame, and says whether there were any.
    pub fn settle(&mut self) -> bool {
        let keys = std::mem::replace(&mut self.keyboard.rows[Keyboard::PRESSED], [0; 256]);
        std::mem::take(&mut self.mouse.just_pressed) || keys != [0; 256]
    }
}

/// The pointer, in pixels from the scene's origin.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mouse {
    position: [f64; 2],
    dragged_to: [f64; 2],
    pressed_at: [f64; 2],
    down: bool,
    just_pressed: bool,
}

impl Mouse {
    pub fn at(position: [f64; 2]) -> Mouse {
        Mouse { position, dragged_to: position, ..Mouse::default() }
    }

    pub fn move_to(&mut self, position: [f64; 2]) {
        self.position = position;
        if self.down {
            self.dragged_to = position;
        }
    }

    pub fn set_button(&mut self, down: bool) {
        self.down = down;
        if down {
            (self.dragged_to, self.pressed_at, self.just_pressed) = (self.position, self.position, true);
        }
    }

    pub fn is_down(&self) -> bool {
        self.down
    }

    /// A click that is over before the next frame still shows in that frame.
    fn shows_down(&self) -> bool {
        self.down || self.just_pressed
    }

    pub(super) fn pointer(&self) -> [f64; 4] {
        [self.position[0], self.position[1], self.shows_down().into(), 0.0]
    }

    /// Shadertoy's `iMouse`.
    pub(super) fn drag(&self) -> [f64; 4] {
        let signed = |value: f64, positive: bool| if positive { value } else { 0.0 - value };
        let ([x, y], [start_x, start_y]) = (self.dragged_to, self.pressed_at);
        [x, y, signed(start_x, self.shows_down()), signed(start_y, self.just_pressed)]
    }
}

/// Shadertoy's keyboard texture: for each of JavaScript's key codes, whether it is down, just pressed, and toggled.
#[derive(Clone, Debug)]
pub struct Keyboard {
    pub(super) rows: [[u8; 256]; 3],
}

impl Default for Keyboard {
    fn default() -> Keyboard {
        Keyboard { rows: [[0; 256]; 3] }
    }
}

impl Keyboard {
    pub(super) const SIZE: [u32; 3] = [256, 3, 1];
    const DOWN: usize = 0;
    const PRESSED: usize = 1;
    const TOGGLED: usize = 2;

    pub fn set_key(&mut self, code: u8, down: bool) {
        let key = usize::from(code);
        if down && self.rows[Self::DOWN][key] == 0 {
            self.rows[Self::PRESSED][key] = u8::MAX;
            self.rows[Self::TOGGLED][key] ^= u8::MAX;
        }
        self.rows[Self::DOWN][key] = if down { u8::MAX } else { 0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imouse_follows_a_drag_and_its_signs_tell_the_button() {
        let mut moment = Moment::recorded(0, 0.0, 60.0);
        moment.mouse.move_to([3.0, 4.0]);
        assert_eq!(moment.mouse.drag(), [0.0; 4]);
        moment.mouse.set_button(true);
        assert_eq!(moment.mouse.drag(), [3.0, 4.0, 3.0, 4.0]);
        moment.settle();
        moment.mouse.move_to([5.0, 6.0]);
        assert_eq!(moment.mouse.drag(), [5.0, 6.0, 3.0, -4.0]);
        moment.mouse.set_button(false);
        moment.mouse.move_to([7.0, 8.0]);
        assert_eq!(moment.mouse.drag(), [5.0, 6.0, -3.0, -4.0]);
    }
}

//! Measures the frame rate for the window's title.

use std::time::Duration;

/// How long frames are averaged for.
const PERIOD: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Meter {
    frames: u32,
    elapsed: Duration,
    rate: Option<f64>,
}

impl Meter {
    /// Counts a frame that lasted `length`. The first one shows at once.
    pub fn count(&mut self, length: Duration) {
        (self.frames, self.elapsed) = (self.frames + 1, self.elapsed + length);
        if self.elapsed >= PERIOD || self.rate.is_none() {
            *self = Meter { rate: Some(f64::from(self.frames) / self.elapsed.as_secs_f64()), ..Meter::default() };
        }
    }

    pub fn frames_a_second(&self) -> f64 {
        self.rate.unwrap_or(0.0)
    }
}

//! Colours for costs: from black through red and yellow to white, so each channel only rises.

use image::{DynamicImage, Rgb, RgbImage};

use super::measure::Profile;

/// The cost that gets the middle colour. Costs have no bound, so the colours follow their ratio to it.
#[derive(Clone, Copy)]
pub struct Scale(pub f32);

impl Scale {
    /// The mean of the pixels that were drawn.
    pub fn of(profile: &Profile) -> Self {
        let drawn = profile.heat.iter().filter(|cost| **cost > 0.0).map(|cost| f64::from(*cost));
        Self((drawn.clone().sum::<f64>() / drawn.count().max(1) as f64).max(1e-6) as f32)
    }

    pub fn color(self, cost: f32) -> Rgb<u8> {
        let level = cost * cost / (cost * cost + self.0 * self.0);
        // Each channel's first and last level.
        let ramps = [(0.0, 0.55), (0.25, 0.85), (0.7, 1.0)];
        Rgb(ramps.map(|(start, end)| (255.0 * (level - start) / (end - start)).round() as u8))
    }

    pub fn picture(self, profile: &Profile) -> DynamicImage {
        let [width, height] = profile.size;
        RgbImage::from_fn(width, height, |x, y| self.color(profile.heat[y as usize * width as usize + x as usize]))
            .into()
    }
}

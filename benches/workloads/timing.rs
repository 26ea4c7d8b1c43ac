//! Times two scenes side by side.

use std::time::{Duration, Instant};

/// The two take turns, so that a busy machine slows both.
const TURNS: u32 = 5;
const TURN: Duration = Duration::from_millis(60);

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// The median time of a frame of each, in ms, after one frame that compiles it.
pub fn median_times<Scene>(scenes: &[Scene; 2], draw: impl Fn(&Scene, u32)) -> [f64; 2] {
    scenes.iter().for_each(|scene| draw(scene, 0));
    let mut times = [Vec::new(), Vec::new()];
    for (turn, side) in (0..TURNS).flat_map(|turn| [(turn, 0), (turn, 1)]) {
        let began = Instant::now();
        while began.elapsed() < TURN {
            let start = Instant::now();
            draw(&scenes[side], 1 + turn);
            times[side].push(start.elapsed().as_secs_f64() * 1e3);
        }
    }
    times.map(median)
}

//! Times whole frames and each feature family beside lavapipe, and checks that both draw the same.
//!
//! ```text
//! cargo bench --bench lavapipe                      # everything
//! cargo bench --bench lavapipe -- frames/ blends/   # the names that contain one of these
//! cargo bench --bench lavapipe -- --pictures DIR    # saves both pictures, and times nothing
//! ```

mod workloads;

use clap::Parser;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use workloads::{Gpu, LAVAPIPE, Scene};

/// The two take turns, so that a busy machine slows both.
const TURNS: u32 = 5;
const TURN: Duration = Duration::from_millis(60);
/// The mean difference of a channel, of 255. WebGPU leaves lines and the choice of mip levels open.
const MOST_DIFFERENCE: f64 = 2.0;

#[derive(Parser)]
struct Arguments {
    filters: Vec<String>,
    #[arg(long, value_name = "DIR")]
    pictures: Option<PathBuf>,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

/// The median time of a frame of each, in ms.
fn time(scenes: &[Scene; 2]) -> [f64; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for (turn, side) in (0..TURNS).flat_map(|turn| [(turn, 0), (turn, 1)]) {
        let began = Instant::now();
        while began.elapsed() < TURN {
            let start = Instant::now();
            scenes[side].draw(1 + turn);
            times[side].push(start.elapsed());
        }
    }
    times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e3
    })
}

fn main() -> ExitCode {
    let Arguments { filters, pictures, .. } = Arguments::parse();
    let nagapipe = Gpu::new(nagapipe::Settings::from_env().unwrap());
    let (mut ratios, mut status) = (BTreeMap::<_, Vec<f64>>::new(), ExitCode::SUCCESS);
    println!("{:32} {:>10} {:>12} {:>12} {:>7}", "", "difference", "nagapipe ms", "lavapipe ms", "ratio");
    for workload in workloads::all() {
        let name = workload.path();
        if !filters.is_empty() && !filters.iter().any(|filter| name.contains(filter)) {
            continue;
        }
        let scenes = [&nagapipe, &LAVAPIPE].map(|gpu| workload.build(gpu));
        let [ours, theirs] = scenes.each_ref().map(Scene::picture);
        let sum: f64 = ours.iter().zip(theirs.iter()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
        let difference = sum / ours.len() as f64;
        print!("{name:32} {difference:10.2}");
        if let Some(folder) = &pictures {
            for (picture, side) in [(ours, "nagapipe"), (theirs, "lavapipe")] {
                picture.save(folder.join(format!("{}-{side}.png", name.replace('/', "-")))).unwrap();
            }
        } else {
            let [ours, theirs] = time(&scenes);
            print!(" {ours:12.3} {theirs:12.3} {:7.2}", theirs / ours);
            ratios.entry(workload.family).or_default().push(theirs / ours);
        }
        if difference > MOST_DIFFERENCE {
            print!("  the pictures differ");
            status = ExitCode::FAILURE;
        }
        println!();
    }
    for (family, ratios) in ratios {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("{family}: {mean:.2} in the geometric mean, {:.2} at least", ratios.into_iter().fold(mean, f64::min));
    }
    status
}

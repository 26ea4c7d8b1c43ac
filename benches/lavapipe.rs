//! Times whole frames and each feature family beside lavapipe, and checks that both draw the same.
//!
//! ```text
//! cargo bench --bench lavapipe                      # everything
//! cargo bench --bench lavapipe -- frames/ blends/   # the names that contain one of these
//! cargo bench --bench lavapipe -- --pictures DIR    # saves both pictures, and times nothing
//! ```

#[allow(unused, reason = "nothing here grows")]
mod workloads;

use clap::Parser;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use workloads::{Gpu, LAVAPIPE, Scene, is_chosen, median_times};

/// The mean difference of a channel, of 255. WebGPU leaves lines and the choice of mip levels open.
const MOST_DIFFERENCE: f64 = 2.0;

#[derive(Parser)]
struct Arguments {
    /// `is_chosen` reads them.
    names: Vec<String>,
    #[arg(long, value_name = "DIR")]
    pictures: Option<PathBuf>,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let Arguments { pictures, .. } = Arguments::parse();
    let nagapipe = Gpu::new(nagapipe::Settings::from_env().unwrap());
    let (mut ratios, mut status) = (BTreeMap::<_, Vec<f64>>::new(), ExitCode::SUCCESS);
    println!("{:32} {:>10} {:>12} {:>12} {:>7}", "", "difference", "nagapipe ms", "lavapipe ms", "ratio");
    for workload in workloads::all().iter().filter(|workload| is_chosen(&workload.path())) {
        let name = workload.path();
        if !LAVAPIPE.device.features().contains(workload.features) {
            println!("{name:32} this lavapipe lacks {}", workload.features);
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
            let [ours, theirs] = median_times(&scenes);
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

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
use std::path::PathBuf;
use std::process::ExitCode;
use workloads::{Comparison, Gpu, LAVAPIPE, Scene, is_chosen, median_times};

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
    let nagapipe = Gpu::new(workloads::settings());
    let mut comparison = Comparison::new();
    for workload in workloads::all().iter().filter(|workload| is_chosen(&workload.path())) {
        let name = workload.path();
        if !LAVAPIPE.device.features().contains(workload.features) {
            println!("{name:32} this lavapipe lacks {}", workload.features);
            continue;
        }
        let scenes = [&nagapipe, &LAVAPIPE].map(|gpu| workload.build(gpu));
        let drawn = scenes.each_ref().map(Scene::picture);
        if let Some(folder) = &pictures {
            for (picture, side) in drawn.iter().zip(["nagapipe", "lavapipe"]) {
                picture.save(folder.join(format!("{}-{side}.png", name.replace('/', "-")))).unwrap();
            }
        }
        let times = pictures.is_none().then(|| median_times(&scenes, Scene::draw));
        comparison.add(&name, drawn.each_ref().map(|picture| &picture.as_raw()[..]), times);
    }
    comparison.finish()
}

//! Times what only the Vulkan driver has beside lavapipe, and checks that both draw the same.
//!
//! ```text
//! cargo build --release --workspace
//! cargo bench --bench vulkan                # lavapipe is the loader's first device, which VK_DRIVER_FILES chooses
//! cargo bench --bench vulkan -- geometry/   # the names that contain one of these
//! ```

#[path = "../../tests/suite/vulkan/gpu.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod gpu;
#[path = "../workloads/report.rs"]
mod report;
mod scene;
#[path = "../workloads/timing.rs"]
mod timing;
mod workloads;

use gpu::Gpu;
use report::{Comparison, is_chosen};
use scene::Scene;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

fn main() -> ExitCode {
    let driver = Path::new(env!("CARGO_BIN_EXE_nagapipe")).with_file_name("libnagapipe_vulkan.so");
    // SAFETY: the loader is the system's.
    let loader = unsafe { ash::Entry::load() }.expect("the Vulkan loader is missing: install libvulkan1");
    let gpus = [Gpu::open(&driver), Gpu::new(&loader)].map(Gpu::with_everything);
    let mut comparison = Comparison::new();
    for workload in workloads::ALL.iter().filter(|workload| is_chosen(workload.name)) {
        let [Some(ours), Some(theirs)] = gpus.each_ref().map(|gpu| Scene::new(gpu, workload)) else {
            println!("{:32} this lavapipe lacks it", workload.name);
            continue;
        };
        let scenes = [ours, theirs];
        let pictures = scenes.each_ref().map(Scene::picture);
        warm_up(&scenes[0]);
        let times = timing::median_times(&scenes, |scene, _| scene.draw());
        comparison.add(workload.name, pictures.each_ref().map(|pixels| bytemuck::cast_slice(pixels)), Some(times));
    }
    comparison.finish()
}

/// Draws for long enough that LLVM has replaced the first tier's code wherever it matters.
fn warm_up(scene: &Scene) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(1) {
        scene.draw();
    }
}

//! Criterion's benchmarks: compile time, each stage of a frame, and each vector width.

#[allow(unused, reason = "nothing here is compared with lavapipe")]
mod workloads;

use criterion::{Criterion, criterion_group, criterion_main};
use nagapipe::Settings;
use nagapipe::settings::{Cache, Tier};
use std::time::{Duration, Instant};
use workloads::{Gpu, Workload};

fn workload(path: &str) -> Workload {
    workloads::all().into_iter().find(|workload| workload.path() == path).unwrap()
}

fn settings() -> Settings {
    Settings { cache: Cache::Off, ..workloads::settings() }
}

fn frames(criterion: &mut Criterion, name: &str, settings: &Settings, path: &str) {
    criterion.bench_function(name, |bencher| {
        let gpu = Gpu::new(settings.clone());
        let scene = workload(path).build(&gpu);
        scene.draw(0);
        bencher.iter(|| scene.draw(1));
    });
}

/// How much longer a new device takes over its first frame, pipelines included, than over its second.
fn compile(criterion: &mut Criterion) {
    let names = ["thumbnail", "raymarch", "noise", "bloom"];
    for (tier, name) in [Tier::Baseline, Tier::Llvm].into_iter().flat_map(|tier| names.map(|name| (tier, name))) {
        let workload = workload(&format!("frames/{name}"));
        let once = |_| {
            let (gpu, start) = (Gpu::new(Settings { tier, ..settings() }), Instant::now());
            let scene = workload.build(&gpu);
            scene.draw(0);
            let first = start.elapsed();
            scene.draw(0);
            (2 * first).saturating_sub(start.elapsed())
        };
        criterion.bench_function(&format!("compile/{tier:?}/{name}"), |bencher| {
            bencher.iter_custom(|runs| (0..runs).map(once).sum())
        });
    }
}

/// For each stage, the workload that spends the greatest share of its time there.
fn stages(criterion: &mut Criterion) {
    let stages = [
        ("vertex-and-cull", "primitives/unseen-triangles"),
        ("set-up-and-bin", "primitives/tiny-triangles"),
        ("cover-and-depth", "primitives/large-triangles"),
        ("shade", "frames/noise"),
        ("sample", "filters/trilinear"),
        ("blend", "blends/alpha-rgba8unorm"),
        ("clear-and-store", "copies/clear"),
        ("resolve", "copies/clear-and-resolve"),
        ("compute", "compute/arithmetic"),
    ];
    for (stage, path) in stages {
        frames(criterion, &format!("stage/{stage}"), &settings(), path);
    }
}

fn widths(criterion: &mut Criterion) {
    for name in ["raymarch", "textured", "sprites"] {
        for width in ["128", "256", "512"] {
            let settings = Settings { vector_width: width.parse().unwrap(), ..settings() };
            frames(criterion, &format!("width/{name}/{width}"), &settings, &format!("frames/{name}"));
        }
    }
}

criterion_group! {
    name = all;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
    targets = compile, stages, widths
}
criterion_main!(all);

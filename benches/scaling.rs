//! How the time of a frame changes with the threads that draw it, and with its triangles, draws and pixels.
//!
//! `cargo bench --bench scaling -- mesh draws` times only what has one of those names.

#[allow(unused, reason = "nothing here is compared with lavapipe")]
mod workloads;

use nagapipe::Settings;
use nagapipe::internal::observer::{Observer, Purpose};
use nagapipe::settings::Threads;
use std::sync::Arc;
use workloads::{Gpu, Scene, growth, is_chosen, median_times};

fn main() {
    threads();
    println!("\n{:12} {:>8} {:>10} {:>16} {:>7}", "", "count", "ms", "ms at ten times", "factor");
    let gpu = Gpu::new(workloads::settings());
    for &(name, count, build) in growth::ALL.iter().filter(|(name, ..)| is_chosen(name)) {
        let [small, large] = median_times(
            &[count, 10 * count].map(|count| Scene::new(&gpu, &move |scene| build(scene, count))),
            Scene::draw,
        );
        println!("{name:12} {count:8} {small:10.2} {large:16.2} {:7.2}", large / small);
    }
}

/// The serial share is the time that two threads spend outside parallel work, over the time that one thread takes.
fn threads() {
    let observer = Arc::new(Observer::new(Purpose::Measure, None));
    let gpus = [1, 2].map(|count| {
        let settings = Settings { threads: Threads::new(count).unwrap(), ..workloads::settings() };
        Gpu::open(&nagapipe::internal::observed_instance(settings, Some(observer.clone())))
    });
    println!("{:20} {:>9} {:>9} {:>9} {:>9}", "", "1 thread", "2 threads", "speed-up", "serial");
    for workload in
        workloads::all().iter().filter(|workload| workload.family == "frames" && is_chosen(&workload.path()))
    {
        let scenes = gpus.each_ref().map(|gpu| workload.build(gpu));
        let [one, two] = median_times(&scenes, Scene::draw);
        let serial_ms = |_| {
            observer.take_parallel_time();
            let start = std::time::Instant::now();
            scenes[1].draw(1);
            (start.elapsed() - observer.take_parallel_time()).as_secs_f64() * 1e3
        };
        let serial = workloads::median((0..9).map(serial_ms).collect()) / one;
        let (name, speed_up, percent) = (workload.path(), one / two, 100.0 * serial);
        println!("{name:20} {one:9.2} {two:9.2} {speed_up:9.2} {percent:8.1}%");
    }
}

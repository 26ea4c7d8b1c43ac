//! nagapipe is a guest in its program, whatever that does with its threads, its libraries and its end.

use super::{assert_draws, assert_works, in_own_process, pipeline, status};
use crate::kit::{Gpu, LAVAPIPE, NAGAPIPE, settings};
use rayon::prelude::*;
use std::time::Duration;

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let looks = (0..600).take_while(|_| !holds()).inspect(|_| std::thread::sleep(Duration::from_millis(50)));
    assert!(looks.count() < 600, "it never happened that {what}");
}

/// Everything that the kernel counts of nagapipe's threads while they run or wake.
fn activity() -> Vec<String> {
    let read = |task: &std::fs::DirEntry, file| std::fs::read_to_string(task.path().join(file)).unwrap_or_default();
    let tasks = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    tasks
        .filter(|task| read(task, "comm").starts_with("nagapipe"))
        .map(|task| read(&task, "status") + &read(&task, "stat"))
        .collect()
}

#[test]
fn threads_start_with_the_first_work_sleep_after_it_and_end_with_the_device() {
    in_own_process(|| {
        let before = status("Threads");
        let (threads, timeout) = ("4".parse().unwrap(), "2".parse().unwrap());
        let gpu = Gpu::new(nagapipe::Settings { threads, timeout, ..settings() });
        assert_eq!(status("Threads"), before);
        assert_works(&gpu);
        assert!(activity().len() >= 2);
        // For longer than the watchdog's period.
        eventually("all slept", || {
            let earlier = activity();
            std::thread::sleep(Duration::from_millis(400));
            activity() == earlier
        });
        drop(gpu);
        eventually("all ended", || status("Threads") == before);
    });
}

/// A worker that waits in rayon takes its pool's other tasks, which would submit again under wgpu's locks.
#[test]
fn tasks_of_the_hosts_rayon_pool_may_submit() {
    let (sender, done) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let gpu = Gpu::new(nagapipe::Settings { threads: "7".parse().unwrap(), ..settings() });
        let pipeline = pipeline(&gpu, "", "for (var i = 0.0; i < position.x; i += 1.0) { red += i; }");
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        pool.install(|| (0..100).into_par_iter().with_max_len(1).for_each(|_| assert_draws(&gpu, &pipeline)));
        sender.send(())
    });
    done.recv_timeout(Duration::from_secs(40)).unwrap();
}

#[test]
fn a_thread_with_a_small_stack_may_submit() {
    let gpu = Gpu::new(settings());
    let pipeline = pipeline(&gpu, "", "for (var i = 0.0; i < position.x; i += 1.0) { red += i; }");
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(512 << 10);
        thread.spawn_scoped(scope, || assert_draws(&gpu, &pipeline)).unwrap();
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_hosts_floating_point_mode_is_ignored_and_kept() {
    fn swap_mode(mode: u32) -> u32 {
        let mut previous = 0u32;
        // SAFETY: the test does no arithmetic on floats in the changed mode.
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut previous, in(reg) &mode) };
        previous
    }
    const FLUSH_AND_ROUND_DOWN: u32 = 0x1F80 | 0x8040 | 0x2000;
    let wgsl = "@group(0) @binding(0) var<storage, read_write> values: array<f32>;
        @compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) { values[id.x] /= 3.0; }";
    let inputs = [1.0f32, 3e-40].repeat(20_000);
    let standard = swap_mode(FLUSH_AND_ROUND_DOWN);
    let gpu = Gpu::new(nagapipe::Settings { threads: "3".parse().unwrap(), ..settings() });
    let values = gpu.buffer(&inputs);
    gpu.compute(wgsl, &[values.as_entire_binding()], [20_000, 1, 1]);
    // The low bits only say which exceptions there have been.
    assert_eq!(swap_mode(standard) & !0x3F, FLUSH_AND_ROUND_DOWN);

    let expected = NAGAPIPE.buffer(&inputs);
    NAGAPIPE.compute(wgsl, &[expected.as_entire_binding()], [20_000, 1, 1]);
    let expected = NAGAPIPE.read_buffer::<u32>(&expected);
    assert!(expected[1] != 0 && gpu.read_buffer::<u32>(&values) == expected);
}

#[test]
fn another_llvm_in_the_process_does_no_harm() {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
    in_own_process(|| {
        // SAFETY: lavapipe, which brings the system's shared LLVM, is made to be loaded.
        std::mem::forget(unsafe { Library::open(Some("libvulkan_lvp.so"), RTLD_NOW | RTLD_GLOBAL) }.unwrap());
        [&LAVAPIPE, &NAGAPIPE, &LAVAPIPE].into_iter().for_each(|gpu| assert_works(gpu));
    });
}

fn start_compiling() {
    let long = |at| format!("red = sin(red * position.x + {at}.0);").repeat(12);
    std::mem::forget(Vec::from_iter((0..4).map(|at| pipeline(&NAGAPIPE, "", &long(at)))));
}

#[test]
fn a_program_may_exit_while_its_pipelines_compile() {
    in_own_process(|| {
        start_compiling();
        std::process::exit(0);
    });
}

/// Gives other threads the time to trip over what the exit has destroyed.
fn linger_at_exit() {
    extern "C" fn linger() {
        std::thread::sleep(Duration::from_millis(500));
    }
    // SAFETY: the handler only sleeps. It runs after those that LLVM registers later.
    unsafe { libc::atexit(linger) };
}

/// A scope, which some test harnesses run their tests in, does not wait for its threads' destructors.
#[test]
fn main_may_return_during_the_first_compilation_of_another_thread() {
    for _ in 0..8 {
        in_own_process(|| {
            linger_at_exit();
            let compute =
                "@group(0) @binding(0) var<storage, read_write> x: f32; @compute @workgroup_size(1) fn main()";
            let wgsl = format!("{compute} {{ {} }}", "x = sin(x);".repeat(40));
            let module = NAGAPIPE.shader(&wgsl);
            let start = || std::mem::forget(NAGAPIPE.compute_pipeline(&module, None, Default::default()));
            std::thread::scope(|scope| _ = scope.spawn(start));
        });
    }
}

#[test]
fn a_program_may_exit_while_another_threads_pipelines_compile() {
    in_own_process(|| {
        linger_at_exit();
        let (sender, started) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            assert_works(&NAGAPIPE);
            loop {
                start_compiling();
                _ = sender.send(());
            }
        });
        started.recv().unwrap();
        std::process::exit(0);
    });
}

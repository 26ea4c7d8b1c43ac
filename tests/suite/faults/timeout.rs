//! An endless loop loses its device, and nothing else does.

use super::{assert_works, draw, in_own_process, pipeline};
use crate::kit::{Gpu, NAGAPIPE, settings};
use nagapipe::{Settings, wgpu};
use std::sync::{Mutex, mpsc};

fn impatient(seconds: &str) -> Gpu {
    Gpu::new(Settings { timeout: seconds.parse().unwrap(), ..settings() })
}

/// `body` changes `value`, which starts as the invocation's index. Gives the last value that is written.
fn compute(gpu: &Gpu, body: &str, workgroups: u32) -> wgpu::Buffer {
    let wgsl = format!(
        "@group(0) @binding(0) var<storage, read_write> result: u32;
        @compute @workgroup_size(64) fn work(@builtin(local_invocation_index) index: u32) {{
            var value = index;
            {body}
            if index == 63u {{ result = value; }}
        }}"
    );
    let result = gpu.buffer(&[0u32]);
    gpu.compute(&wgsl, &[result.as_entire_binding()], [workgroups, 1, 1]);
    result
}

struct Log(Mutex<String>);

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        *self.0.lock().unwrap() += &record.args().to_string();
    }

    fn flush(&self) {}
}

#[test]
fn an_endless_loop_loses_the_device_and_is_named_and_a_new_device_works() {
    in_own_process(|| {
        static LOG: Log = Log(Mutex::new(String::new()));
        log::set_logger(&LOG).unwrap();
        log::set_max_level(log::LevelFilter::Error);
        type Run = fn(&Gpu);
        let cases: [(&str, Run); _] = [
            ("place", |gpu| _ = draw(gpu, &pipeline(gpu, "while corner.x >= 0.0 { corner.x += 1.0; }", ""), 999)),
            ("shade", |gpu| _ = draw(gpu, &pipeline(gpu, "", "while red < position.x { red *= red; }"), 1)),
            ("work", |gpu| _ = compute(gpu, "loop { }", 999)),
            ("work", |gpu| {
                _ = compute(gpu, "for (var i = 0u; i != 1u; i += 2u) { value++; workgroupBarrier(); }", 999)
            }),
        ];
        for (name, run) in cases {
            let (gpu, (sender, lost)) = (impatient("0.2"), mpsc::channel());
            gpu.device.set_device_lost_callback(move |reason, _| sender.send(reason).unwrap());
            run(&gpu);
            _ = gpu.device.poll(wgpu::PollType::wait_indefinitely());
            assert_eq!(lost.try_recv(), Ok(wgpu::DeviceLostReason::Unknown));
            let log = std::mem::take(&mut *LOG.0.lock().unwrap());
            assert!(log.contains(&format!("`{name}` ran for more than 200ms")), "{log}");
        }
        assert_works(&Gpu::new(settings()));
    });
}

#[test]
fn submit_returns_before_the_work_ends_and_a_timeout_lets_no_result_be_read() {
    let gpu = impatient("1");
    let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
    let copy =
        gpu.device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false });
    let result = compute(&gpu, "result = 1u; loop { }", 1);
    gpu.run(|encoder| encoder.copy_buffer_to_buffer(&result, 0, &copy, 0, None));
    let (sender, mapped) = mpsc::channel();
    copy.map_async(wgpu::MapMode::Read, .., move |result| sender.send(result).unwrap());
    assert!(mapped.try_recv().is_err(), "the submission waited");
    gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    assert!(mapped.try_recv().unwrap().is_err());
}

#[test]
fn time_spent_waiting_for_a_core_does_not_count() {
    in_own_process(|| {
        // SAFETY: zeros are an empty set, and the calls read and write only that.
        unsafe {
            let mut one_core = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut one_core);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&one_core), &one_core), 0);
        }
        // Each workgroup takes under a tenth of the limit, and all of them together more than the limit.
        let gpu = Gpu::new(Settings { timeout: "0.4".parse().unwrap(), threads: "64".parse().unwrap(), ..settings() });
        assert_counts(&gpu, 2_000_000, 64);
    });
}

fn assert_counts(gpu: &Gpu, turns: u32, workgroups: u32) {
    let body = format!("for (var i = 0u; i < {turns}u + index; i++) {{ value = (value ^ i) * 1664525u + 1u; }}");
    let expected = (0..turns + 63).fold(63u32, |value, i| (value ^ i).wrapping_mul(1_664_525).wrapping_add(1));
    assert_eq!(gpu.read_buffer::<u32>(&compute(gpu, &body, workgroups)), [expected]);
}

#[test]
fn a_loop_of_millions_of_turns_gives_the_right_answer() {
    assert_counts(&NAGAPIPE, 5_000_000, 1);
}

#[test]
#[ignore = "slow"]
fn a_large_job_never_trips_the_timeout() {
    assert_counts(&impatient("1"), 50_000, 20_000);
}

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

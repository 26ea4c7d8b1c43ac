//! The promise itself: under any settings, on any machine, the test scenes have the digests of `tests/digests.txt`.
//!
//! After a change that is meant to alter pictures, `make digests` rewrites the file.

mod scenes;

use crate::kit::settings;
use nagapipe::Settings;
use nagapipe::internal::jit::Target;
use nagapipe::settings::{Cache, Cpu, Registers, Threads, Tier, VectorWidth};
use std::io::Write;

const DIGESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/digests.txt");

fn digests(settings: &Settings) -> Vec<String> {
    let line = |(name, bytes): (String, Vec<u8>)| format!("{:.32} {name}\n", blake3::hash(&bytes).to_hex().as_str());
    scenes::draw(settings).into_iter().map(line).collect()
}

fn check(settings: &Settings) {
    let (committed, found) = (std::fs::read_to_string(DIGESTS).unwrap(), digests(settings));
    let changed: String = found.iter().filter(|line| !committed.contains(line.trim())).cloned().collect();
    assert!(changed.is_empty(), "other bytes with {settings:?}:\n{changed}If that is meant, run `make digests`.");
    assert_eq!(committed.lines().count(), found.len());
}

/// A machine that lacks the CPU level still checks the rest, and says so where the test's output is not held back.
fn choose(mut cpu: Cpu, vector_width: VectorWidth, registers: Registers, threads: usize) -> Settings {
    if Target::host(cpu, vector_width).is_err() {
        let warning = format!("warning: this CPU cannot run {cpu} code, so its digests are NOT checked\n");
        std::io::stderr().write_all(warning.as_bytes()).unwrap();
        cpu = Cpu::Native;
    }
    Settings { cpu, vector_width, registers, threads: Threads::new(threads).unwrap(), ..settings() }
}

#[test]
fn the_defaults_give_the_digests_with_an_empty_cache_and_a_full_one() {
    let folder = tempfile::tempdir().unwrap();
    (0..2).for_each(|_| check(&Settings { cache: Cache::Folder(folder.path().into()), ..Settings::default() }));
}

#[test]
fn the_baseline_gives_the_digests() {
    check(&Settings { tier: Tier::Baseline, ..settings() });
}

#[test]
fn plain_x86_64_on_one_thread_gives_the_digests() {
    check(&choose(Cpu::V1, VectorWidth::Bits128, Registers::One, 1));
}

#[test]
fn avx2_without_shortcuts_gives_the_digests() {
    check(&Settings { no_shortcuts: true, ..choose(Cpu::V3, VectorWidth::Bits256, Registers::Two, 2) });
}

#[test]
fn the_most_lanes_on_seven_threads_give_the_digests() {
    check(&choose(Cpu::V4, VectorWidth::Bits512, Registers::Four, 7));
}

#[test]
#[ignore = "slow: run by `make test-settings`"]
fn every_cpu_level_width_and_count_of_registers_gives_the_digests() {
    let mut others = [(1, false), (2, true), (7, false), (2, false), (7, true)].into_iter().cycle();
    for &cpu in Cpu::ALL.iter() {
        for (&width, &registers) in
            VectorWidth::ALL.iter().flat_map(|width| Registers::ALL[1..].iter().map(move |count| (width, count)))
        {
            let (threads, no_shortcuts) = others.next().unwrap();
            check(&Settings { no_shortcuts, ..choose(cpu, width, registers, threads) });
        }
    }
}

#[test]
#[ignore = "run by `make digests`"]
fn rewrite_the_digests() {
    std::fs::write(DIGESTS, digests(&settings()).concat()).unwrap();
}

//! The flags that override the `NAGAPIPE_*` variables.

use nagapipe::settings::{Cpu, Overrides, PerfMap, Registers, Threads, Timeout, WidthChoice};

#[derive(clap::Args)]
#[command(next_help_heading = "Settings, which never change a picture")]
pub struct SettingsOptions {
    /// Bits in a vector: 128, 256, 512, or native for the widest that the CPU has [default: 256] [env: NAGAPIPE_VECTOR_WIDTH]
    #[arg(long, global = true, value_name = "BITS")]
    vector_width: Option<WidthChoice>,
    /// Registers for each value: auto, 1, 2 or 4 [default: auto] [env: NAGAPIPE_REGISTERS]
    #[arg(long, global = true, value_name = "N")]
    registers: Option<Registers>,
    /// Worker threads [default: all cores] [env: NAGAPIPE_THREADS]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<Threads>,
    /// native, or x86-64 with no suffix, -v2, -v3 or -v4 [default: native] [env: NAGAPIPE_CPU]
    #[arg(long, global = true, value_name = "NAME")]
    cpu: Option<Cpu>,
    /// Where compiled code is kept, or `off` [default: in the user's cache folder] [env: NAGAPIPE_CACHE]
    #[arg(long, global = true, value_name = "FOLDER")]
    cache: Option<std::path::PathBuf>,
    /// How long one shader invocation may run, or 0 for no limit [default: 10] [env: NAGAPIPE_TIMEOUT]
    #[arg(long, global = true, value_name = "SECONDS")]
    timeout: Option<Timeout>,
    /// 1 names generated functions for `perf` [default: 0] [env: NAGAPIPE_PERF_MAP]
    #[arg(long, global = true, value_name = "0|1")]
    perf_map: Option<PerfMap>,
}

impl From<SettingsOptions> for Overrides {
    fn from(options: SettingsOptions) -> Self {
        let SettingsOptions { vector_width, registers, threads, cpu, cache, timeout, perf_map } = options;
        Overrides { vector_width, registers, threads, cpu, cache, timeout, perf_map }
    }
}

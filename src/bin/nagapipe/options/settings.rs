//! The flags that override the `NAGAPIPE_*` variables.

use nagapipe::Settings;
use nagapipe::settings::{Cpu, Overrides, Registers, Threads, Timeout, VectorWidth};

#[derive(clap::Args)]
#[command(next_help_heading = "Settings, which never change a picture")]
pub struct SettingsOptions {
    /// Bits in a vector: 128, 256 or 512 [default: 256] [env: NAGAPIPE_VECTOR_WIDTH]
    #[arg(long, global = true, value_name = "BITS")]
    pub vector_width: Option<VectorWidth>,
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
}

impl SettingsOptions {
    pub fn resolve(self) -> anyhow::Result<Settings> {
        let SettingsOptions { vector_width, registers, threads, cpu, cache, timeout } = self;
        Ok(Overrides { vector_width, registers, threads, cpu, cache, timeout }.over_env()?)
    }
}

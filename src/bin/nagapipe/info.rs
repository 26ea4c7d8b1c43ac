//! `nagapipe info`: what would draw, and how.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use nagapipe::{Settings, internal::device::Device, internal::jit::Target, settings::Overrides};

use crate::launch::{chain, driver::Driver};

/// Print the renderer, the CPU's features and the settings, and check what Vulkan and OpenGL programs need
#[derive(clap::Args)]
pub struct Arguments {
    /// Print only the path of the Vulkan manifest, for VK_DRIVER_FILES
    #[arg(long)]
    icd: bool,
    /// Print only the version of an API, as the environment has it
    #[arg(long, hide = true)]
    open: Option<chain::Api>,
}

/// The features of a CPU that shape the generated code.
const VECTOR_FEATURES: [&str; 9] = ["sse2", "sse4.2", "avx", "avx2", "fma", "f16c", "avx512f", "avx512bw", "neon"];

pub fn run(arguments: Arguments, settings: &Settings, flags: &Overrides) -> Result<ExitCode> {
    let mut out = io::stdout().lock();
    if arguments.icd {
        out.write_all(Driver::find()?.vulkan_manifest()?.as_os_str().as_encoded_bytes())?;
        writeln!(out)?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(api) = arguments.open {
        writeln!(out, "{}", api.open()?)?;
        return Ok(ExitCode::SUCCESS);
    }

    let target = Target::host(settings.cpu, settings.vector_width)?;
    let host = Target::host(Default::default(), settings.vector_width)?;
    let has = |name: &&str| host.features.split(',').any(|feature| feature.strip_prefix('+') == Some(name));
    let narrower = match target.register_bits {
        bits if bits < settings.vector_width.bits() => {
            format!(", on {bits}-bit registers: {} has no wider", target.cpu)
        }
        _ => String::new(),
    };
    let rows = [
        ("renderer", format!("nagapipe {} ({})", env!("CARGO_PKG_VERSION"), Device::describe(settings))),
        ("processor", format!("{} ({})", host.cpu, Vec::from_iter(VECTOR_FEATURES.into_iter().filter(has)).join(" "))),
        ("vector width", format!("{} bits{narrower}", settings.vector_width)),
        ("registers", settings.registers.to_string()),
        ("threads", settings.threads.to_string()),
        ("cpu", settings.cpu.to_string()),
        ("cache", settings.cache.to_string()),
        ("timeout", settings.timeout.0.map_or("none".into(), |_| format!("{} s", settings.timeout))),
    ];
    let links = chain::check(flags).into_iter();
    let rows =
        rows.into_iter().chain(links.map(|(name, link)| (name, link.unwrap_or_else(|cause| format!("{cause:#}")))));
    for (name, value) in rows {
        writeln!(out, "{name:<14} {value}")?;
    }
    Ok(ExitCode::SUCCESS)
}

//! `nagapipe compile`: prints what the JIT makes of a scene's shaders.

mod listing;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::ensure;
use nagapipe::Settings;
use nagapipe::internal::jit::{self, Architecture, Compiler, Form, Target};
use nagapipe::internal::observer::{Observer, Purpose, Record};
use nagapipe::internal::scene::{Files, Gpu, Player, Request};
use nagapipe::settings::Cpu;

use self::listing::Listing;
use crate::options::{Passes, SceneFiles, SceneOptions};
use crate::shaders;

const EXAMPLES: &str = "\
Examples:
  nagapipe compile demo.frag --emit ir
  nagapipe compile demo.frag --emit asm --cpu x86-64-v4 --vector-width 512
  nagapipe compile demo.wgsl --emit asm --target aarch64 --only fragment
  nagapipe compile demo.wgsl --emit llvm --passes 'default<O2>' --print-after-all";

/// Prints what the JIT makes of a scene's shaders, without running them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    files: SceneFiles,
    /// What to print
    #[arg(long, value_name = "FORM", default_value = "ir")]
    emit: Emit,
    /// The architecture [default: this machine's]
    #[arg(long, value_name = "NAME")]
    target: Option<TargetName>,
    /// The routines to print, such as `fragment` or `cover`, or `all` [default: your own shaders]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
    #[command(flatten)]
    passes: Passes,
    /// Prints LLVM's IR after each pass
    #[arg(long)]
    print_after_all: bool,
    #[command(flatten)]
    options: SceneOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// nagapipe's own IR, with how each value varies between lanes
    Ir,
    /// LLVM's IR after the passes
    Llvm,
    /// The machine code
    Asm,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TargetName {
    #[value(name = "x86-64", alias = "x86_64")]
    X86_64,
    #[value(alias = "arm64")]
    Aarch64,
}

pub fn run(arguments: &Arguments, settings: Settings) -> anyhow::Result<ExitCode> {
    let architecture = match arguments.target {
        Some(TargetName::X86_64) => Architecture::X86_64,
        Some(TargetName::Aarch64) => Architecture::Aarch64,
        None if settings.cpu == Cpu::Native => Architecture::HOST,
        None => Architecture::X86_64,
    };
    ensure!(
        architecture == Architecture::X86_64 || settings.cpu == Cpu::Native,
        "{} is not an aarch64 CPU",
        settings.cpu
    );
    jit::add_other_architecture();
    // LLVM prints only after a pass, and this one finds nothing to do.
    let passes = arguments.passes.checked()?.or(arguments.print_after_all.then(|| jit::Passes::new("dce")));
    let compiler = Compiler::new(Target::new(architecture, settings.cpu, settings.vector_width), passes);
    let records = chosen(routines(arguments, settings, compiler.target())?, &arguments.only)?;
    if arguments.print_after_all {
        jit::print_after_all_passes();
    }

    let mut out = io::stdout().lock();
    let comment = match (arguments.emit, architecture) {
        (Emit::Asm, Architecture::X86_64) => "#",
        (Emit::Asm, Architecture::Aarch64) => "//",
        _ => ";",
    };
    for Record { shader, routine, .. } in &records {
        let form = if arguments.emit == Emit::Asm { Form::Assembly } else { Form::LlvmIr };
        let compile = || compiler.compile(routine, routine.name, form);
        let (output, printed) = match arguments.emit {
            _ if arguments.print_after_all => {
                capturing_standard_error(compile).map(|(output, file)| (Some(output), Some(file)))?
            }
            Emit::Ir => (None, None),
            Emit::Llvm | Emit::Asm => (Some(compile()), None),
        };
        let output = output.transpose()?.map(|output| output.bytes).unwrap_or_default();
        let listing = match arguments.emit {
            Emit::Ir => Listing::of_ir(routine),
            Emit::Llvm => Listing::of_llvm(&String::from_utf8_lossy(&output), &routine.lines),
            Emit::Asm => Listing::of_assembly(&String::from_utf8_lossy(&output), comment, &routine.lines),
        };
        let of = shader.as_ref().map_or(String::new(), |shader| format!(" of {}", shader.escape_debug()));
        let Target { cpu, register_bits, .. } = compiler.target();
        writeln!(
            out,
            "{comment} {}{of}: {} lanes in {register_bits}-bit registers, for {cpu}",
            routine.name, routine.lanes
        )?;
        printed.map(|mut printed| io::copy(&mut printed, &mut out)).transpose()?;
        writeln!(out, "{}{comment} {}\n", listing.text, listing.counts())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// What a device builds for the scene's first frame. Only their lanes depend on the target, so any machine can make them.
fn routines(arguments: &Arguments, settings: Settings, target: &Target) -> anyhow::Result<Vec<Record>> {
    let request = Request { keeps_lines: true, ..arguments.files.required()? };
    let (options, observer) = (&arguments.options, Arc::new(Observer::new(Purpose::Inspect, None)));
    let scene = options.load(&request, &mut Files::default(), &settings)?;
    let settings = Settings { cpu: Cpu::Native, has_spare_registers: Some(target.has_spare_registers()), ..settings };
    let instance = nagapipe::internal::observed_instance(settings, Some(observer.clone()));
    Player::new(&Gpu::open(&instance)?, scene, options.canvas())?.draw(&options.moment(0))?;
    Ok(observer.take_records()?)
}

fn chosen(mut records: Vec<Record>, only: &[String]) -> anyhow::Result<Vec<Record>> {
    let known: std::collections::BTreeSet<_> =
        records.iter().map(|record| record.routine.name).chain(["all"]).collect();
    if let Some(unknown) = only.iter().find(|name| !known.contains(name.as_str())) {
        anyhow::bail!("the scene has no routine `{unknown}`: use one of {}", Vec::from_iter(known).join(", "));
    }
    if only.is_empty() {
        return Ok(shaders::own_records(records));
    }
    records.retain(|record| only.iter().any(|name| name == "all" || name == record.routine.name));
    Ok(records)
}

/// LLVM can print between its passes only to standard error, and ends the process if that is a pipe which closes.
fn capturing_standard_error<T>(work: impl FnOnce() -> T) -> io::Result<(T, File)> {
    // SAFETY: both descriptors are open.
    let redirect = |to: &dyn AsRawFd| _ = unsafe { libc::dup2(to.as_raw_fd(), libc::STDERR_FILENO) };
    let (mut captured, original) = (tempfile::tempfile()?, io::stderr().as_fd().try_clone_to_owned()?);
    redirect(&captured);
    let result = work();
    redirect(&original);
    captured.rewind()?;
    Ok((result, captured))
}

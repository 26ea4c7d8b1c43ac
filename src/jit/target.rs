//! The machine that code is generated for.

use super::Error;
use crate::settings::{Cpu, VectorWidth};
use inkwell::targets::TargetMachine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    X86_64,
    Aarch64,
}

impl Architecture {
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::Aarch64 } else { Self::X86_64 };
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub architecture: Architecture,
    /// LLVM's name for the CPU, and its features beyond those that the name implies.
    pub cpu: String,
    pub features: String,
    /// The chosen width, or the CPU's widest if that is less.
    pub register_bits: u32,
    pub has_mask_registers: bool,
}

/// What each x86-64 level adds to the one before.
const LEVELS: [(Cpu, &[&str]); 3] = [
    (Cpu::V2, &["sse4.2", "ssse3", "popcnt", "cx16"]),
    (Cpu::V3, &["avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"]),
    (Cpu::V4, &["avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"]),
];

/// The highest x86-64 level that this machine has.
fn host_level(features: &str) -> Cpu {
    let has = |name: &&str| features.split(',').any(|feature| feature.strip_prefix('+') == Some(name));
    LEVELS.iter().take_while(|(_, needs)| needs.iter().all(has)).last().map_or(Cpu::V1, |(level, _)| *level)
}

impl Target {
    /// A target whose code runs on this machine.
    pub fn host(cpu: Cpu, width: VectorWidth) -> Result<Self, Error> {
        let level = host_level(&TargetMachine::get_host_cpu_features().to_string_lossy());
        if cpu > level || (cpu != Cpu::Native && Architecture::HOST != Architecture::X86_64) {
            return Err(Error::Cpu(cpu));
        }
        Ok(Self::new(Architecture::HOST, cpu, width))
    }

    /// Any target, to look at its code. `Native` on another architecture is that one's baseline.
    pub fn new(architecture: Architecture, cpu: Cpu, width: VectorWidth) -> Self {
        let (name, features) = match (architecture, cpu) {
            (_, Cpu::Native) if architecture == Architecture::HOST => {
                (TargetMachine::get_host_cpu_name().to_string(), TargetMachine::get_host_cpu_features().to_string())
            }
            (Architecture::Aarch64, _) => ("generic".into(), "+neon".into()),
            (Architecture::X86_64, Cpu::Native) => (Cpu::V1.name().into(), String::new()),
            (Architecture::X86_64, level) => (level.name().into(), String::new()),
        };
        let level =
            if cpu == Cpu::Native || architecture == Architecture::Aarch64 { host_level(&features) } else { cpu };
        let widest = match level {
            Cpu::V4 => 512,
            Cpu::V3 => 256,
            _ => 128,
        };
        Target {
            architecture,
            cpu: name,
            features,
            register_bits: width.bits().min(widest),
            has_mask_registers: level == Cpu::V4,
        }
    }

    /// Whether a short shader gains from more lanes than usual. AVX-512 doubles the number of registers at every width,
    /// but at 512 bits further lanes would idle.
    pub fn has_spare_registers(&self) -> bool {
        self.has_mask_registers && self.register_bits < 512
    }

    pub fn triple(&self) -> String {
        match self.architecture {
            host if host == Architecture::HOST => TargetMachine::get_default_triple().as_str().to_string_lossy().into(),
            Architecture::X86_64 => "x86_64-unknown-linux-gnu".into(),
            Architecture::Aarch64 => "aarch64-unknown-linux-gnu".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::WidthChoice;

    #[test]
    fn the_native_width_is_the_widest_that_code_is_generated_for() {
        for &cpu in Cpu::ALL {
            if let Ok(widest) = Target::host(cpu, VectorWidth::Bits512) {
                assert_eq!(WidthChoice::Native.on(cpu).bits(), widest.register_bits, "{cpu}");
            }
        }
    }
}

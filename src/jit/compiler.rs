//! Runs LLVM: from an optimised routine to LLVM IR, assembly or a position-independent object.

use super::{Architecture, Error, Target, emit};
use crate::ir::Routine;
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, TargetMachine, TargetTriple};
use parking_lot::Mutex;
use std::sync::Once;

/// The routine is optimised already and the emitter drops dead code, so with these passes an object runs none at all.
pub const DEFAULT_PASSES: &str = "dce";

/// What a routine is turned into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    LlvmIr,
    Assembly,
    Object,
}

pub struct Output {
    pub bytes: Vec<u8>,
    pub scratch_bytes: u32,
}

pub struct Compiler {
    target: Target,
    passes: String,
    /// Setting a machine up takes about as long as compiling a small routine, so they are used again.
    idle: Mutex<Vec<Machine>>,
}

struct Machine(TargetMachine);

// SAFETY: a target machine belongs to no thread, and the pool lends it to one at a time.
unsafe impl Send for Machine {}

/// Registers an architecture with LLVM, which is not safe to do while it is in use.
pub(super) fn initialize(architecture: Architecture) {
    static DONE: [Once; 2] = [Once::new(), Once::new()];
    let config = InitializationConfig { asm_parser: false, disassembler: false, ..Default::default() };
    DONE[architecture as usize].call_once(|| match architecture {
        // Only the command prints another machine's code, and a code generator that is linked costs memory.
        #[cfg(any(target_arch = "x86_64", feature = "command"))]
        Architecture::X86_64 => inkwell::targets::Target::initialize_x86(&config),
        #[cfg(any(target_arch = "aarch64", feature = "command"))]
        Architecture::Aarch64 => inkwell::targets::Target::initialize_aarch64(&config),
        #[cfg(not(feature = "command"))]
        _ => {}
    });
}

/// Makes LLVM print its IR to standard error after each pass, from now on and in the whole process.
pub fn print_after_all_passes() {
    static DONE: Once = Once::new();
    let arguments = [c"nagapipe".as_ptr(), c"-print-after-all".as_ptr()];
    // SAFETY: the strings are static and end in a NUL, and options are parsed only once.
    DONE.call_once(|| unsafe {
        inkwell::llvm_sys::support::LLVMParseCommandLineOptions(2, arguments.as_ptr(), c"".as_ptr())
    });
}

impl Compiler {
    /// `passes` is a pipeline in the syntax of LLVM's `opt`.
    pub fn new(target: Target, passes: &str) -> Self {
        Compiler { target, passes: passes.into(), idle: Mutex::default() }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn passes(&self) -> &str {
        &self.passes
    }

    /// Compiles an optimised routine as the function `symbol`.
    pub fn compile(&self, routine: &Routine, symbol: &str, form: Form) -> Result<Output, Error> {
        let idle = self.idle.lock().pop();
        let machine = idle.map_or_else(|| self.machine(), Ok)?;
        let context = Context::create();
        let module = context.create_module(routine.name);
        module.set_triple(&machine.0.get_triple());
        module.set_data_layout(&machine.0.get_target_data().get_data_layout());
        let scratch_bytes = emit::emit(&context, &module, &self.target, routine, symbol);
        let bytes = self.finish(&module, &machine.0, form)?;
        self.idle.lock().push(machine);
        Ok(Output { bytes, scratch_bytes })
    }

    fn finish(&self, module: &Module, machine: &TargetMachine, form: Form) -> Result<Vec<u8>, Error> {
        // Bad IR would end the process later on.
        module.verify().map_err(|message| Error::Llvm(message.to_string()))?;
        #[cfg(feature = "command")]
        if self.passes != DEFAULT_PASSES || form != Form::Object {
            let passes = module.run_passes(&self.passes, machine, inkwell::passes::PassBuilderOptions::create());
            passes.map_err(|message| Error::Passes { passes: self.passes.clone(), cause: message.to_string() })?;
        }
        let file_type = match form {
            Form::LlvmIr => return Ok(module.print_to_string().to_bytes().to_vec()),
            Form::Assembly => FileType::Assembly,
            Form::Object => FileType::Object,
        };
        let buffer =
            machine.write_to_memory_buffer(module, file_type).map_err(|message| Error::Llvm(message.to_string()))?;
        Ok(buffer.as_slice().to_vec())
    }

    fn machine(&self) -> Result<Machine, Error> {
        let Target { architecture, cpu, features, .. } = &self.target;
        initialize(*architecture);
        let triple = TargetTriple::create(&self.target.triple());
        let target =
            inkwell::targets::Target::from_triple(&triple).map_err(|message| Error::Llvm(message.to_string()))?;
        let machine = target.create_target_machine(
            &triple,
            cpu,
            features,
            OptimizationLevel::Less,
            RelocMode::PIC,
            CodeModel::Small,
        );
        machine.map(Machine).ok_or_else(|| Error::Llvm(format!("no code generator for {triple}")))
    }
}

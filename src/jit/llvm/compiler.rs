//! Runs LLVM: from an optimised routine to LLVM IR, assembly or a position-independent object.

use super::lines::LineTable;
use super::module::add_routine;
use super::study::Passes;
use crate::ir::Routine;
use crate::jit::{Error, Target};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::module::Module;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, TargetMachine, TargetTriple};
use parking_lot::Mutex;
use std::ffi::CStr;
use std::sync::Once;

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
    passes: Option<Passes>,
    /// Setting a machine up takes about as long as compiling a small routine, so they are used again.
    idle: Mutex<Vec<Machine>>,
}

struct Machine(TargetMachine);

// SAFETY: a target machine belongs to no thread, and the pool lends it to one at a time.
unsafe impl Send for Machine {}

pub(super) const TARGET_PARTS: InitializationConfig = InitializationConfig {
    asm_parser: false,
    asm_printer: true,
    base: true,
    disassembler: false,
    info: true,
    machine_code: true,
};

/// Where LLVM's scheduler sees too few free registers, it runs a value's registers one after the other, and each chain
/// then waits for itself. That is rarer if no constant is hoisted out of a loop, and if it works from both ends.
const X86_SCHEDULING: [&CStr; 2] = [
    c"-disable-machine-licm",
    if cfg!(feature = "core-llvm-19") { c"-misched-bottomup=false" } else { c"-misched-prera-direction=bidirectional" },
];

/// Registers this machine's architecture with LLVM, which is not safe to do while it is in use.
pub(super) fn initialize() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        #[cfg(target_arch = "x86_64")]
        inkwell::targets::Target::initialize_x86(&TARGET_PARTS);
        #[cfg(target_arch = "aarch64")]
        inkwell::targets::Target::initialize_aarch64(&TARGET_PARTS);
        set_options(if cfg!(target_arch = "x86_64") { &X86_SCHEDULING } else { &[] });
    });
}

/// Sets options as LLVM's tools take them, for the whole process.
pub(super) fn set_options(options: &[&'static CStr]) {
    let arguments = Vec::from_iter([c"nagapipe"].iter().chain(options).map(|argument| argument.as_ptr()));
    // SAFETY: there are that many strings, which are static and end in a NUL.
    unsafe { LLVMParseCommandLineOptions(arguments.len() as i32, arguments.as_ptr(), c"".as_ptr()) };
}

impl Compiler {
    /// Routines are optimised already and the emitter drops dead code, so they need no `passes`.
    pub fn new(target: Target, passes: Option<Passes>) -> Self {
        Compiler { target, passes, idle: Mutex::default() }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn passes(&self) -> Option<&str> {
        self.passes.as_ref().map(Passes::pipeline)
    }

    /// Compiles an optimised routine as the function `symbol`.
    pub fn compile(&self, routine: &Routine, symbol: &str, form: Form) -> Result<Output, Error> {
        let idle = self.idle.lock().pop();
        let machine = idle.map_or_else(|| self.machine(), Ok)?;
        let context = Context::create();
        let module = context.create_module(routine.name);
        module.set_triple(&machine.0.get_triple());
        module.set_data_layout(&machine.0.get_target_data().get_data_layout());
        let is_marked = form != Form::Object && !routine.lines.is_empty();
        let line_table = is_marked.then(|| LineTable::new(&context, &module));
        let scratch_bytes = add_routine(&context, &module, &self.target, routine, symbol, line_table);
        let bytes = self.finish(&module, &machine.0, form)?;
        self.idle.lock().push(machine);
        Ok(Output { bytes, scratch_bytes })
    }

    fn finish(&self, module: &Module, machine: &TargetMachine, form: Form) -> Result<Vec<u8>, Error> {
        // Bad IR would end the process later on.
        module.verify().map_err(|message| Error::Llvm(message.to_string()))?;
        if let Some(passes) = &self.passes {
            passes.run(module, machine)?;
        }
        let file_type = match form {
            Form::LlvmIr => return Ok(module.print_to_string().to_bytes().to_vec()),
            Form::Assembly => {
                // Its comments say which instructions spill.
                machine.set_asm_verbosity(true);
                FileType::Assembly
            }
            Form::Object => FileType::Object,
        };
        let buffer =
            machine.write_to_memory_buffer(module, file_type).map_err(|message| Error::Llvm(message.to_string()))?;
        Ok(buffer.as_slice().to_vec())
    }

    fn machine(&self) -> Result<Machine, Error> {
        let Target { cpu, features, .. } = &self.target;
        initialize();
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

//! Adds a routine's functions to a module.

use super::builder::Llvm;
use super::function::{FAST_CALLING_CONVENTION, Function, llvm_type};
use super::lines::LineTable;
use crate::ir::Routine;
use crate::jit::Target;
use crate::jit::emit::{CompilationUnit, RegType};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::types::BasicMetadataTypeEnum;
use inkwell::values::FunctionValue;

/// Adds `routine` as the function `symbol`. Gives the bytes of scratch memory that it needs.
pub fn add_routine<'c>(
    context: &'c Context,
    module: &Module<'c>,
    target: &Target,
    routine: &Routine,
    symbol: &str,
    line_table: Option<LineTable<'c>>,
) -> u32 {
    for other in routine.others() {
        add_routine(context, module, target, other, other.name, None);
        module.get_function(other.name).expect("it has just been added").set_linkage(Linkage::Internal);
    }
    let unit = CompilationUnit::new(routine, target.register_bits);
    let declare = |name: &str, ty, linkage| {
        let function = module.add_function(name, ty, Some(linkage));
        line_table.iter().for_each(|table| table.describe(function));
        add_attributes(context, target, function);
        function
    };
    let types = |types: Vec<RegType>| types.into_iter().map(|ty| llvm_type(context, target, unit.width, ty));
    // Every function starts with the addresses of the arguments and of scratch memory.
    let addresses = [BasicMetadataTypeEnum::from(context.ptr_type(Default::default())); 2];
    let declare_subroutine = |(at, subroutine)| {
        let own = types(unit.parameter_types(subroutine)).map(Into::into);
        let results = context.struct_type(&Vec::from_iter(types(unit.result_types(subroutine))), false);
        let ty = results.fn_type(&Vec::from_iter(addresses.into_iter().chain(own)), false);
        let function = declare(&format!("{symbol}_{at}"), ty, Linkage::Internal);
        function.set_call_conventions(FAST_CALLING_CONVENTION);
        function
    };
    let subroutines = Vec::from_iter(routine.subroutines.iter().enumerate().map(declare_subroutine));
    let begin = |function| Function {
        llvm: Llvm::new(context, module, function),
        target,
        width: unit.width,
        routine_name: routine.name,
        subroutines: &subroutines,
        line_table: line_table.as_ref(),
        stored_halves: Default::default(),
        loaded_pairs: Default::default(),
    };
    for (subroutine, &declared) in routine.subroutines.iter().zip(&subroutines) {
        let function = begin(declared);
        unit.emit_subroutine(subroutine, &function);
        function.llvm.finish();
    }
    let function = begin(declare(symbol, context.void_type().fn_type(&addresses, false), Linkage::External));
    let scratch_bytes = unit.emit_body(&function);
    function.llvm.finish();
    scratch_bytes
}

fn add_attributes(context: &Context, target: &Target, function: FunctionValue) {
    let add = |attribute| function.add_attribute(AttributeLoc::Function, attribute);
    // It takes both to hold AVX-512 to narrower registers.
    for key in ["prefer-vector-width", "min-legal-vector-width"] {
        add(context.create_string_attribute(key, &target.register_bits.to_string()));
    }
    // Without probes, a large frame could step over the stack's guard page.
    add(context.create_string_attribute("probe-stack", "inline-asm"));
    // LLVM does not align the stack for spills alone, and one that lies across two lines or pages is slow.
    for (name, value) in [("nounwind", 0), ("noinline", 0), ("alignstack", target.register_bits / 8)] {
        add(context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value.into()));
    }
}

//! Debug information for listings. Its "lines" are a routine's own numbers for its source lines.

use inkwell::context::Context;
use inkwell::debug_info::{
    AsDIScope, DIFile, DIFlags, DIFlagsConstants, DWARFEmissionKind, DWARFSourceLanguage, DebugInfoBuilder,
    debug_metadata_version,
};
use inkwell::module::{FlagBehavior, Module};
use inkwell::values::FunctionValue;

use super::builder::Llvm;

/// The module's information is complete once this is dropped.
pub struct LineTable<'c> {
    builder: DebugInfoBuilder<'c>,
    file: DIFile<'c>,
}

impl<'c> LineTable<'c> {
    pub fn new(context: &'c Context, module: &Module<'c>) -> Self {
        let version = context.i32_type().const_int(debug_metadata_version().into(), false);
        module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
        let (language, kind) = (DWARFSourceLanguage::C, DWARFEmissionKind::LineTablesOnly);
        let (builder, unit) = module.create_debug_info_builder(
            true, language, "shader", "", "", true, "", 0, "", kind, 0, false, false, "", "",
        );
        Self { builder, file: unit.get_file() }
    }

    pub fn describe(&self, function: FunctionValue<'c>) {
        let Self { builder, file } = self;
        let ty = builder.create_subroutine_type(*file, None, &[], DIFlags::ZERO);
        let name = function.get_name().to_string_lossy();
        let scope = file.as_debug_info_scope();
        function.set_subprogram(builder.create_function(
            scope,
            &name,
            None,
            *file,
            0,
            ty,
            false,
            true,
            0,
            DIFlags::ZERO,
            true,
        ));
    }

    /// Marks what is emitted from now on.
    pub fn set_line(&self, llvm: &Llvm<'_, 'c>, line: u32) {
        let Some(function) = llvm.function.get_subprogram() else { return };
        let place = self.builder.create_debug_location(llvm.context, line, 0, function.as_debug_info_scope(), None);
        llvm.builder.set_current_debug_location(place);
    }
}

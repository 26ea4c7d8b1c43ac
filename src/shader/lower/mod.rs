//! Records one invocation of a program, instruction by instruction, with every value split into scalars.
//!
//! Operands are checked as they are read, so that no input can make the builder panic.

mod access;
mod address;
mod array;
mod atomic;
mod buffer;
mod call;
mod check;
mod control;
mod cooperative;
mod derivative;
mod elements;
mod heat;
mod image;
mod memo;
mod mesh;
mod primitive;
mod ray;
mod subgroup;
mod value;
mod variable;

use super::error::{Result, invalid};
use super::math::Float;
use super::operations::{self, Operand};
use super::program::{Fusion, Program};
use super::spirv::{Id, Instruction};
use super::{Environment, Outputs, limits, math};
use crate::ir::{Bool, Builder, Label, SubroutineId, Var, Word};
pub use heat::HeatMap;
use rspirv::spirv::{GlslStd450Op, Op};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use value::Value;

struct Lowering<'a, 'f> {
    program: &'a Program,
    f: &'f Builder,
    environment: &'a mut dyn Environment<'f>,
    /// No function calls itself, so each id has one value at a time.
    values: FxHashMap<Id, Value<'a, 'f>>,
    phis: FxHashMap<Id, Var<'f, Vec<Word<'f>>>>,
    /// The memory of the variables that are too large for registers.
    arrays: FxHashMap<Id, array::Array<'f>>,
    queries: Option<ray::Queries<'f>>,
    subroutines: FxHashMap<call::Variant, SubroutineId>,
    memos_left: Cell<usize>,
    frame: control::Frame<'a, 'f>,
    /// Where a lane goes that has nothing left to do: the end of the entry point or of the subroutine.
    stop: Option<Label>,
    discarded: Var<'f, Bool<'f>>,
    /// The discarded lanes that count as ended, though they may go on as helpers.
    terminated: Var<'f, Bool<'f>>,
    depth: usize,
    /// The instructions and scalars handled so far, and the builder's size before the first.
    work: usize,
    first_value: usize,
}

pub fn lower<'f>(program: &Program, f: &'f Builder, environment: &mut dyn Environment<'f>) -> Result<Outputs<'f>> {
    let mut lowering = Lowering {
        program,
        f,
        environment,
        values: FxHashMap::default(),
        phis: FxHashMap::default(),
        arrays: FxHashMap::default(),
        queries: None,
        subroutines: FxHashMap::default(),
        memos_left: memo::budget(&program.module).into(),
        frame: control::Frame::default(),
        stop: None,
        discarded: f.var(f.constant(false)),
        terminated: f.var(f.constant(false)),
        depth: 0,
        work: 0,
        first_value: f.size(),
    };
    f.set_lines(program.lines.all.clone());
    lowering.declare_globals()?;
    let entry = program.functions.get(program.entry)?;
    if !entry.parameters.is_empty() {
        return Err(invalid("the entry point has parameters"));
    }
    lowering.until_stopped(|this| this.inline(entry))?;
    f.set_line(0);
    lowering.pay_debts();
    lowering.outputs().inspect(|outputs| lowering.check_outputs(outputs))
}

impl<'a, 'f> Lowering<'a, 'f> {
    fn spend(&mut self, work: usize) -> Result<()> {
        self.work += work;
        limits::OPERATIONS.check(self.work / 4 + self.f.size() - self.first_value)
    }

    fn instruction(&mut self, instruction: &'a Instruction) -> Result<()> {
        use Op::*;
        self.spend(1)?;
        let at = self.program.module.instructions.element_offset(instruction);
        at.into_iter().for_each(|at| self.f.set_line(self.program.lines.of_instruction[at]));
        match instruction.op {
            Nop | Line | NoLine | AssumeTrueKHR => Ok(()),
            Undef => self.define(instruction, self.zeros(self.result_type(instruction)?)?),
            Phi => self.phi(instruction),
            CopyObject | ExpectKHR => self.value(instruction.arg(0)?).map(|value| self.name(instruction.id, value)),
            Variable => self.declare_local(instruction),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                self.access_chain(instruction)
            }
            PtrDiff => self.pointer_difference(instruction),
            Load | Store | CopyMemory => self.load_or_store(instruction),
            ArrayLength => self.array_length(instruction),
            CompositeConstruct | CompositeExtract | CompositeInsert | VectorShuffle | CopyLogical => {
                self.composite(instruction)
            }
            CompositeConstructReplicateEXT => self.composite(instruction),
            ExtInst | ExtInstWithForwardRefsKHR => self.built_in_function(instruction),
            FunctionCall => self.call(instruction),
            MemoryBarrier => self.memory_barrier(instruction.arg(0)?, instruction.arg(1)?),
            ControlBarrier => self.barrier(instruction),
            EmitVertex | EmitStreamVertex | EndPrimitive | EndStreamPrimitive => self.emit(instruction),
            EmitMeshTasksEXT => self.launch_meshes(instruction),
            SetMeshOutputsEXT => self.set_mesh_outputs(instruction),
            CooperativeMatrixLengthKHR => self.matrix_length(instruction),
            _ if instruction.is_cooperative() => self.cooperate(instruction),
            // The stage runs whole invocations in turn.
            BeginInvocationInterlockEXT | EndInvocationInterlockEXT => Ok(()),
            DemoteToHelperInvocation => {
                self.demote();
                Ok(())
            }
            IsHelperInvocationEXT => self.is_helper().and_then(|helper| self.define(instruction, vec![helper.word()])),
            DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse => {
                self.derivative(instruction)
            }
            SampledImage | Image | ImageTexelPointer => self.handle_instruction(instruction),
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLod | ImageQueryLevels | ImageQuerySamples => {
                self.image_instruction(instruction)
            }
            _ if instruction.image_mask_position().is_some() => self.image_instruction(instruction),
            _ if instruction.is_ray_query() => self.ray_query(instruction),
            _ if instruction.is_atomic() => self.atomic(instruction),
            _ if instruction.is_subgroup_operation() => self.subgroup(instruction),
            _ if instruction.ty == 0 => Err(instruction.unsupported()),
            _ => self.compute(instruction),
        }
    }

    fn compute(&mut self, instruction: &Instruction) -> Result<()> {
        let ty = self.result_type(instruction)?;
        if self.is_checked() && matches!(instruction.op, Op::VectorExtractDynamic | Op::VectorInsertDynamic) {
            let index =
                self.index(instruction.arg(if instruction.op == Op::VectorExtractDynamic { 1 } else { 2 })?)?;
            let vector = self.data(instruction.arg(0)?)?;
            self.check_index(vector.ty, index);
        }
        if self.program.reciprocal_divisions.contains(&instruction.id) {
            return self.define_by(instruction, instruction.ids(), |x| x.two(|a: Float, b: Float| a * (1.0 / b)));
        }
        let operands = self.operands(instruction.ids())?;
        let words = match self.program.fusions.get(&instruction.id) {
            Some(fusions) => self.fused_sum(instruction, &operands, fusions)?,
            None => operations::compute(ty, &self.arguments(instruction, &operands))?,
        };
        self.define(instruction, words)
    }

    fn fused_sum(
        &mut self,
        sum: &Instruction,
        terms: &[Operand<'a, Word<'f>>],
        fusions: &[Option<Fusion>],
    ) -> Result<Vec<Word<'f>>> {
        // A scalar factor counts for every component.
        let scalar = |Operand { ty, parts }: &Operand<'a, Word<'f>>, at: usize| Operand {
            ty,
            parts: parts.iter().cycle().skip(at).take(1).copied().collect(),
        };
        let is_sum = sum.op == Op::FAdd;
        let mut words = Vec::new();
        for (at, fusion) in fusions.iter().enumerate() {
            let Some(Fusion { product, side }) = *fusion else {
                let operands = [&terms[0], &terms[1]].map(|term| scalar(term, at));
                words.extend(
                    self.arguments(sum, &operands).two(|a: Float, b: Float| if is_sum { a + b } else { a - b })?,
                );
                continue;
            };
            let factors = self.operands(product.factors)?;
            let [a, b] = [&factors[0], &factors[1]].map(|factor| scalar(factor, product.component));
            let fused = |a: Float<'f>, b: Float<'f>, term: Float<'f>| match (is_sum, side) {
                (true, _) => math::multiply_add(a, b, term),
                (false, 0) => math::multiply_add(a, b, -term),
                (false, _) => math::multiply_add(a, -b, term),
            };
            words.extend(self.arguments(sum, &[a, b, scalar(&terms[1 - side], at)]).three(fused)?);
        }
        operations::rounded(self.result_type(sum)?, words)
    }

    fn built_in_function(&mut self, instruction: &Instruction) -> Result<()> {
        use GlslStd450Op::*;
        let Some(function) = self.program.module.built_in_function(instruction)? else { return Ok(()) };
        if matches!(function, InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset) {
            return self.interpolate(instruction, function);
        }
        if let Some(&operands) = self.program.powers.get(&instruction.id) {
            return self.define_by(instruction, operands, |x| x.two(math::pow));
        }
        let gives_through_pointer = matches!(function, Modf | Frexp);
        let operands = self.operands(instruction.ids().skip(1).take(if gives_through_pointer { 1 } else { 3 }))?;
        let arguments = self.arguments(instruction, &operands);
        let compute = || operations::built_in(function, self.result_type(instruction)?, &arguments);
        let mut words = self.remembered(instruction, &operands, compute)?;
        if gives_through_pointer {
            let pointer = self.pointer(instruction.arg(3)?)?;
            let second = operations::rounded(pointer.ty, words.split_off(words.len() / 2))?;
            self.store(&pointer, &second)?;
        }
        self.define(instruction, words)
    }

    fn composite(&mut self, instruction: &Instruction) -> Result<()> {
        if instruction.op == Op::CompositeExtract
            && let Value::Deferred(mut pointer) = self.value(instruction.arg(0)?)?
        {
            for &index in instruction.rest(1) {
                pointer = self.step(pointer, self.f.constant(index))?;
            }
            return self.load_or_defer(pointer).map(|value| self.name(instruction.id, value));
        }
        let operands = instruction.ids().map(|id| self.data(id)).collect::<Result<Vec<_>>>()?;
        let parts = operations::rearrange(instruction, self.result_type(instruction)?, &operands)?;
        self.define_scalars(instruction, parts.ok_or_else(|| instruction.mismatch())?)
    }
}

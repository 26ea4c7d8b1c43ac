//! What looks at other lanes: derivatives, and subgroups, which are quads at every vector width.

use super::Lowering;
use super::value::{from_bits, to_bits};
use crate::ir::{Bool, F32, U32, Word};
use crate::shader::error::{Result, invalid};
use crate::shader::operations::{self, Arguments};
use crate::shader::spirv::Instruction;
use crate::shader::{BuiltIn, Stage};
use rspirv::spirv::{BuiltIn as Spirv, Op};

const SUBGROUP_SIZE: u32 = 4;

impl<'f> Lowering<'_, 'f> {
    pub fn derivative(&mut self, instruction: &Instruction) -> Result<()> {
        use Op::*;
        if self.program.stage != Stage::Fragment {
            return Err(invalid("only a fragment shader has derivatives"));
        }
        let [left, right, top, bottom] = match instruction.op {
            DPdxCoarse | DPdyCoarse | FwidthCoarse => [[0; 4], [1; 4], [0; 4], [2; 4]],
            _ => [[0, 0, 2, 2], [1, 1, 3, 3], [0, 1, 0, 1], [2, 3, 2, 3]],
        };
        let derivative = |x: F32<'f>| {
            let (along_x, along_y) = (x.quad(right) - x.quad(left), x.quad(bottom) - x.quad(top));
            match instruction.op {
                DPdx | DPdxFine | DPdxCoarse => along_x,
                DPdy | DPdyFine | DPdyCoarse => along_y,
                _ => along_x.abs() + along_y.abs(),
            }
        };
        let operands = self.operands(instruction.ids())?;
        let words = Arguments { instruction, operands: &operands }.one(derivative)?;
        self.define(instruction, operations::rounded(self.result_type(instruction)?, words))
    }

    /// The basic, vote, shuffle and quad operations.
    pub fn subgroup(&mut self, instruction: &Instruction) -> Result<()> {
        use Op::*;
        let (f, lane) = (self.f, self.lane_in_subgroup());
        let anywhere = |holds: Bool<'f>| (f.active() & holds).any_in_quad();
        let first_active =
            (0..3).rfold(f.constant(3), |later, at| f.active().quad([at; 4]).select(u32::from(at), later));
        let mut number = || self.scalar::<u32>(instruction.arg(2)?);
        let source = match instruction.op {
            GroupNonUniformElect => return self.define(instruction, vec![lane.eq(first_active).word()]),
            GroupNonUniformAny | GroupNonUniformAll => {
                let holds = self.scalar::<bool>(instruction.arg(1)?)?;
                let vote = if instruction.op == GroupNonUniformAny { anywhere(holds) } else { !anywhere(!holds) };
                return self.define(instruction, vec![vote.word()]);
            }
            GroupNonUniformBroadcastFirst => first_active,
            GroupNonUniformBroadcast | GroupNonUniformShuffle | GroupNonUniformQuadBroadcast => number()?,
            GroupNonUniformShuffleXor => lane ^ number()?,
            GroupNonUniformShuffleUp => lane - number()?,
            GroupNonUniformShuffleDown => lane + number()?,
            GroupNonUniformQuadSwap => lane ^ (number()? + 1),
            _ => return Err(instruction.unsupported()),
        };
        let (words, kind) = (self.words(instruction.arg(1)?)?, self.result_type(instruction)?.kind);
        // An inactive lane's value is not defined, so it counts as zero.
        let shuffled = |word: Word<'f>| {
            let bits = f.active().select(to_bits(word), 0);
            let pick = |found, at| source.eq(u32::from(at)).select(bits.quad([at; 4]), found);
            from_bits((0..4).fold(f.constant(0), pick), kind)
        };
        self.define(instruction, words.into_iter().map(shuffled).collect())
    }

    fn lane_in_subgroup(&self) -> U32<'f> {
        self.f.per_lane(|lane| lane % SUBGROUP_SIZE)
    }

    pub fn derived_built_in(&mut self, name: Spirv, component: u32) -> Result<Word<'f>> {
        let (f, lane) = (self.f, self.lane_in_subgroup());
        let (all, own) = ((1u32 << SUBGROUP_SIZE) - 1, 1u32 << lane);
        let invocations: u32 = self.program.interface.workgroup_size.iter().product();
        let value = match name {
            Spirv::HelperInvocation => return self.is_helper().map(Bool::word),
            _ if component > 0 => f.constant(0),
            Spirv::SubgroupSize => f.constant(SUBGROUP_SIZE),
            Spirv::SubgroupLocalInvocationId => lane,
            Spirv::SubgroupId => {
                self.environment.built_in(BuiltIn::LocalInvocationIndex, 0).typed::<u32>() / SUBGROUP_SIZE
            }
            Spirv::NumSubgroups => f.constant(invocations.div_ceil(SUBGROUP_SIZE)),
            Spirv::SubgroupEqMask => own,
            Spirv::SubgroupLtMask => own - 1,
            Spirv::SubgroupLeMask => own * 2 - 1,
            Spirv::SubgroupGeMask => (own - 1) ^ all,
            Spirv::SubgroupGtMask => (own * 2 - 1) ^ all,
            _ => f.constant(0),
        };
        Ok(value.word())
    }
}

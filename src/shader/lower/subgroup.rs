//! Subgroups, which have [`SUBGROUP_SIZE`] invocations at every vector width.
//!
//! Which quads or vertices share a vector depends on the width and the threads, so they cannot share a subgroup. In a
//! fragment shader each quad is one, whose other invocations are inactive. In the stages before it, each invocation is.

use super::Lowering;
use crate::ir::{self, Binary, Bool, Builder, Bundle, U32, Word};
use crate::shader::error::{Result, unsupported};
use crate::shader::math::{self, Float, Signed, Unsigned};
use crate::shader::operations::Arguments;
use crate::shader::spirv::{Id, Instruction};
use crate::shader::{BuiltIn, SUBGROUP_SIZE, Stage};
use rspirv::spirv::{BuiltIn as Spirv, GroupOperation, Op, Scope};

const QUAD: u32 = 4;
/// The bits of a ballot that stand for invocations.
const ALL_LANES: u32 = (1 << SUBGROUP_SIZE) - 1;

/// The lanes that can be active in one subgroup.
#[derive(Clone, Copy)]
pub struct Group<'f> {
    f: &'f Builder,
    lanes: u32,
    is_active: Bool<'f>,
}

impl<'f> Group<'f> {
    /// A constant that depends on a lane's place in its group.
    fn per_lane(self, value: impl Fn(u32) -> u32) -> U32<'f> {
        self.f.per_lane(|lane| value(lane % self.lanes))
    }

    pub fn lane(self) -> U32<'f> {
        self.per_lane(|lane| lane)
    }

    /// The value in the lane `source`, active or not.
    fn exchange<B: Bundle<'f>>(self, value: B, source: U32<'f>) -> B {
        match self.lanes {
            1 => value,
            lanes => value.with_words(value.words().into_iter().map(|word| word.shuffle(lanes, source))),
        }
    }

    /// What an inactive lane holds depends on the other lanes of its vector, so it counts as zero.
    pub fn shuffle(self, word: Word<'f>, source: U32<'f>) -> Word<'f> {
        self.exchange(self.is_active.pick(word, word.with_bits(0)), source)
    }

    /// Combines the active lanes of each cluster: neighbours first, then pairs of them, and so on.
    fn reduce<B: Bundle<'f> + Copy>(self, value: B, identity: B, cluster: u32, combine: impl Fn(B, B) -> B) -> B {
        let cluster = cluster.min(self.lanes);
        let step = |sum: B, level: u32| combine(sum, self.exchange(sum, self.per_lane(|lane| lane ^ 1 << level)));
        let sums = (0..cluster.ilog2()).fold(self.is_active.pick(value, identity), step);
        // From one lane, so that all have the same bits, and are known to.
        self.exchange(sums, self.per_lane(|lane| lane / cluster * cluster))
    }

    fn inclusive_scan<B: Bundle<'f> + Copy>(self, value: B, identity: B, combine: impl Fn(B, B) -> B) -> B {
        let step = |sum: B, level: u32| combine(self.shift_up(sum, identity, 1 << level), sum);
        (0..self.lanes.ilog2()).fold(self.is_active.pick(value, identity), step)
    }

    /// The first lanes get `identity`.
    fn shift_up<B: Bundle<'f>>(self, value: B, identity: B, by: u32) -> B {
        self.lane().ge(by).pick(self.exchange(value, self.per_lane(|lane| lane.wrapping_sub(by))), identity)
    }

    fn ballot(self, holds: Bool<'f>, cluster: u32) -> U32<'f> {
        let none = self.f.constant(0);
        self.reduce(holds.select(self.per_lane(|lane| 1 << lane), none), none, cluster, |a, b| a | b)
    }

    fn first_active(self) -> U32<'f> {
        self.reduce(self.lane(), self.f.constant(self.lanes - 1), self.lanes, |a, b| a.min(b))
    }
}

/// A reduction or a scan, before its arithmetic is known.
#[derive(Clone, Copy)]
struct Collective<'f> {
    group: Group<'f>,
    operation: GroupOperation,
    cluster: u32,
}

impl<'f> Collective<'f> {
    fn of<B: Bundle<'f> + Copy>(self, value: B, identity: B, combine: impl Fn(B, B) -> B) -> B {
        let group = self.group;
        match self.operation {
            GroupOperation::InclusiveScan => group.inclusive_scan(value, identity, combine),
            GroupOperation::ExclusiveScan => {
                group.shift_up(group.inclusive_scan(value, identity, combine), identity, 1)
            }
            _ => group.reduce(value, identity, self.cluster, combine),
        }
    }

    fn apply(self, x: &Arguments<'_, 'f>) -> Result<Vec<Word<'f>>> {
        use Op::*;
        let truth = |holds| self.group.f.constant(holds);
        match x.instruction.op {
            GroupNonUniformFAdd => x.one(|a: Float| self.of(a, a.constant(0.0), |a, b| a + b)),
            GroupNonUniformFMul => x.one(|a: Float| self.of(a, a.constant(1.0), |a, b| a * b)),
            GroupNonUniformFMin => x.one(|a: Float| self.of(a, a.constant(f64::INFINITY), math::min)),
            GroupNonUniformFMax => x.one(|a: Float| self.of(a, a.constant(f64::NEG_INFINITY), math::max)),
            GroupNonUniformIAdd => x.one(|a: Unsigned| self.of(a, a.constant(0), |a, b| a + b)),
            GroupNonUniformIMul => x.one(|a: Unsigned| self.of(a, a.constant(1), |a, b| a * b)),
            GroupNonUniformSMin => x.one(|a: Signed| self.of(a, a.greatest(), Signed::min)),
            GroupNonUniformSMax => x.one(|a: Signed| self.of(a, a.least(), Signed::max)),
            GroupNonUniformUMin => x.one(|a: Unsigned| self.of(a, a.greatest(), Unsigned::min)),
            GroupNonUniformUMax => x.one(|a: Unsigned| self.of(a, a.least(), Unsigned::max)),
            GroupNonUniformBitwiseAnd => x.one(|a: Unsigned| self.of(a, a.greatest(), |a, b| a & b)),
            GroupNonUniformBitwiseOr => x.one(|a: Unsigned| self.of(a, a.least(), |a, b| a | b)),
            GroupNonUniformBitwiseXor => x.one(|a: Unsigned| self.of(a, a.least(), |a, b| a ^ b)),
            GroupNonUniformLogicalAnd => x.one(|a: Bool| self.of(a, truth(true), |a, b| a & b)),
            GroupNonUniformLogicalOr => x.one(|a: Bool| self.of(a, truth(false), |a, b| a | b)),
            GroupNonUniformLogicalXor => x.one(|a: Bool| self.of(a, truth(false), |a, b| a ^ b)),
            _ => Err(x.instruction.unsupported()),
        }
    }
}

impl<'f> Lowering<'_, 'f> {
    pub fn group(&self) -> Group<'f> {
        let lanes = match self.program.stage {
            stage if stage.has_workgroups() => SUBGROUP_SIZE,
            Stage::Fragment => QUAD,
            _ => 1,
        };
        Group { f: self.f, lanes, is_active: self.f.active() & !self.terminated.get() }
    }

    pub fn subgroup(&mut self, instruction: &Instruction) -> Result<()> {
        use Op::*;
        // The operations of the first extensions, and the votes of quads, have no scope.
        let has_scope =
            instruction.op as u32 <= GroupNonUniformQuadSwap as u32 || instruction.op == GroupNonUniformRotateKHR;
        if has_scope && self.program.module.number(instruction.arg(0)?)? != Scope::Subgroup as u32 {
            return Err(unsupported(format!("Op{:?} beyond a subgroup", instruction.op)));
        }
        let arg = |at: usize| instruction.arg(at + usize::from(has_scope));
        let group = self.group();
        let lane = group.lane();
        if instruction.takes_group_operation() {
            let operation = group_operation(instruction)?;
            let cluster = self.cluster(instruction, arg(2).ok())?;
            return self.define_by(instruction, [arg(1)?], |x| Collective { group, operation, cluster }.apply(x));
        }
        let source = match instruction.op {
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => group.first_active(),
            GroupNonUniformBroadcast | GroupNonUniformShuffle | SubgroupReadInvocationKHR => self.index(arg(1)?)?,
            GroupNonUniformShuffleXor => lane ^ self.index(arg(1)?)?,
            GroupNonUniformShuffleUp => lane - self.index(arg(1)?)?,
            GroupNonUniformShuffleDown => lane + self.index(arg(1)?)?,
            GroupNonUniformQuadBroadcast => lane & !(QUAD - 1) | self.index(arg(1)?)? & (QUAD - 1),
            GroupNonUniformQuadSwap => lane ^ (self.index(arg(1)?)? + 1),
            GroupNonUniformRotateKHR => {
                let within = self.cluster(instruction, arg(2).ok())? - 1;
                lane & !within | (lane + self.index(arg(1)?)?) & within
            }
            _ => return self.vote_or_ballot(instruction, group, arg).and_then(|words| self.define(instruction, words)),
        };
        let words = self.words(arg(0)?)?;
        self.define(instruction, words.into_iter().map(|word| group.shuffle(word, source)).collect())
    }

    fn cluster(&self, instruction: &Instruction, size: Option<Id>) -> Result<u32> {
        let size = size.map_or(Ok(SUBGROUP_SIZE), |id| self.program.module.number(id))?;
        if size.is_power_of_two() { Ok(size) } else { Err(instruction.mismatch()) }
    }

    /// `arg` gives the operands that follow the scope.
    fn vote_or_ballot(
        &mut self,
        instruction: &Instruction,
        group: Group<'f>,
        arg: impl Fn(usize) -> Result<Id>,
    ) -> Result<Vec<Word<'f>>> {
        use Op::*;
        let any = |holds, cluster| group.ballot(holds, cluster).ne(0);
        let holds = match instruction.op {
            GroupNonUniformElect => group.lane().eq(group.first_active()),
            GroupNonUniformAny | SubgroupAnyKHR => any(self.scalar(arg(0)?)?, SUBGROUP_SIZE),
            GroupNonUniformAll | SubgroupAllKHR => !any(!self.scalar::<bool>(arg(0)?)?, SUBGROUP_SIZE),
            GroupNonUniformQuadAnyKHR => any(self.scalar(arg(0)?)?, QUAD),
            GroupNonUniformQuadAllKHR => !any(!self.scalar::<bool>(arg(0)?)?, QUAD),
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => {
                let first = group.first_active();
                let differences =
                    self.words(arg(0)?)?.into_iter().map(|word| differ(word, group.exchange(word, first)));
                !any(differences.fold(self.f.constant(false), |a, b| a | b), SUBGROUP_SIZE)
            }
            GroupNonUniformBallot | SubgroupBallotKHR => {
                let none = self.f.constant(0u32).word();
                return Ok(vec![group.ballot(self.scalar(arg(0)?)?, SUBGROUP_SIZE).word(), none, none, none]);
            }
            GroupNonUniformInverseBallot => (self.scalar::<u32>(arg(0)?)? & group.per_lane(|lane| 1 << lane)).ne(0),
            GroupNonUniformBallotBitExtract => (self.scalar::<u32>(arg(0)?)? >> self.index(arg(1)?)? & 1).ne(0),
            _ => return self.read_ballot(instruction, group).map(|word| vec![word]),
        };
        Ok(vec![holds.word()])
    }

    /// Counts or finds the bits of a ballot.
    fn read_ballot(&mut self, instruction: &Instruction, group: Group<'f>) -> Result<Word<'f>> {
        let counts = instruction.op == Op::GroupNonUniformBallotBitCount;
        let ballot = self.scalar::<u32>(instruction.arg(if counts { 2 } else { 1 })?)? & ALL_LANES;
        let number = match instruction.op {
            Op::GroupNonUniformBallotFindLSB => math::lowest_bit(Unsigned::of(ballot.word())),
            Op::GroupNonUniformBallotFindMSB => math::highest_bit(Unsigned::of(ballot.word())),
            _ => {
                let counted = match group_operation(instruction)? {
                    GroupOperation::InclusiveScan => ballot & group.per_lane(|lane| (2 << lane) - 1),
                    GroupOperation::ExclusiveScan => ballot & group.per_lane(|lane| (1 << lane) - 1),
                    _ => ballot,
                };
                Signed::of(counted.count_ones().word())
            }
        };
        Ok(number.resized(self.result_type(instruction)?.kind.bits()).cast::<false>().word())
    }

    pub fn derived_built_in(&mut self, name: Spirv, component: u32) -> Result<Word<'f>> {
        let f = self.f;
        let group = self.group();
        let invocations: u32 = self.program.interface.workgroup_size.iter().product();
        let value = match name {
            Spirv::HelperInvocation => return self.is_helper().map(Bool::word),
            // The other words of a mask, and the only device.
            _ if component > 0 || name == Spirv::DeviceIndex => f.constant(0),
            Spirv::SubgroupSize => f.constant(SUBGROUP_SIZE),
            Spirv::SubgroupLocalInvocationId => group.lane(),
            Spirv::SubgroupId => {
                self.environment.built_in(BuiltIn::LocalInvocationIndex, 0).typed::<u32>() / SUBGROUP_SIZE
            }
            Spirv::NumSubgroups => f.constant(invocations.div_ceil(SUBGROUP_SIZE)),
            Spirv::SubgroupEqMask => group.per_lane(|lane| 1 << lane),
            Spirv::SubgroupLtMask => group.per_lane(|lane| (1 << lane) - 1),
            Spirv::SubgroupLeMask => group.per_lane(|lane| (2 << lane) - 1),
            Spirv::SubgroupGeMask => group.per_lane(|lane| ALL_LANES << lane & ALL_LANES),
            Spirv::SubgroupGtMask => group.per_lane(|lane| ALL_LANES << 1 << lane & ALL_LANES),
            _ => return Err(unsupported(format!("the built-in {name:?}"))),
        };
        Ok(value.word())
    }
}

fn group_operation(instruction: &Instruction) -> Result<GroupOperation> {
    use GroupOperation::{ClusteredReduce, ExclusiveScan, InclusiveScan, Reduce};
    match instruction.choice(1, GroupOperation::from_u32)? {
        operation @ (Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce) => Ok(operation),
        other => Err(unsupported(format!("the group operation {other:?}"))),
    }
}

fn differ<'f>(a: Word<'f>, b: Word<'f>) -> Bool<'f> {
    let op = match a.ty() {
        ir::Type::Bool => Binary::Xor,
        ir::Type::F32 | ir::Type::F64 => Binary::FNe,
        ir::Type::I32 | ir::Type::I64 => Binary::Ne,
    };
    a.binary(op, b).typed()
}

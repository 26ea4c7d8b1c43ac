//! Cuts the stream of words into instructions.

use super::Type;
use crate::shader::error::{Error, Result, invalid, unsupported};
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub type Id = u32;

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    /// The result and its type, or 0.
    pub id: Id,
    pub ty: Id,
    pub args: SmallVec<[u32; 4]>,
}

const HEADER_WORDS: usize = 5;

/// Also gives the place of the instruction that defines each id.
pub fn decode(words: &[u32]) -> Result<(Vec<Instruction>, FxHashMap<Id, usize>)> {
    let (Some(&MAGIC_NUMBER), Some(mut rest)) = (words.first(), words.get(HEADER_WORDS..)) else {
        return Err(invalid("it does not start with SPIR-V's header"));
    };
    let mut instructions = Vec::new();
    let mut definitions = FxHashMap::default();
    while let Some(&first) = rest.first() {
        let cut_short = || invalid("an instruction is cut short");
        let (whole, after) = rest.split_at_checked((first >> 16) as usize).ok_or_else(cut_short)?;
        let opcode = first & 0xFFFF;
        let grammar = INSTRUCTION_TABLE.lookup_opcode(opcode).ok_or_else(|| unsupported(format!("opcode {opcode}")))?;
        let mut args = whole.get(1..).ok_or_else(cut_short)?;
        let mut take = |kind| match grammar.operands.iter().take(2).any(|operand| operand.kind == kind) {
            true => args.split_off_first().copied().filter(|&id| id != 0).ok_or_else(|| invalid("an id is missing")),
            false => Ok(0),
        };
        let (ty, id) = (take(OperandKind::IdResultType)?, take(OperandKind::IdResult)?);
        if id != 0 && definitions.insert(id, instructions.len()).is_some() {
            return Err(invalid(format!("%{id} is defined twice")));
        }
        instructions.push(Instruction { op: grammar.opcode, id, ty, args: SmallVec::from_slice(args) });
        rest = after;
    }
    Ok((instructions, definitions))
}

impl Instruction {
    pub fn arg(&self, at: usize) -> Result<u32> {
        self.args.get(at).copied().ok_or_else(|| invalid(format!("Op{:?} lacks an operand", self.op)))
    }

    /// The operands from `first` on.
    pub fn rest(&self, first: usize) -> &[u32] {
        self.args.get(first..).unwrap_or_default()
    }

    pub fn string(&self, first: usize) -> String {
        let bytes = self.rest(first).iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
        String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned()
    }

    /// An operand that is one of SPIR-V's enumerations.
    pub fn choice<T>(&self, at: usize, from_u32: fn(u32) -> Option<T>) -> Result<T> {
        let number = self.arg(at)?;
        from_u32(number).ok_or_else(|| unsupported(format!("Op{:?} with the operand {number}", self.op)))
    }

    /// Where an image instruction has the mask of its optional operands.
    pub fn image_mask_position(&self) -> Option<usize> {
        use Op::*;
        match self.op {
            ImageSampleImplicitLod | ImageSampleExplicitLod | ImageFetch | ImageRead => Some(2),
            ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => Some(2),
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageGather | ImageDrefGather => Some(3),
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod | ImageWrite => Some(3),
            _ => None,
        }
    }

    /// The operands that are ids rather than literals, for an instruction in a function.
    pub fn ids(&self) -> impl Iterator<Item = Id> {
        use Op::*;
        let literals = match self.op {
            Line | Variable => 0..usize::MAX,
            Load | CompositeExtract | ArrayLength => 1..usize::MAX,
            Store | CopyMemory | CompositeInsert | VectorShuffle | SDot | UDot | SUDot => 2..usize::MAX,
            CooperativeMatrixLoadKHR | CooperativeMatrixMulAddKHR => 3..usize::MAX,
            CooperativeMatrixStoreKHR => 4..usize::MAX,
            SDotAccSat | UDotAccSat | SUDotAccSat => 3..usize::MAX,
            ExtInst | ExtInstWithForwardRefsKHR => 1..2,
            op if self.takes_group_operation() || op == GroupNonUniformBallotBitCount => 1..2,
            _ => self.image_mask_position().map_or(0..0, |at| at..at + 1),
        };
        self.args.iter().enumerate().filter(move |(at, _)| !literals.contains(at)).map(|(_, &id)| id)
    }

    /// Whether it is a reduction or scan across a subgroup.
    pub fn takes_group_operation(&self) -> bool {
        (Op::GroupNonUniformIAdd as u32..=Op::GroupNonUniformLogicalXor as u32).contains(&(self.op as u32))
    }

    pub fn is_subgroup_operation(&self) -> bool {
        use Op::*;
        (GroupNonUniformElect as u32..=GroupNonUniformQuadSwap as u32).contains(&(self.op as u32))
            || matches!(self.op, GroupNonUniformRotateKHR | GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR)
            || matches!(self.op, SubgroupBallotKHR | SubgroupFirstInvocationKHR | SubgroupReadInvocationKHR)
            || matches!(self.op, SubgroupAllKHR | SubgroupAnyKHR | SubgroupAllEqualKHR)
    }

    /// Whether a subgroup works together on a cooperative matrix.
    pub fn is_cooperative(&self) -> bool {
        matches!(self.op, Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixMulAddKHR)
    }

    /// Its operation, given its result's type: a cooperative matrix is made by repeating one scalar.
    pub fn replicated_op(&self, result: &Type) -> Op {
        match (self.op, result.cooperative_size()) {
            (Op::CompositeConstruct, Some(_)) => Op::CompositeConstructReplicateEXT,
            (Op::ConstantComposite | Op::SpecConstantComposite, Some(_)) => Op::ConstantCompositeReplicateEXT,
            (op, _) => op,
        }
    }

    pub fn is_ray_query(&self) -> bool {
        use Op::*;
        let is_among = |first: Op, last: Op| (first as u32..=last as u32).contains(&(self.op as u32));
        is_among(RayQueryInitializeKHR, RayQueryGetIntersectionTypeKHR)
            || is_among(RayQueryGetRayTMinKHR, RayQueryGetIntersectionWorldToObjectKHR)
            || self.op == RayQueryGetIntersectionTriangleVertexPositionsKHR
    }

    pub fn is_atomic(&self) -> bool {
        (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(self.op as u32))
            || matches!(self.op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
    }

    pub fn unsupported(&self) -> Error {
        unsupported(format!("Op{:?}", self.op))
    }

    /// For operands of the wrong type or size.
    pub fn mismatch(&self) -> Error {
        invalid(format!("the types of Op{:?} %{} do not fit together", self.op, self.id))
    }
}

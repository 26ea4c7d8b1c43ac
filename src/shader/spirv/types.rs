//! Types. Outside buffers, a value is the flat list of its scalars, with a matrix's columns one after the other.

use super::{Decorations, Id, Instruction, Kind, Module};
use crate::shader::error::{Error, Result, invalid, unsupported};
use crate::shader::{COOPERATIVE_SIDES, Dimension, ImageType, SUBGROUP_SIZE, limits};
use rspirv::spirv::{Dim, Op, Scope, StorageClass};
use std::ops::Range;
use std::sync::Arc;

#[derive(Debug)]
pub struct Type {
    pub form: Form,
    /// The kind of its first scalar.
    pub kind: Kind,
    /// How many scalars or handles it holds. It saturates, as it does for a runtime array.
    pub scalars: u32,
    /// Its size in workgroup memory that no decoration lays out, where a scalar takes what it does in a lane.
    pub bytes: u32,
    /// Whether some scalar has 64 bits.
    pub is_wide: bool,
    depth: usize,
}

/// A pointer as a value is two words: an offset, and the number of a buffer or of some other region.
pub static ADDRESS: Type = Type::leaf(Form::Address(0), Kind::Unsigned, 2);

#[derive(Debug)]
pub enum Form {
    Void,
    Scalar,
    /// A runtime array has a count of `u32::MAX`.
    Sequence {
        sequence: Sequence,
        element: Arc<Type>,
        count: u32,
    },
    Struct {
        members: Vec<Member>,
        buffer_block: bool,
    },
    Pointer(StorageClass, Arc<Type>),
    /// A physical pointer, by the id of its own type. What it points to may be declared later, and may hold it.
    Address(Id),
    Image(Image),
    Sampler,
    Combined(Image),
    /// An acceleration structure, as its device address.
    AccelerationStructure,
    /// The number of one of the shader's queries.
    RayQuery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequence {
    Vector,
    Matrix,
    Array {
        stride: u32,
    },
    /// One invocation's share of a subgroup's matrix: every eighth row, column by column.
    Cooperative {
        rows: u32,
        columns: u32,
    },
}

#[derive(Debug)]
pub struct Member {
    pub ty: Arc<Type>,
    /// The number of its first scalar.
    pub first: u32,
    /// Its offset in the layout of [`Type::bytes`].
    pub first_byte: u32,
    pub decorations: Decorations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    pub ty: ImageType,
    pub is_attachment: bool,
}

impl Type {
    const fn leaf(form: Form, kind: Kind, scalars: u32) -> Type {
        let is_wide = matches!(kind, Kind::Signed64 | Kind::Unsigned64 | Kind::Double);
        Type { form, kind, scalars, bytes: scalars * if is_wide { 8 } else { 4 }, is_wide, depth: 0 }
    }

    pub(super) fn address(id: Id) -> Type {
        Type::leaf(Form::Address(id), ADDRESS.kind, ADDRESS.scalars)
    }

    /// The type that an `OpType…` instruction declares.
    pub(super) fn declared(module: &Module, instruction: &Instruction) -> Result<Type> {
        let inner = |at| module.shared_type(instruction.arg(at)?);
        let leaf = |form, kind, scalars| Ok(Type::leaf(form, kind, scalars));
        let array = || Sequence::Array { stride: module.decorations(instruction.id).array_stride };
        let (sequence, count) = match instruction.op {
            Op::TypeVoid | Op::TypeFunction => return leaf(Form::Void, Kind::Bool, 0),
            Op::TypeBool => return leaf(Form::Scalar, Kind::Bool, 1),
            Op::TypeInt | Op::TypeFloat => return leaf(Form::Scalar, Kind::declared(instruction)?, 1),
            Op::TypePointer => return Self::pointer(module, instruction),
            Op::TypeImage => return leaf(Form::Image(image(instruction, inner(0)?.kind)?), Kind::Unsigned, 1),
            Op::TypeSampler => return leaf(Form::Sampler, Kind::Unsigned, 1),
            Op::TypeAccelerationStructureKHR => {
                return leaf(Form::AccelerationStructure, ADDRESS.kind, ADDRESS.scalars);
            }
            Op::TypeRayQueryKHR => return leaf(Form::RayQuery, Kind::Unsigned, 1),
            Op::TypeSampledImage => {
                let Form::Image(image) = inner(0)?.form else { return Err(instruction.mismatch()) };
                return leaf(Form::Combined(image), Kind::Unsigned, 1);
            }
            Op::TypeStruct => return Self::structure(module, instruction),
            Op::TypeVector => (Sequence::Vector, instruction.arg(1)?),
            Op::TypeMatrix => (Sequence::Matrix, instruction.arg(1)?),
            Op::TypeCooperativeMatrixKHR => cooperative_matrix(module, instruction)?,
            Op::TypeArray => (array(), module.number(instruction.arg(1)?)?),
            Op::TypeRuntimeArray => (array(), u32::MAX),
            _ => return Err(instruction.unsupported()),
        };
        let element = inner(0)?;
        let fits = match (sequence, &element.form) {
            (Sequence::Vector, Form::Scalar) => (2..=4).contains(&count),
            (Sequence::Matrix, Form::Sequence { sequence: Sequence::Vector, .. }) => (2..=4).contains(&count),
            (Sequence::Cooperative { .. }, Form::Scalar) => element.kind != Kind::Bool,
            (Sequence::Array { .. }, _) => count > 0 && element.can_be_part(),
            _ => false,
        };
        if !fits {
            return Err(instruction.mismatch());
        }
        let Type { kind, is_wide, .. } = *element;
        let scalars = element.scalars.saturating_mul(count);
        let bytes = element.bytes.saturating_mul(count);
        let depth = element.depth + 1;
        limits::TYPE_NESTING.check(depth)?;
        Ok(Type { form: Form::Sequence { sequence, element, count }, kind, scalars, bytes, is_wide, depth })
    }

    fn pointer(module: &Module, instruction: &Instruction) -> Result<Type> {
        let class = instruction.choice(0, StorageClass::from_u32)?;
        let scalars = match class {
            StorageClass::PhysicalStorageBuffer => return Ok(Type::address(instruction.id)),
            // Only these can be variable pointers.
            StorageClass::StorageBuffer | StorageClass::Workgroup => ADDRESS.scalars,
            _ => 0,
        };
        let pointee = module.shared_type(instruction.arg(1)?)?;
        let depth = pointee.depth + 1;
        limits::TYPE_NESTING.check(depth)?;
        Ok(Type { depth, ..Type::leaf(Form::Pointer(class, pointee), ADDRESS.kind, scalars) })
    }

    fn structure(module: &Module, instruction: &Instruction) -> Result<Type> {
        let mut whole = Type::leaf(Form::Void, Kind::Unsigned, 0);
        let mut members = Vec::new();
        for (at, &id) in (0..).zip(&instruction.args) {
            let ty = module.shared_type(id)?;
            if !ty.can_be_part() {
                return Err(instruction.mismatch());
            }
            let first = whole.scalars;
            let first_byte = ty.aligned(whole.bytes);
            whole.kind = if first == 0 { ty.kind } else { whole.kind };
            whole.scalars = first.saturating_add(ty.scalars);
            whole.bytes = first_byte.saturating_add(ty.bytes);
            whole.is_wide |= ty.is_wide;
            whole.depth = whole.depth.max(ty.depth + 1);
            members.push(Member { ty, first, first_byte, decorations: module.member_decorations(instruction.id, at) });
        }
        limits::TYPE_NESTING.check(whole.depth)?;
        let buffer_block = module.decorations(instruction.id).buffer_block;
        Ok(Type { form: Form::Struct { members, buffer_block }, bytes: whole.aligned(whole.bytes), ..whole })
    }

    /// Empty structs can, and arrays of them.
    fn can_be_part(&self) -> bool {
        self.scalars > 0 || matches!(self.form, Form::Struct { .. } | Form::Sequence { .. })
    }

    /// The first offset from this one at which it may lie, in the layout of [`Type::bytes`].
    pub fn aligned(&self, offset: u32) -> u32 {
        offset.checked_next_multiple_of(if self.is_wide { 8 } else { 4 }).unwrap_or(u32::MAX)
    }

    /// Whether decorations lay it out.
    pub fn is_block(&self) -> bool {
        self.members().first().is_some_and(|member| member.decorations.offset.is_some())
    }

    /// The kind of each scalar, for a type that is small enough to be a value.
    pub fn kinds(&self) -> Result<Vec<Kind>> {
        limits::VALUE_SCALARS.check(self.scalars as usize)?;
        let mut kinds = Vec::with_capacity(self.scalars as usize);
        self.append_kinds(&mut kinds);
        Ok(kinds)
    }

    fn append_kinds(&self, kinds: &mut Vec<Kind>) {
        match &self.form {
            _ if self.scalars == 0 => {}
            Form::Sequence { element, count, .. } => {
                let start = kinds.len();
                element.append_kinds(kinds);
                (1..*count).for_each(|_| kinds.extend_from_within(start..start + element.scalars as usize));
            }
            Form::Struct { members, .. } => members.iter().for_each(|member| member.ty.append_kinds(kinds)),
            _ => kinds.extend((0..self.scalars).map(|_| self.kind)),
        }
    }

    /// A member or element, and the number of its first scalar. An element past the end means the last.
    pub fn child(&self, index: u32) -> Result<(&Type, u32)> {
        match &self.form {
            Form::Sequence { element, count, .. } => {
                Ok((element, index.min(count - 1).saturating_mul(element.scalars)))
            }
            _ => self.member(index).map(|member| (&*member.ty, member.first)),
        }
    }

    pub fn member(&self, index: u32) -> Result<&Member> {
        self.members().get(index as usize).ok_or_else(no_such_part)
    }

    pub fn members(&self) -> &[Member] {
        if let Form::Struct { members, .. } = &self.form { members } else { &[] }
    }

    /// The part of a value that a path of indices leads to, and its scalars.
    pub fn part(&self, path: &[u32]) -> Result<(&Type, Range<usize>)> {
        let (mut ty, mut first) = (self, 0);
        for &index in path {
            let (child, offset) = ty.child(index)?;
            (ty, first) = (child, first + offset as usize);
        }
        Ok((ty, first..first + ty.scalars as usize))
    }

    /// The height of a matrix's columns, or the length of a vector.
    pub fn rows(&self) -> usize {
        match &self.form {
            Form::Sequence { sequence: Sequence::Matrix, element, .. } => element.scalars as usize,
            _ => self.scalars as usize,
        }
    }

    pub fn pointee(&self) -> Result<(StorageClass, &Arc<Type>)> {
        match &self.form {
            Form::Pointer(class, pointee) => Ok((*class, pointee)),
            _ => Err(invalid("a variable's type is not a pointer")),
        }
    }

    /// What is left without any arrays around it, and how many of those it holds.
    pub fn innermost(&self) -> (&Type, u32) {
        match &self.form {
            Form::Sequence { sequence: Sequence::Array { .. }, element, count } => {
                let (innermost, inner) = element.innermost();
                (innermost, inner.saturating_mul(*count))
            }
            _ => (self, 1),
        }
    }

    /// The rows and columns of a cooperative matrix.
    pub fn cooperative_size(&self) -> Option<[u32; 2]> {
        let Form::Sequence { sequence: Sequence::Cooperative { rows, columns }, .. } = self.form else { return None };
        Some([rows, columns])
    }

    pub fn is_handle(&self) -> bool {
        matches!(self.form, Form::Image(_) | Form::Sampler | Form::Combined(_))
    }
}

pub fn no_such_part() -> Error {
    invalid("an index leads to a part that its type lacks")
}

/// With the number of an invocation's scalars. A matrix is laid out alike for every use.
fn cooperative_matrix(module: &Module, instruction: &Instruction) -> Result<(Sequence, u32)> {
    let [scope, rows, columns] = [1, 2, 3].map(|at| module.number(instruction.arg(at)?));
    let [scope, rows, columns] = [scope?, rows?, columns?];
    if scope != Scope::Subgroup as u32 {
        return Err(unsupported("cooperative matrices beyond a subgroup"));
    }
    if ![rows, columns].iter().all(|side| COOPERATIVE_SIDES.contains(side)) {
        return Err(unsupported(format!("cooperative matrices of {rows}x{columns}")));
    }
    Ok((Sequence::Cooperative { rows, columns }, rows * columns / SUBGROUP_SIZE))
}

fn image(instruction: &Instruction, channels: Kind) -> Result<Image> {
    let dim = instruction.choice(1, Dim::from_u32)?;
    let dimension = match dim {
        Dim::Dim1D => Dimension::D1,
        Dim::Dim2D | Dim::DimSubpassData => Dimension::D2,
        Dim::Dim3D => Dimension::D3,
        Dim::DimCube => Dimension::Cube,
        Dim::DimBuffer => Dimension::Buffer,
        _ => return Err(unsupported(format!("images of {dim:?}"))),
    };
    let is_attachment = dim == Dim::DimSubpassData;
    let ty = ImageType {
        dimension,
        arrayed: instruction.arg(3)? != 0 || is_attachment,
        multisampled: instruction.arg(4)? != 0,
        storage: instruction.arg(5)? == 2,
        channels: channels.scalar_type(),
    };
    let can_be_arrayed = !matches!(dimension, Dimension::D3 | Dimension::Buffer);
    if (ty.arrayed && !can_be_arrayed) || (ty.multisampled && dimension != Dimension::D2) {
        return Err(instruction.mismatch());
    }
    Ok(Image { ty, is_attachment })
}

//! Types. Outside buffers, a value is the flat list of its scalars, with a matrix's columns one after the other.

use super::{Decorations, Instruction, Module};
use crate::ir;
use crate::shader::error::{Error, Result, invalid, unsupported};
use crate::shader::{Dimension, ImageType, ScalarType, limits};
use rspirv::spirv::{Dim, Op, StorageClass};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    /// Held as the `f32` of the same value.
    Half,
}

impl Kind {
    pub fn ir(self) -> ir::Type {
        match self {
            Kind::Bool => ir::Type::Bool,
            Kind::Signed | Kind::Unsigned => ir::Type::I32,
            Kind::Float | Kind::Half => ir::Type::F32,
        }
    }

    /// Its size in a buffer.
    pub fn bytes(self) -> u32 {
        if self == Kind::Half { 2 } else { 4 }
    }

    pub fn scalar_type(self) -> ScalarType {
        match self {
            Kind::Bool | Kind::Unsigned => ScalarType::Unsigned,
            Kind::Signed => ScalarType::Signed,
            Kind::Float | Kind::Half => ScalarType::Float,
        }
    }
}

#[derive(Debug)]
pub struct Type {
    pub form: Form,
    /// The kind of its first scalar.
    pub kind: Kind,
    /// How many scalars or handles it holds. It saturates, as it does for a runtime array.
    pub scalars: u32,
    depth: usize,
}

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
    Image(Image),
    Sampler,
    Combined(Image),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequence {
    Vector,
    Matrix,
    Array { stride: u32 },
}

#[derive(Debug)]
pub struct Member {
    pub ty: Arc<Type>,
    /// The number of its first scalar.
    pub first: u32,
    pub decorations: Decorations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    pub ty: ImageType,
    pub is_attachment: bool,
}

impl Type {
    /// The type that an `OpType…` instruction declares.
    pub(super) fn declared(module: &Module, instruction: &Instruction) -> Result<Type> {
        let inner = |at| module.shared_type(instruction.arg(at)?);
        let leaf = |form, kind, scalars| Ok(Type { form, kind, scalars, depth: 0 });
        let array = || Sequence::Array { stride: module.decorations(instruction.id).array_stride };
        let (sequence, count) = match instruction.op {
            Op::TypeVoid | Op::TypeFunction => return leaf(Form::Void, Kind::Bool, 0),
            Op::TypeBool => return leaf(Form::Scalar, Kind::Bool, 1),
            Op::TypeInt | Op::TypeFloat => return leaf(Form::Scalar, number_kind(instruction)?, 1),
            Op::TypePointer => {
                let (class, pointee) = (instruction.choice(0, StorageClass::from_u32)?, inner(1)?);
                limits::TYPE_NESTING.check(pointee.depth)?;
                let depth = pointee.depth + 1;
                return Ok(Type { form: Form::Pointer(class, pointee), kind: Kind::Bool, scalars: 0, depth });
            }
            Op::TypeImage => return leaf(Form::Image(image(instruction, inner(0)?.kind)?), Kind::Unsigned, 1),
            Op::TypeSampler => return leaf(Form::Sampler, Kind::Unsigned, 1),
            Op::TypeSampledImage => {
                let Form::Image(image) = inner(0)?.form else { return Err(instruction.mismatch()) };
                return leaf(Form::Combined(image), Kind::Unsigned, 1);
            }
            Op::TypeStruct => return Self::structure(module, instruction),
            Op::TypeVector => (Sequence::Vector, instruction.arg(1)?),
            Op::TypeMatrix => (Sequence::Matrix, instruction.arg(1)?),
            Op::TypeArray => (array(), module.number(instruction.arg(1)?)?),
            Op::TypeRuntimeArray => (array(), u32::MAX),
            _ => return Err(instruction.unsupported()),
        };
        let element = inner(0)?;
        let fits = match (sequence, &element.form) {
            (Sequence::Vector, Form::Scalar) => (2..=4).contains(&count),
            (Sequence::Matrix, Form::Sequence { sequence: Sequence::Vector, .. }) => (2..=4).contains(&count),
            (Sequence::Array { .. }, _) => count > 0 && element.scalars > 0,
            _ => false,
        };
        if !fits {
            return Err(instruction.mismatch());
        }
        let (kind, scalars, depth) = (element.kind, element.scalars.saturating_mul(count), element.depth + 1);
        limits::TYPE_NESTING.check(depth)?;
        Ok(Type { form: Form::Sequence { sequence, element, count }, kind, scalars, depth })
    }

    fn structure(module: &Module, instruction: &Instruction) -> Result<Type> {
        let (mut members, mut scalars, mut depth) = (Vec::new(), 0u32, 0);
        for (at, &id) in (0..).zip(&instruction.args) {
            let (ty, first) = (module.shared_type(id)?, scalars);
            if ty.scalars == 0 {
                return Err(unsupported("a pointer in a struct"));
            }
            (scalars, depth) = (scalars.saturating_add(ty.scalars), depth.max(ty.depth + 1));
            members.push(Member { ty, first, decorations: module.member_decorations(instruction.id, at) });
        }
        limits::TYPE_NESTING.check(depth)?;
        let kind = members.first().ok_or_else(|| unsupported("an empty struct"))?.ty.kind;
        let buffer_block = module.decorations(instruction.id).buffer_block;
        Ok(Type { form: Form::Struct { members, buffer_block }, kind, scalars, depth })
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
            Form::Sequence { element, count, .. } => {
                let start = kinds.len();
                element.append_kinds(kinds);
                (1..*count).for_each(|_| kinds.extend_from_within(start..start + element.scalars as usize));
            }
            Form::Struct { members, .. } => members.iter().for_each(|member| member.ty.append_kinds(kinds)),
            Form::Void | Form::Pointer(..) => {}
            _ => kinds.push(self.kind),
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

    pub fn is_handle(&self) -> bool {
        matches!(self.form, Form::Image(_) | Form::Sampler | Form::Combined(_))
    }
}

pub fn no_such_part() -> Error {
    invalid("an index leads to a part that its type lacks")
}

fn number_kind(instruction: &Instruction) -> Result<Kind> {
    match (instruction.op, &instruction.args[..]) {
        (Op::TypeInt, [32, 0]) => Ok(Kind::Unsigned),
        (Op::TypeInt, [32, _]) => Ok(Kind::Signed),
        (Op::TypeFloat, [32]) => Ok(Kind::Float),
        (Op::TypeFloat, [16]) => Ok(Kind::Half),
        (Op::TypeInt, _) => Err(unsupported(format!("{}-bit integers", instruction.arg(0)?))),
        _ => Err(unsupported(format!("{}-bit floats", instruction.arg(0)?))),
    }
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

//! The kinds of scalar, and how a lane holds each.

use super::Instruction;
use crate::ir;
use crate::shader::ScalarType;
use crate::shader::error::{Result, unsupported};
use rspirv::spirv::Op;

/// An integer of 8 or 16 bits is held in an `I32` whose other bits are zero, whatever its sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Signed8,
    Signed16,
    Signed,
    Signed64,
    Unsigned8,
    Unsigned16,
    Unsigned,
    Unsigned64,
    /// Held as the `f32` of the same value.
    Half,
    Float,
    Double,
}

impl Kind {
    /// The kind that an `OpTypeInt` or `OpTypeFloat` declares.
    pub(super) fn declared(instruction: &Instruction) -> Result<Kind> {
        Ok(match (instruction.op, &instruction.args[..]) {
            (Op::TypeInt, [8, 0]) => Kind::Unsigned8,
            (Op::TypeInt, [16, 0]) => Kind::Unsigned16,
            (Op::TypeInt, [32, 0]) => Kind::Unsigned,
            (Op::TypeInt, [64, 0]) => Kind::Unsigned64,
            (Op::TypeInt, [8, _]) => Kind::Signed8,
            (Op::TypeInt, [16, _]) => Kind::Signed16,
            (Op::TypeInt, [32, _]) => Kind::Signed,
            (Op::TypeInt, [64, _]) => Kind::Signed64,
            (Op::TypeInt, _) => return Err(unsupported(format!("{}-bit integers", instruction.arg(0)?))),
            (_, [16]) => Kind::Half,
            (_, [32]) => Kind::Float,
            (_, [64]) => Kind::Double,
            (_, [bits, encoding]) => return Err(unsupported(format!("{bits}-bit floats of encoding {encoding}"))),
            _ => return Err(unsupported(format!("{}-bit floats", instruction.arg(0)?))),
        })
    }

    /// Its size in a buffer.
    pub fn bits(self) -> u32 {
        match self {
            Kind::Signed8 | Kind::Unsigned8 => 8,
            Kind::Signed16 | Kind::Unsigned16 | Kind::Half => 16,
            Kind::Bool | Kind::Signed | Kind::Unsigned | Kind::Float => 32,
            Kind::Signed64 | Kind::Unsigned64 | Kind::Double => 64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// The constant with all of its bits set.
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn ir(self) -> ir::Type {
        match self {
            Kind::Bool => ir::Type::Bool,
            Kind::Half | Kind::Float => ir::Type::F32,
            Kind::Double => ir::Type::F64,
            Kind::Signed64 | Kind::Unsigned64 => ir::Type::I64,
            _ => ir::Type::I32,
        }
    }

    /// The kind that takes as many bits in memory as this one does in a lane.
    pub fn widened(self) -> Kind {
        match self {
            Kind::Half => Kind::Float,
            _ if self.bits() < 32 => Kind::Unsigned,
            _ => self,
        }
    }

    /// How its 32-bit words cross a stage's interface.
    pub fn scalar_type(self) -> ScalarType {
        match self {
            Kind::Signed8 | Kind::Signed16 | Kind::Signed => ScalarType::Signed,
            Kind::Half | Kind::Float => ScalarType::Float,
            _ => ScalarType::Unsigned,
        }
    }
}

//! Where the parts of a type lie in memory.

use super::types::Member;
use super::{Form, Kind, Sequence, Type};

#[derive(Clone, Copy)]
pub enum Layout {
    /// As its decorations say. Those of matrices are on the member that holds them.
    Decorated(Matrices),
    /// See [`Type::bytes`].
    Natural,
}

#[derive(Clone, Copy, Default)]
pub struct Matrices {
    stride: u32,
    row_major: bool,
}

impl Layout {
    /// The bytes from one element to the next.
    pub fn stride(self, sequence: Sequence, element: &Type) -> u32 {
        let Layout::Decorated(matrices) = self else { return element.bytes };
        match (sequence, matrices.row_major) {
            (Sequence::Array { stride }, _) => stride,
            (Sequence::Matrix, false) | (Sequence::Vector, true) => matrices.stride,
            _ => element.kind.bytes(),
        }
    }

    /// A member's offset, and its own layout.
    pub fn member(self, member: &Member) -> (u32, Layout) {
        let Layout::Decorated(_) = self else { return (member.first_byte, self) };
        let stride = member.decorations.matrix_stride;
        let matrices = Matrices { stride, row_major: member.decorations.row_major && stride > 0 };
        (member.decorations.offset.unwrap_or(0), Layout::Decorated(matrices))
    }

    /// The kind whose bits stand for a scalar.
    pub fn stored(self, kind: Kind) -> Kind {
        if let Layout::Natural = self { kind.widened() } else { kind }
    }

    /// The offset past the last byte. It saturates.
    pub fn extent(self, ty: &Type) -> u32 {
        let member_end = |member: &Member| {
            let (offset, layout) = self.member(member);
            offset.saturating_add(layout.extent(&member.ty))
        };
        match &ty.form {
            _ if ty.scalars == 0 => 0,
            // No walk has to look at more scalars than could fit.
            _ if ty.scalars > 1 << 20 => u32::MAX,
            Form::Sequence { sequence, element, count } => {
                self.stride(*sequence, element).saturating_mul(count - 1).saturating_add(self.extent(element))
            }
            Form::Struct { members, .. } => members.iter().map(member_end).max().unwrap_or(0),
            _ => ty.scalars * self.stored(ty.kind).bytes(),
        }
    }

    /// The offset and the stored kind of each scalar, for a type that is small enough to be a value.
    pub fn scalars(self, ty: &Type) -> Vec<(u32, Kind)> {
        let mut scalars = Vec::new();
        self.append_scalars(ty, 0, &mut scalars);
        scalars
    }

    fn append_scalars(self, ty: &Type, offset: u32, scalars: &mut Vec<(u32, Kind)>) {
        match &ty.form {
            _ if ty.scalars == 0 => {}
            Form::Sequence { sequence, element, count } => {
                let stride = self.stride(*sequence, element);
                (0..*count)
                    .for_each(|at| self.append_scalars(element, offset.wrapping_add(at.wrapping_mul(stride)), scalars));
            }
            Form::Struct { members, .. } => {
                for member in members {
                    let (start, layout) = self.member(member);
                    layout.append_scalars(&member.ty, offset.wrapping_add(start), scalars);
                }
            }
            _ => scalars.extend((0..ty.scalars).map(|at| (offset.wrapping_add(4 * at), self.stored(ty.kind)))),
        }
    }
}

//! Flattens a uniform block to named vectors and matrices.

use rspirv::dr::{Module, Operand};
use rspirv::spirv::{Op, Word};

use super::index::{Index, id_at, instructions};
use crate::scene::program::block::{Block, Field, MAX_BLOCK_BYTES, Number};
use crate::shader::spirv::{Form, Kind, Layout, Sequence};

/// Fails if the variable is no uniform block, or else with the first member that is too large or cannot be set.
pub fn block(
    module: &Module,
    index: &Index,
    variable: Word,
    defaults: &[(String, Vec<f64>)],
) -> Result<Block, Option<String>> {
    let ty = index.held_by(variable);
    let members = index.ty(ty).ok().filter(|_| index.decorations(ty).block).ok_or(None)?.members();
    // The member that each use picks, or `None` for a use of the whole.
    let uses = instructions(module).filter(|instruction| instruction.operands.contains(&Operand::IdRef(variable)));
    let picked =
        uses.map(|access| index.number(id_at(access, 1)?).ok().filter(|_| access.class.opcode == Op::AccessChain));
    let picked: Vec<Option<u32>> = picked.collect();

    let mut walk = Walk { index, fields: Vec::new(), steps: 0 };
    for member in 0..members.len() as u32 {
        let first = walk.fields.len();
        let fits = |field: &Field| field.scalars.iter().all(|scalar| scalar.offset + 4 <= MAX_BLOCK_BYTES as usize);
        if walk.member("", ty, member, 0).is_none() || !walk.fields[first..].iter().all(fits) {
            return Err(Some(index.member_name(ty, member)));
        }
        let used = picked.contains(&None) || picked.contains(&Some(member));
        walk.fields[first..].iter_mut().for_each(|field| field.used = used);
    }
    Ok(Block { instance: index.name(variable), fields: walk.fields, defaults: defaults.into(), least_size: 0 })
}

/// It goes by the ids of types, as those have the names of members.
struct Walk<'a> {
    index: &'a Index,
    fields: Vec<Field>,
    steps: u32,
}

impl Walk<'_> {
    fn member(&mut self, prefix: &str, parent: Word, at: u32, offset: usize) -> Option<()> {
        let member =
            self.index.ty(parent).ok()?.member(at).ok().filter(|member| member.decorations.offset.is_some())?;
        let (start, layout) = Layout::Decorated(Default::default()).member(member);
        let name = format!("{prefix}{}", self.index.member_name(parent, at));
        self.value(name, self.index.part(parent, at as usize), layout, offset + start as usize)
    }

    fn value(&mut self, name: String, id: Word, layout: Layout, offset: usize) -> Option<()> {
        self.steps += 1;
        let ty = self.index.ty(id).ok().filter(|_| self.steps <= MAX_BLOCK_BYTES)?;
        let strides = match &ty.form {
            Form::Struct { members, .. } => {
                return (0..members.len() as u32).try_for_each(|at| self.member(&format!("{name}."), id, at, offset));
            }
            Form::Sequence { sequence: Sequence::Array { stride }, count, .. } => {
                let element = self.index.part(id, 0);
                return (0..*count as usize).try_for_each(|at| {
                    self.value(format!("{name}[{at}]"), element, layout, offset + at * *stride as usize)
                });
            }
            Form::Sequence { sequence: Sequence::Matrix, element, .. } => {
                [Sequence::Matrix, Sequence::Vector].map(|sequence| layout.stride(sequence, element) as usize)
            }
            Form::Sequence { sequence: Sequence::Vector, .. } | Form::Scalar => [0, 4],
            _ => return None,
        };
        let number = match ty.kind {
            Kind::Float => Number::F32,
            Kind::Signed => Number::I32,
            Kind::Unsigned => Number::U32,
            _ => return None,
        };
        self.fields.push(Field::new(name, offset, number, [ty.scalars as usize / ty.rows(), ty.rows()], strides));
        Some(())
    }
}

//! Reads the layout of a uniform block from its decorations.

use rspirv::dr::{Module, Operand};
use rspirv::spirv::{Decoration, Op, Word};

use super::index::{Index, id_at, instructions, literal_at};
use crate::glsl::MAX_NESTING;
use crate::scene::program::block::{Block, Field, MAX_BLOCK_BYTES, Number};

/// Fails if the variable is no uniform block, or else with the first member that is too large or cannot be set.
pub fn block(
    module: &Module,
    index: &Index,
    variable: Word,
    defaults: &[(String, Vec<f64>)],
) -> Result<Block, Option<String>> {
    let ty = index.pointee(variable);
    let definition = index.decoration(ty, None, Decoration::Block).and(index.definition(ty)).ok_or(None)?;
    // The member that each use picks, or `None` for a use of the whole.
    let uses = instructions(module).filter(|instruction| instruction.operands.contains(&Operand::IdRef(variable)));
    let picked = uses.map(|access| index.integer(id_at(access, 1)?).filter(|_| access.class.opcode == Op::AccessChain));
    let picked: Vec<Option<u32>> = picked.collect();

    let mut walk = Walk { index, fields: Vec::new(), steps: 0 };
    for member in 0..definition.operands.len() as u32 {
        let first = walk.fields.len();
        let fits = |field: &Field| field.scalars.iter().all(|scalar| scalar.offset + 4 <= MAX_BLOCK_BYTES as usize);
        if walk.member(String::new(), (ty, member), 0, 0).is_none() || !walk.fields[first..].iter().all(fits) {
            return Err(Some(index.member_name(ty, member)));
        }
        let used = picked.contains(&None) || picked.contains(&Some(member));
        walk.fields[first..].iter_mut().for_each(|field| field.used = used);
    }
    Ok(Block { instance: index.name(variable), fields: walk.fields, defaults: defaults.into(), least_size: 0 })
}

struct Walk<'a> {
    index: &'a Index,
    fields: Vec<Field>,
    steps: u32,
}

impl Walk<'_> {
    fn member(&mut self, prefix: String, (parent, member): (Word, u32), offset: usize, depth: usize) -> Option<()> {
        let offset = offset + self.index.decoration(parent, Some(member), Decoration::Offset)? as usize;
        let name = prefix + &self.index.member_name(parent, member);
        self.value(name, self.index.part(parent, member as usize), (parent, member), offset, depth + 1)
    }

    /// `owner` is the nearest struct member, which says how matrices are laid out.
    fn value(&mut self, name: String, ty: Word, owner: (Word, u32), offset: usize, depth: usize) -> Option<()> {
        self.steps += 1;
        if depth > MAX_NESTING || self.steps > MAX_BLOCK_BYTES {
            return None;
        }
        let index = self.index;
        let (definition, element) = (index.definition(ty)?, index.part(ty, 0));
        let (scalar, shape, strides) = match definition.class.opcode {
            Op::TypeStruct => {
                let mut members = 0..definition.operands.len() as u32;
                return members.try_for_each(|member| self.member(format!("{name}."), (ty, member), offset, depth));
            }
            Op::TypeArray => {
                let stride = index.decoration(ty, None, Decoration::ArrayStride)? as usize;
                let mut elements = 0..index.integer(index.part(ty, 1))? as usize;
                return elements.try_for_each(|at| {
                    self.value(format!("{name}[{at}]"), element, owner, offset + at * stride, depth + 1)
                });
            }
            Op::TypeMatrix => {
                let of_owner = |kind| index.decoration(owner.0, Some(owner.1), kind);
                let stride = of_owner(Decoration::MatrixStride)? as usize;
                let strides = if of_owner(Decoration::RowMajor).is_some() { [4, stride] } else { [stride, 4] };
                (index.part(element, 0), [literal_at(definition, 1)?, index.footprint(element).1], strides)
            }
            Op::TypeVector => (element, [1, literal_at(definition, 1)?], [0, 4]),
            _ => (ty, [1, 1], [0, 4]),
        };
        let number = number(index, scalar).filter(|_| shape.iter().all(|&count| count <= 4))?;
        self.fields.push(Field::new(name, offset, number, shape.map(|count| count as usize), strides));
        Some(())
    }
}

pub fn number(index: &Index, ty: Word) -> Option<Number> {
    let definition = index.definition(ty).filter(|definition| literal_at(definition, 0) == Some(32))?;
    match (definition.class.opcode, literal_at(definition, 1)) {
        (Op::TypeFloat, _) => Some(Number::F32),
        (Op::TypeInt, Some(0)) => Some(Number::U32),
        (Op::TypeInt, _) => Some(Number::I32),
        _ => None,
    }
}

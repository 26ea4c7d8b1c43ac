//! Ray queries. A variable of that type holds only the number of a query, whose state is in scratch memory.
//!
//! An acceleration structure is its device address. A descriptor of one is a buffer that holds the address.

use super::Lowering;
use super::value::{Value, conform, data};
use crate::ir::{F32, Memory, Sharing, U32, Word};
use crate::ray::{Intersection, Query, Ray};
use crate::shader::error::Result;
use crate::shader::spirv::{ADDRESS, Form, Id, Instruction, Type};
use crate::shader::{Binding, limits};
use rspirv::spirv::{Op, RayQueryIntersection};
use rustc_hash::FxHashMap;

pub struct Queries<'f> {
    pool: Pool<'f>,
    /// The number of each variable's first query.
    firsts: FxHashMap<Id, u32>,
}

/// The memory of all of a shader's queries.
#[derive(Clone, Copy)]
struct Pool<'f> {
    memory: Memory<'f>,
    count: u32,
}

impl<'f> Pool<'f> {
    fn get(self, number: U32<'f>) -> Query<'f> {
        Query::at(self.memory.at(number.min(self.count - 1) * Query::bytes_for(number.builder().lanes())))
    }
}

impl<'a, 'f> Lowering<'a, 'f> {
    pub fn reserve_queries(&mut self) -> Result<()> {
        let mut firsts = FxHashMap::default();
        let mut count = 0u32;
        for variable in self.program.variables().filter(|variable| variable.op == Op::Variable) {
            let (_, ty) = self.result_type(variable)?.pointee()?;
            if let (Type { form: Form::RayQuery, .. }, elements) = ty.innermost() {
                firsts.insert(variable.id, count);
                count = count.saturating_add(elements);
                limits::RAY_QUERIES.check(count as usize)?;
            }
        }
        if count > 0 {
            let memory = self.f.scratch_of_run(count * Query::bytes_for(self.f.lanes()));
            let pool = Pool { memory, count };
            self.f.count(0, count, 1, |number| pool.get(number).reset());
            self.queries = Some(Queries { pool, firsts });
        }
        Ok(())
    }

    /// What a variable holds, if it is a query or an array of them.
    pub fn query_numbers(&self, variable: Id, ty: &'a Type) -> Option<Value<'a, 'f>> {
        let first = *self.queries.as_ref()?.firsts.get(&variable)?;
        let numbers = (first..first + ty.scalars).map(|number| self.f.constant(number).word());
        Some(Value::Data(data(ty, numbers.collect())))
    }

    pub fn load_structure(&mut self, ty: &'a Type, resource: usize, element: U32<'f>) -> Value<'a, 'f> {
        let null = vec![self.f.constant(0u32); ADDRESS.scalars as usize];
        let address = self.for_each_element(Binding { resource, element }, null, |this, binding| {
            let (memory, bytes) = this.environment.buffer(binding, Sharing::Constant);
            memory.limited(bytes).load_words(0, ADDRESS.scalars)
        });
        Value::Data(data(ty, address.into_iter().map(U32::word).collect()))
    }

    /// Each lane works on its own element of an array of queries.
    pub fn ray_query(&mut self, instruction: &Instruction) -> Result<()> {
        let pointer = self.pointer(instruction.arg(0)?)?;
        let (Form::RayQuery, Some(Queries { pool, .. })) = (&pointer.ty.form, &self.queries) else {
            return Err(instruction.mismatch());
        };
        let pool = *pool;
        let number: U32 = self.words_as(Value::Deferred(pointer.clone()), pointer.ty)?[0].typed();
        let ty = (instruction.ty != 0).then(|| self.result_type(instruction)).transpose()?;
        let result = self.f.var(ty.map(|ty| self.zeros(ty)).transpose()?.unwrap_or_default());
        let mut operate = |number| {
            let words = self.change_or_ask(instruction, pool.get(number))?;
            ty.map_or(Ok(()), |ty| conform(ty, words.iter().map(|word| word.ty())).map(|()| result.set(words)))
        };
        if number.as_constant().is_some() {
            operate(number)?
        } else {
            number.for_each_value(operate)?
        }
        if ty.is_some() { self.define(instruction, result.get()) } else { Ok(()) }
    }

    fn change_or_ask(&mut self, instruction: &Instruction, query: Query<'f>) -> Result<Vec<Word<'f>>> {
        match instruction.op {
            Op::RayQueryInitializeKHR => query.start(self.ray(instruction)?),
            Op::RayQueryGenerateIntersectionKHR => query.generate_hit_in_box(self.scalar(instruction.arg(1)?)?),
            Op::RayQueryConfirmIntersectionKHR => query.confirm_triangle(),
            Op::RayQueryTerminateKHR => query.end(),
            _ => return self.ask(instruction, query),
        }
        Ok(Vec::new())
    }

    fn ask(&mut self, instruction: &Instruction, query: Query<'f>) -> Result<Vec<Word<'f>>> {
        Ok(match instruction.op {
            Op::RayQueryProceedKHR => vec![query.proceed(self.address_table()).word()],
            Op::RayQueryGetRayTMinKHR => floats([query.least_distance()]),
            Op::RayQueryGetRayFlagsKHR => vec![query.flags().word()],
            Op::RayQueryGetWorldRayOriginKHR => floats(query.origin()),
            Op::RayQueryGetWorldRayDirectionKHR => floats(query.direction()),
            _ => {
                let which = instruction.args.get(1).map(|&id| self.program.module.number(id)).transpose()?;
                let is_committed = which == Some(RayQueryIntersection::RayQueryCommittedIntersectionKHR as u32);
                property(instruction, &query.intersection(is_committed, self.address_table()))?
            }
        })
    }

    fn ray(&mut self, instruction: &Instruction) -> Result<Ray<'f>> {
        let arg = |at| instruction.arg(at);
        let structure = self.vector(arg(1)?, 2)?;
        let origin = self.vector(arg(4)?, 3)?;
        let direction = self.vector(arg(6)?, 3)?;
        Ok(Ray {
            structure: [structure[0], structure[1]],
            flags: self.scalar(arg(2)?)?,
            mask: self.scalar(arg(3)?)?,
            origin: std::array::from_fn(|axis| origin[axis]),
            direction: std::array::from_fn(|axis| direction[axis]),
            range: [self.scalar(arg(5)?)?, self.scalar(arg(7)?)?],
        })
    }
}

fn floats<'f>(values: impl IntoIterator<Item = F32<'f>>) -> Vec<Word<'f>> {
    values.into_iter().map(F32::word).collect()
}

fn property<'f>(instruction: &Instruction, hit: &Intersection<'f>) -> Result<Vec<Word<'f>>> {
    use Op::*;
    Ok(match instruction.op {
        RayQueryGetIntersectionTypeKHR => vec![hit.kind().word()],
        RayQueryGetIntersectionTKHR => floats([hit.distance()]),
        RayQueryGetIntersectionInstanceCustomIndexKHR => vec![hit.instance().custom_index().word()],
        RayQueryGetIntersectionInstanceIdKHR => vec![hit.instance().number().word()],
        RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => vec![hit.instance().table_offset().word()],
        RayQueryGetIntersectionGeometryIndexKHR => vec![hit.geometry().word()],
        RayQueryGetIntersectionPrimitiveIndexKHR => vec![hit.primitive().word()],
        RayQueryGetIntersectionBarycentricsKHR => floats(hit.barycentrics()),
        RayQueryGetIntersectionFrontFaceKHR => vec![hit.is_front_face().word()],
        RayQueryGetIntersectionCandidateAABBOpaqueKHR => vec![hit.is_opaque_box().word()],
        RayQueryGetIntersectionObjectRayOriginKHR => floats(hit.object_origin()),
        RayQueryGetIntersectionObjectRayDirectionKHR => floats(hit.object_direction()),
        RayQueryGetIntersectionObjectToWorldKHR => floats(hit.matrix(true).concat()),
        RayQueryGetIntersectionWorldToObjectKHR => floats(hit.matrix(false).concat()),
        RayQueryGetIntersectionTriangleVertexPositionsKHR => floats(hit.vertices().concat()),
        _ => return Err(instruction.unsupported()),
    })
}

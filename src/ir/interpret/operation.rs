//! What each operation gives in each lane.

use super::Fault;
use super::machine::{Machine, Run};
use super::memory::{Memory, updated};
use super::program::each_lane;
use crate::ir::{Access, Atomic, Op, Sharing, Unary, Value, evaluate};

impl<M: Memory> Machine<'_, M> {
    pub(super) fn compute(&mut self, run: &mut Run, value: Value) -> Result<(), Fault> {
        let program = run.program;
        let def = &program.routine[value];
        let place = program.place(value);
        match def.op {
            Op::Load(ref access) => self.load(run, value, access)?,
            Op::Atomic(op, ref access, operand, comparand) => {
                self.atomic(run, value, op, access, [operand, comparand])?
            }
            Op::Part(part, load) => run.registers.copy(place, program.part(load, part)),
            Op::Get(var) => run.registers.copy(place, program.variable(var)),
            _ => {
                let lanes = program.distinct_lanes(value);
                for lane in 0..lanes {
                    let bits = run.in_lane(value, lane).ok_or(Fault::Undefined(value))? & def.ty.ones();
                    if lanes == 1 { run.registers.fill(place, bits) } else { run.registers.set(place, lane, bits) }
                }
            }
        }
        Ok(())
    }

    fn load(&self, run: &mut Run, value: Value, access: &Access) -> Result<(), Fault> {
        let program = run.program;
        let lanes = program.distinct_lanes(value);
        for lane in 0..lanes {
            let address = run.address(access, lane);
            for part in 0..access.count {
                let load = |address: u64| self.memory.load(address.wrapping_add(4 * u64::from(part)), access.unit);
                let bits = address.map_or(Ok(0), load)?;
                let place = program.part(value, part);
                if lanes == 1 { run.registers.fill(place, bits) } else { run.registers.set(place, lane, bits) }
            }
        }
        Ok(())
    }

    pub(super) fn store(&mut self, run: &Run, access: &Access, values: &[Value]) -> Result<(), Fault> {
        let is_spare = access.sharing == Sharing::Spare && access.limit.is_none();
        for lane in each_lane(if is_spare { u64::MAX >> (64 - run.program.lanes()) } else { run.active }) {
            let Some(address) = run.address(access, lane) else { continue };
            for (part, &value) in (0..).zip(values) {
                self.memory.store(address.wrapping_add(4 * part), access.unit, run.get(value, lane))?;
            }
        }
        Ok(())
    }

    fn atomic(
        &mut self,
        run: &mut Run,
        value: Value,
        op: Atomic,
        access: &Access,
        [operand, comparand]: [Value; 2],
    ) -> Result<(), Fault> {
        let program = run.program;
        run.registers.fill(program.place(value), 0);
        for lane in each_lane(run.active) {
            let Some(address) = run.address(access, lane) else { continue };
            let old = self.memory.load(address, access.unit)?;
            let new = updated(op, program.routine[value].ty, [old, run.get(operand, lane), run.get(comparand, lane)]);
            self.memory.store(address, access.unit, new)?;
            run.registers.set(program.place(value), lane, old);
        }
        Ok(())
    }
}

impl Run<'_> {
    #[inline]
    fn get(&self, value: Value, lane: usize) -> u64 {
        self.registers.get(self.program.place(value), lane)
    }

    /// Nothing where the operation is not defined. Bits above the result's size may be set.
    #[inline]
    fn in_lane(&self, value: Value, lane: usize) -> Option<u64> {
        let routine = &*self.program.routine;
        let get = |operand| self.get(operand, lane);
        Some(match routine[value].op {
            Op::Unary(Unary::LaneBits, a) => self.lane_bits(a),
            Op::Unary(Unary::AnyLane, a) => (self.lane_bits(a) != 0).into(),
            Op::Unary(Unary::CountLanes, a) => self.lane_bits(a).count_ones().into(),
            Op::Unary(op, a) => evaluate::unary(op, routine[a].ty, get(a))?,
            Op::Binary(op, a, b) => evaluate::binary(op, routine[a].ty, get(a), get(b))?,
            Op::Fma(a, b, c) => evaluate::fma(routine[value].ty, [a, b, c].map(get)),
            Op::Select(holds, a, b) => get(if get(holds) != 0 { a } else { b }),
            Op::Quad(order, a) => self.get(a, lane & !3 | usize::from(order[lane & 3])),
            Op::Shuffle(size, a, from) => self.get(a, lane - lane % size as usize + get(from) as usize % size as usize),
            Op::Lane(lane, a) => self.get(a, lane as usize),
            Op::Any(a) => (self.lane_bits(a) & self.active != 0).into(),
            Op::Active => self.active >> lane,
            Op::Load(_) | Op::Atomic(..) | Op::Part(..) | Op::Get(_) => unreachable!("`compute` handles them"),
            Op::Const(_) | Op::Lanes(_) | Op::Table(_) | Op::Args | Op::Scratch | Op::Bound => return None,
        })
    }

    /// Nothing if the lane is outside the limit.
    #[inline]
    fn address(&self, access: &Access, lane: usize) -> Option<u64> {
        let offset = self.get(access.offset, lane);
        let fits = access.limit.is_none_or(|limit| offset + u64::from(access.bytes()) <= self.get(limit, lane));
        fits.then(|| self.get(access.base, lane).wrapping_add(offset))
    }
}

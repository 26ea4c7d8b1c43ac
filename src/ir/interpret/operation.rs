//! What each operation gives in each lane.

use super::memory::updated;
use super::{Fault, Lanes, Machine, Run};
use crate::ir::{Access, Op, Sharing, Unary, Value, evaluate};

impl Machine<'_, '_> {
    pub(super) fn compute(&mut self, run: &Run, value: Value) -> Result<Lanes, Fault> {
        let routine = self.routine;
        let def = &routine[value];
        let count = routine.lanes as usize;
        let operands = Vec::from_iter(def.op.operands().into_iter().map(|operand| self.read(run, operand)));
        let in_lane = |lane: usize| {
            let operand = |at: usize| operands[at][lane];
            Some(match def.op {
                Op::Unary(Unary::LaneBits, a) => self.lane_bits(run, a),
                Op::Unary(Unary::AnyLane, a) => (self.lane_bits(run, a) != 0).into(),
                Op::Unary(Unary::CountLanes, a) => self.lane_bits(run, a).count_ones().into(),
                Op::Unary(Unary::OrLanes, _) => operands[0].iter().fold(0, |all, lane| all | lane),
                Op::Unary(op, a) => evaluate::unary(op, routine[a].ty, operand(0))?,
                Op::Binary(op, a, _) => evaluate::binary(op, routine[a].ty, operand(0), operand(1))?,
                Op::Fma(..) => evaluate::fma(def.ty, [0, 1, 2].map(operand)),
                Op::Select(..) => operand(if operand(0) != 0 { 1 } else { 2 }),
                Op::Quad(order, _) => operands[0][lane & !3 | usize::from(order[lane & 3])],
                Op::Shuffle(size, ..) => operands[0][lane - lane % size as usize + operand(1) as usize % size as usize],
                Op::Lane(lane, _) => operands[0][lane as usize],
                Op::Any(a) => (self.lane_bits(run, a) & run.active != 0).into(),
                Op::Active => run.active >> lane,
                Op::Part(part, _) => operands[0][usize::from(part) * count + lane],
                Op::Get(var) => run.vars[var.0 as usize][lane],
                Op::Load(_) | Op::Atomic(..) => unreachable!("they are handled below"),
                Op::Const(_) | Op::Lanes(_) | Op::Table(_) | Op::Args | Op::Scratch | Op::Bound => return None,
            })
        };
        match &def.op {
            Op::Load(access) => self.load(run, access),
            Op::Atomic(op, access, ..) => {
                let [.., operand, comparand] = &operands[..] else { unreachable!("an atomic has both") };
                let mut olds = vec![0; count];
                for (lane, address) in self.acting(run, access) {
                    olds[lane] = self.memory.load(access, address)?[0];
                    let new = updated(*op, def.ty, [olds[lane], operand[lane], comparand[lane]]);
                    self.memory.store(access, address, [new].into_iter())?;
                }
                Ok(olds)
            }
            _ => (0..count).map(|lane| Ok(in_lane(lane).ok_or(Fault::Undefined(value))? & def.ty.ones())).collect(),
        }
    }

    /// The lanes that are within the limit, active or not, and their addresses.
    fn addresses(&self, run: &Run, access: &Access) -> Vec<(usize, u64)> {
        let [bases, offsets] = [access.base, access.offset].map(|value| self.read(run, value));
        let limits = access.limit.map(|limit| self.read(run, limit));
        let fits = |&lane: &usize| limits.as_ref().is_none_or(|limits| offsets[lane] < limits[lane]);
        (0..bases.len()).filter(fits).map(|lane| (lane, bases[lane].wrapping_add(offsets[lane]))).collect()
    }

    /// Those of the [`Machine::addresses`] whose lanes are active.
    fn acting(&self, run: &Run, access: &Access) -> Vec<(usize, u64)> {
        self.addresses(run, access).into_iter().filter(|(lane, _)| run.active >> lane & 1 == 1).collect()
    }

    fn load(&self, run: &Run, access: &Access) -> Result<Lanes, Fault> {
        let count = self.routine.lanes as usize;
        let mut words = vec![0; usize::from(access.count) * count];
        for (lane, address) in self.addresses(run, access) {
            let units = self.memory.load(access, address)?;
            words.iter_mut().skip(lane).step_by(count).zip(units).for_each(|(word, unit)| *word = unit);
        }
        Ok(words)
    }

    pub(super) fn store(&mut self, run: &Run, access: &Access, values: &[Value]) -> Result<(), Fault> {
        let values = Vec::from_iter(values.iter().map(|&value| self.read(run, value)));
        let is_spare = access.sharing == Sharing::Spare && access.limit.is_none();
        let places = if is_spare { self.addresses(run, access) } else { self.acting(run, access) };
        places
            .into_iter()
            .try_for_each(|(lane, address)| self.memory.store(access, address, values.iter().map(|value| value[lane])))
    }
}

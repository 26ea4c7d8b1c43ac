//! How a value varies from lane to lane, and what integer arithmetic makes of that.

use super::Binary;

/// Within each aligned run of `group` lanes, a value grows by `stride` from one lane to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub group: u32,
    /// Zero unless the value is an `I32`.
    pub stride: u32,
}

impl Shape {
    /// The same in all lanes.
    pub const UNIFORM: Shape = Shape { group: u32::MAX, stride: 0 };
    pub const VARYING: Shape = Shape { group: 1, stride: 0 };

    pub(super) fn new(group: u32, stride: u32) -> Shape {
        if group == 1 { Shape::VARYING } else { Shape { group, stride } }
    }

    /// The length of the runs in which the value does not change.
    pub fn constant_run(self) -> u32 {
        if self.stride == 0 { self.group } else { 1 }
    }
}

/// A shape, and how the first lane of each group is aligned. That tells where a group's steps carry into no higher bit,
/// so that a kernel's rows, columns and blocks keep a shape of their own.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Form {
    pub shape: Shape,
    /// How many of the lowest bits of an `I32` are zero there.
    zeros: u32,
}

impl From<Shape> for Form {
    fn from(shape: Shape) -> Self {
        Self { shape, zeros: 0 }
    }
}

impl Form {
    fn new(group: u32, stride: u32, zeros: u32) -> Self {
        /// Each may take a loop's analysis another pass to lose.
        const MOST_ZEROS: u32 = 12;
        Self { shape: Shape::new(group, stride), zeros: zeros.min(MOST_ZEROS) }
    }

    pub fn of_constant(word: u32) -> Self {
        Self::new(Shape::UNIFORM.group, 0, word.trailing_zeros())
    }

    pub fn of_constants(lanes: &[u32]) -> Self {
        let stride = lanes[1].wrapping_sub(lanes[0]);
        let holds = |run: &[u32]| run.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == stride);
        let group = (1..=lanes.len().ilog2()).map(|log| 1 << log).rfind(|&group| lanes.chunks(group).all(holds));
        let firsts = lanes.iter().step_by(group.unwrap_or(1)).fold(0, |all, first| all | first);
        Self::new(group.unwrap_or(1) as u32, stride, firsts.trailing_zeros())
    }

    /// With groups of at most this many lanes.
    pub fn in_groups_of(self, lanes: u32) -> Self {
        let Shape { group, stride } = self.shape;
        if group <= lanes {
            return self;
        }
        Self::new(lanes, stride, self.zeros.min(stride.wrapping_mul(lanes).trailing_zeros()))
    }

    /// What holds for a value that may be either.
    pub fn meet(self, other: Self) -> Self {
        let group = if self.shape.stride == other.shape.stride { self.shape.group.min(other.shape.group) } else { 1 };
        let [a, b] = [self, other].map(|form| form.in_groups_of(group));
        Self { zeros: a.zeros.min(b.zeros), ..a }
    }

    pub fn plus(self, other: Self) -> Self {
        let group = self.shape.group.min(other.shape.group);
        let [a, b] = [self, other].map(|form| form.in_groups_of(group));
        Self::new(group, a.shape.stride.wrapping_add(b.shape.stride), a.zeros.min(b.zeros))
    }

    pub fn times(self, factor: u32) -> Self {
        Self::new(self.shape.group, self.shape.stride.wrapping_mul(factor), self.zeros + factor.trailing_zeros())
    }

    /// Nothing if the operation only keeps equal lanes equal.
    pub fn with_constant(self, op: Binary, constant: u32) -> Option<Self> {
        match op {
            Binary::Mul => Some(self.times(constant)),
            Binary::Shl => Some(self.times(1u32.checked_shl(constant)?)),
            Binary::And => self.masked(constant),
            Binary::Shr | Binary::Sar if constant < u32::BITS => {
                let Self { shape, zeros } = self.without_carries()?.masked(u32::MAX << constant)?;
                Some(Self::new(shape.group, shape.stride >> constant, zeros.saturating_sub(constant)))
            }
            _ => None,
        }
    }

    fn masked(self, kept: u32) -> Option<Self> {
        let Shape { group, stride } = self.shape;
        let with = |group, stride, zeros: u32| Self::new(group, stride, zeros.max(kept.trailing_zeros()));
        // Clearing bits that the stride leaves alone takes as much from each lane.
        if (!kept).unbounded_shr(stride.trailing_zeros()) == 0 {
            return Some(with(group, stride, self.zeros));
        }
        // The lowest bits that count the lanes are all kept, or all cleared.
        let counting = kept >> stride.trailing_zeros();
        let (alike, stride) =
            if counting & 1 == 1 { (counting.trailing_ones(), stride) } else { (counting.trailing_zeros(), 0) };
        let Self { shape, zeros } = self.without_carries()?.in_groups_of(2u32.saturating_pow(alike));
        Some(with(shape.group, stride, zeros))
    }

    /// With groups in which the lanes' steps have bits of their own, below those of the first lane.
    fn without_carries(self) -> Option<Self> {
        match self.shape.stride {
            0 => Some(self),
            stride if stride.is_power_of_two() => Some(self.in_groups_of(((1 << self.zeros) / stride).max(1))),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Type, evaluate};

    fn describes(Form { shape, zeros }: Form, lanes: &[u32]) -> bool {
        let steps = |run: &[u32]| run.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == shape.stride);
        lanes.chunks(shape.group as usize).all(|run| run[0].trailing_zeros() >= zeros && steps(run))
    }

    #[test]
    fn every_rule_describes_the_lanes_that_it_gives() {
        let constants = [0, 1, 2, 3, 5, 6, 12, 31, 32, 33, 0x70, !3, !0x40, 1 << 31];
        let operations = [Binary::Mul, Binary::Shl, Binary::And, Binary::Shr, Binary::Sar];
        let steps = Vec::from_iter(operations.into_iter().flat_map(|op| constants.map(|constant| (op, constant))));
        let apply = |(form, lanes): &(Form, Vec<u32>), (op, constant): (Binary, u32)| {
            let in_lane =
                |&lane: &u32| evaluate::binary(op, Type::I32, lane.into(), constant.into()).map(|it| it as u32);
            let after = (form.with_constant(op, constant)?, lanes.iter().map(in_lane).collect::<Option<Vec<_>>>()?);
            assert!(describes(after.0, &after.1), "{op:?} {constant} of {lanes:?}");
            Some(after)
        };
        for start in [0, 2, 8, 48, 64, 4096, !31, !7, (1 << 31) - 16] {
            for stride in [0, 1, 2, 3, 8, u32::MAX] {
                let lanes = Vec::from_iter((0..16).map(|lane| stride.wrapping_mul(lane).wrapping_add(start)));
                let first = (Form::of_constants(&lanes), lanes);
                for once in steps.iter().filter_map(|&step| apply(&first, step)) {
                    steps.iter().for_each(|&step| _ = apply(&once, step));
                    let sums = Vec::from_iter(first.1.iter().zip(&once.1).map(|(a, b)| a.wrapping_add(*b)));
                    assert!(describes(first.0.plus(once.0), &sums));
                    assert!([&first, &once].iter().all(|(_, lanes)| describes(first.0.meet(once.0), lanes)));
                }
            }
        }
    }

    #[test]
    fn an_aligned_index_splits_into_a_block_and_a_place_in_it() {
        let index = Form::of_constants(&Vec::from_iter((0..16).map(|lane| 64 + 8 * lane)));
        assert_eq!(index.with_constant(Binary::Shr, 5).unwrap().shape, Shape::new(4, 0));
        assert_eq!(index.with_constant(Binary::And, 31).unwrap().shape, Shape::new(4, 8));
    }
}

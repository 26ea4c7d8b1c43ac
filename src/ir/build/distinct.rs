//! Runs code that needs a uniform operand on one that varies: once for each value that the active lanes have.

use super::U32;
use crate::ir::Sharing;

impl<'f> U32<'f> {
    /// Runs `body` in the lanes that share a value, with that value as a uniform one, until each lane has had its turn.
    pub fn for_each_value<R>(self, body: impl FnOnce(U32<'f>) -> R) -> R {
        let f = self.builder();
        let last_lane = f.lanes() - 1;
        let values = f.scratch(4 * f.lanes()).address().memory(Sharing::Spare);
        values.store(f.per_lane(|lane| 4 * lane), self);
        let next = f.var(f.constant(0u32));
        f.repeat(|done| {
            // The bits show only the first 32 lanes. The others are tried one by one.
            let lane = f.active().lane_bits().trailing_zeros().max(next.get()).min(last_lane);
            next.set(lane + 1);
            let value = values.load::<u32>(lane * 4);
            let result = f.when(self.eq(value), || {
                let result = body(value);
                f.exit(done);
                result
            });
            f.exit_if(lane.eq(last_lane), done);
            result
        })
    }
}

//! Sets of addresses.

use std::ops::Range;

use smallvec::SmallVec;

/// More spans than this become one that holds every address, which bounds the cost of each operation.
const MOST_SPANS: usize = 256;
pub const EVERYTHING: Range<usize> = 0..usize::MAX;

/// The spans are in order, and none is empty or touches another.
#[derive(Clone, Debug, Default)]
pub struct Spans(SmallVec<[Range<usize>; 4]>);

impl Spans {
    pub fn add(&mut self, mut new: Range<usize>) {
        if new.is_empty() {
            return;
        }
        if self.0.len() == MOST_SPANS {
            new = EVERYTHING;
        }
        let first = self.0.partition_point(|span| span.end < new.start);
        let touched = self.0[first..].iter().take_while(|span| span.start <= new.end).count();
        if touched == 0 {
            return self.0.insert(first, new);
        }
        self.0[first] = self.0[first].start.min(new.start)..self.0[first + touched - 1].end.max(new.end);
        if touched > 1 {
            self.0.drain(first + 1..first + touched);
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        other.0.iter().for_each(|span| self.add(span.clone()));
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (few, many) = if self.0.len() < other.0.len() { (&self.0, &other.0) } else { (&other.0, &self.0) };
        few.iter().any(|span| {
            let next = many.get(many.partition_point(|other| other.end <= span.start));
            next.is_some_and(|next| next.start < span.end)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn two_sets_overlap_just_if_they_share_an_address(
            lists in prop::array::uniform2(prop::collection::vec((0..100usize, 0..8usize), 0..8)),
        ) {
            let [(one, one_bits), (other, other_bits)] = lists.map(|list| {
                let mut spans = Spans::default();
                list.iter().for_each(|&(start, len)| spans.add(start..start + len));
                (spans, list.iter().fold(0u128, |bits, &(start, len)| bits | ((1 << len) - 1) << start))
            });
            prop_assert_eq!(one.overlaps(&other), one_bits & other_bits != 0);
        }
    }
}

//! Tells when a program spins on a fence, as llama.cpp does. That costs nothing beside a GPU, and here it takes a core.

use std::time::{Duration, Instant};

/// The questions whether one piece of work is over that have been answered with no.
#[derive(Default)]
pub struct Polls {
    last: Option<Instant>,
    in_a_row: u32,
}

impl Polls {
    /// How long each poll of a program that spins should wait for the work.
    pub const REST: Duration = Duration::from_millis(1);
    const LONGEST_GAP: Duration = Duration::from_micros(200);
    const LEAST_IN_A_ROW: u32 = 8;

    /// Counts a poll.
    pub fn is_spinning(&mut self, now: Instant) -> bool {
        let follows = self.last.replace(now).is_some_and(|last| now - last < Self::LONGEST_GAP);
        self.in_a_row = if follows { self.in_a_row.saturating_add(1) } else { 0 };
        self.in_a_row >= Self::LEAST_IN_A_ROW
    }

    /// So that the rest does not count as a gap.
    pub fn end_rest(&mut self, now: Instant) {
        self.last = Some(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_many_quick_polls_in_a_row_are_spinning() {
        let mut polls = Polls::default();
        let mut now = Instant::now();
        let mut poll = |microseconds| {
            now += Duration::from_micros(microseconds);
            polls.is_spinning(now)
        };
        assert!(!(0..100).any(|_| poll(1000)));
        assert_eq!((1..100).find(|_| poll(30)), Some(Polls::LEAST_IN_A_ROW));
        assert!(!poll(1000));
    }
}

//! Tells when a program spins on a fence, as llama.cpp does. That costs nothing beside a GPU, and here it takes a core.

use std::time::{Duration, Instant};

/// The questions whether one piece of work is over that have been answered with no.
#[derive(Default)]
pub struct Polls(Option<Streak>);

struct Streak {
    start: Instant,
    last: Instant,
    polls: u32,
}

impl Polls {
    /// How long a poll of a program that spins should wait for the work. That ends its streak.
    pub const REST: Duration = Duration::from_millis(1);
    const LONGEST_GAP: Duration = Duration::from_micros(100);
    /// A program that asks once for each of many resources is done sooner.
    const SHORTEST_STREAK: Duration = Duration::from_micros(200);
    const LEAST_POLLS: u32 = 4;

    /// Counts a poll.
    pub fn is_spinning(&mut self, now: Instant) -> bool {
        let streak = self.0.take().filter(|streak| now - streak.last < Self::LONGEST_GAP);
        let (start, polls) = streak.map_or((now, 1), |streak| (streak.start, streak.polls + 1));
        let spins = polls >= Self::LEAST_POLLS && now - start >= Self::SHORTEST_STREAK;
        self.0 = (!spins).then_some(Streak { start, last: now, polls });
        spins
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lasting_streak_of_quick_polls_is_spinning() {
        let mut polls = Polls::default();
        let mut now = Instant::now();
        let mut poll = |nanoseconds| {
            now += Duration::from_nanos(nanoseconds);
            polls.is_spinning(now)
        };
        assert!(!(0..1000).any(|_| poll(50)));
        assert!(!(0..100).any(|_| poll(1_000_000)));
        assert_eq!((1..100).find(|_| poll(20_000)), Some(10));
        assert!(!poll(20_000));
    }
}

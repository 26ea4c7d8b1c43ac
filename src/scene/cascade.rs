//! glslViewer's pyramids and floods: chains of passes whose length follows the size of their seed.
//!
//! ```text
//!  a pyramid   Seed ─► Down(1) ─► Down(2) ─► Down(3)        each level is half as wide as the last
//!               │        │          │          │
//!             Up(0) ◄─ Up(1) ◄─── Up(2) ◄──────┘
//!
//!  a flood     Seed ─► Jump(3) ─► Jump(2) ─► Jump(1) ─► Jump(0)        jump n looks 2^n pixels away
//! ```
//!
//! A scene has the passes of the longest chain, as it does not know its size. The player leaves out those that a
//! shorter chain lacks.

use std::cmp::Reverse;

use super::MAX_SIDE;

const MOST_LEVELS: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cascade {
    Pyramid(u32),
    Flood(u32),
}

/// The order is that of drawing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// What the user's shader draws.
    Seed,
    Down(u32),
    Up(Reverse<u32>),
    Jump(Reverse<u32>),
}

impl Cascade {
    /// The levels or the jumps for a seed of this size.
    pub fn length(self, [width, height]: [u32; 2]) -> u32 {
        match self {
            Cascade::Pyramid(_) => width.min(height).ilog2().saturating_sub(1).clamp(1, MOST_LEVELS),
            Cascade::Flood(_) => width.max(height).next_power_of_two().ilog2() + 1,
        }
    }

    pub fn result(self) -> Step {
        match self {
            Cascade::Pyramid(_) => Step::Up(Reverse(0)),
            Cascade::Flood(_) => Step::Jump(Reverse(0)),
        }
    }

    /// Each step after the seed, with the steps that it reads.
    pub fn steps(self) -> Vec<(Step, Vec<Step>)> {
        let longest = self.length([MAX_SIDE; 2]);
        // Past the longest chain there is no pass to stand in for.
        let earlier = |step: Step| step.in_chain_of(longest);
        let down = |level| if level == 0 { Step::Seed } else { Step::Down(level) };
        let up = |level| Step::Up(Reverse(level));
        let jump = |power| Step::Jump(Reverse(power));
        let both_ways =
            |level| [(down(level + 1), vec![down(level)]), (up(level), vec![down(level), earlier(up(level + 1))])];
        match self {
            Cascade::Pyramid(_) => (0..longest).flat_map(both_ways).collect(),
            Cascade::Flood(_) => (0..longest).map(|power| (jump(power), vec![earlier(jump(power + 1))])).collect(),
        }
    }
}

impl Step {
    /// The step itself or, if a chain of this length lacks it, the one whose picture is read in its place.
    pub fn in_chain_of(self, length: u32) -> Step {
        match self {
            Step::Down(level) | Step::Up(Reverse(level)) if level >= length => Step::Down(length),
            Step::Jump(Reverse(power)) if power >= length => Step::Seed,
            step => step,
        }
    }

    /// How many times the seed's size is halved.
    pub fn level(self) -> u32 {
        match self {
            Step::Down(level) | Step::Up(Reverse(level)) => level,
            Step::Seed | Step::Jump(_) => 0,
        }
    }

    /// The number that its shader is told, in a chain of this length.
    pub fn index(self, length: u32) -> u32 {
        match self {
            Step::Seed => 0,
            Step::Down(level) => level - 1,
            Step::Up(Reverse(level)) => level,
            Step::Jump(Reverse(power)) => length.saturating_sub(power + 1),
        }
    }
}

//! `--shard K/N`: one machine's share of a job.

use std::ops::Range;
use std::str::FromStr;

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 1.
    number: u32,
    count: u32,
}

impl Shard {
    /// The shares of a range follow one another, cover it, and differ in length by one at most.
    pub fn of(self, all: Range<u32>) -> Range<u32> {
        let edge = |shards: u32| all.start + (all.len() as u64 * u64::from(shards) / u64::from(self.count)) as u32;
        edge(self.number - 1)..edge(self.number)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let numbers = text.split_once('/').and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
        let shard = numbers.map(|(number, count)| Shard { number, count });
        shard.filter(|shard| (1..=shard.count).contains(&shard.number)).ok_or("use K/N, with K from 1 to N")
    }
}

//! The table in which a benchmark sets nagapipe beside lavapipe.

use std::collections::BTreeMap;
use std::process::ExitCode;

/// The mean difference of a channel, of 255. The specifications leave lines and the choice of mip levels open.
const MOST_DIFFERENCE: f64 = 2.0;

/// Whether `name` contains one of the words before the command line's first option, if there are any.
pub fn is_chosen(name: &str) -> bool {
    let mut words = std::env::args().skip(1).take_while(|word| !word.starts_with('-')).peekable();
    words.peek().is_none() || words.any(|word| name.contains(&word))
}

pub struct Comparison {
    /// By family.
    ratios: BTreeMap<String, Vec<f64>>,
    status: ExitCode,
}

impl Comparison {
    pub fn new() -> Self {
        println!("{:32} {:>10} {:>12} {:>12} {:>7}", "", "difference", "nagapipe ms", "lavapipe ms", "ratio");
        Self { ratios: BTreeMap::new(), status: ExitCode::SUCCESS }
    }

    /// Prints the row of a workload that is named `FAMILY/NAME`.
    pub fn add(&mut self, name: &str, [ours, theirs]: [&[u8]; 2], times: Option<[f64; 2]>) {
        let sum: f64 = ours.iter().zip(theirs).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
        let difference = sum / ours.len() as f64;
        print!("{name:32} {difference:10.2}");
        if let Some(([ours, theirs], (family, _))) = times.zip(name.split_once('/')) {
            print!(" {ours:12.3} {theirs:12.3} {:7.2}", theirs / ours);
            self.ratios.entry(family.into()).or_default().push(theirs / ours);
        }
        if difference > MOST_DIFFERENCE {
            print!("  the pictures differ");
            self.status = ExitCode::FAILURE;
        }
        println!();
    }

    pub fn finish(self) -> ExitCode {
        for (family, ratios) in self.ratios {
            let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            let least = ratios.iter().copied().fold(mean, f64::min);
            let median = super::timing::median(ratios);
            println!("{family}: {mean:.2} in the geometric mean, {median:.2} in the median, {least:.2} at least");
        }
        self.status
    }
}

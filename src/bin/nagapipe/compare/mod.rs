//! `nagapipe diff` and `nagapipe test`, and what they share: the tolerance, and how results are told.

pub mod diff;
mod own_options;
mod page;
pub mod scenes;
pub mod test;
mod walk;
mod worker;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::ProgressBar;
use nagapipe::snapshot::{Comparison, MaxPixels, Tolerance};
use serde_json::json;

use crate::{report, save};

#[derive(clap::Args)]
#[command(next_help_heading = "Comparison")]
struct Options {
    /// Allows a difference of N of 255 in each channel
    #[arg(long, value_name = "N", default_value = "0", value_parser = channel_tolerance)]
    tolerance: f64,
    /// Allows so many pixels past the tolerance
    #[arg(long, value_name = "N|N%", default_value = "0")]
    max_pixels: MaxPixels,
    /// Writes one self-contained page that shows each difference
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Prints the figures as JSON
    #[arg(long)]
    json: bool,
}

fn channel_tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=255.0).contains(number)).ok_or("use a number from 0 to 255")
}

impl Options {
    fn tolerance(&self) -> Tolerance {
        Tolerance { channel: self.tolerance, max_pixels: self.max_pixels }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Passed,
    Updated,
    Different,
    Missing,
    Error,
}

impl Status {
    const ALL: [Status; 5] = [Self::Passed, Self::Updated, Self::Different, Self::Missing, Self::Error];

    fn name(self) -> &'static str {
        ["passed", "updated", "different", "missing", "error"][self as usize]
    }

    fn exit_status(self) -> u8 {
        [0, 0, report::DIFFERENCE_STATUS, report::DIFFERENCE_STATUS, report::ERROR_STATUS][self as usize]
    }
}

/// What became of one pair of pictures.
struct Case {
    name: String,
    status: Status,
    message: String,
    comparison: Option<Comparison>,
    /// The expected and the actual picture, where they are on disk.
    files: [Option<PathBuf>; 2],
}

impl Case {
    fn new(name: &Path, status: Status, message: impl ToString) -> Case {
        Case {
            name: name.display().to_string(),
            status,
            message: message.to_string(),
            comparison: None,
            files: [None, None],
        }
    }

    fn compared(name: &Path, comparison: Comparison) -> Case {
        let status = if comparison.passed { Status::Passed } else { Status::Different };
        Case { comparison: Some(comparison), ..Case::new(name, status, comparison) }
    }

    fn with_files(self, files: [PathBuf; 2]) -> Case {
        Case { files: files.map(|path| path.exists().then_some(path)), ..self }
    }

    fn failed(&self) -> bool {
        self.status.exit_status() != 0
    }

    fn json(&self) -> serde_json::Value {
        let [expected, actual] = self.files.each_ref().map(|path| path.as_ref().map(|path| path.to_string_lossy()));
        json!({
            "name": self.name,
            "status": self.status.name(),
            "message": self.message,
            "expected": expected,
            "actual": actual,
            "expected_size": self.comparison.map(|found| found.expected_size),
            "actual_size": self.comparison.map(|found| found.actual_size),
            "differing_pixels": self.comparison.map(|found| found.differing_pixels),
            "first_pixel": self.comparison.map(|found| found.first_pixel),
            "max_difference": self.comparison.map(|found| found.max_difference),
        })
    }
}

/// Gathers cases, and tells each as it comes.
struct Results<'a> {
    options: &'a Options,
    cases: Vec<Case>,
    progress: ProgressBar,
}

impl<'a> Results<'a> {
    fn start(options: &'a Options, count: usize, unit: &'static str) -> anyhow::Result<Self> {
        options.report.as_deref().map(|path| save::check_output(path, &["html", "htm"])).transpose()?;
        Ok(Results { options, cases: Vec::new(), progress: report::progress(count as u64, unit) })
    }

    /// An error fails its own case, and the others go on.
    fn add(&mut self, name: &Path, case: anyhow::Result<Case>) -> anyhow::Result<()> {
        let case = self.progress.suspend(|| match case {
            Ok(case) if self.options.json => Ok(case),
            Ok(case) => {
                report::result(format_args!("{:<9} {}: {}", case.status.name(), case.name, case.message)).map(|()| case)
            }
            Err(error) => {
                report::error(&error);
                Ok(Case::new(name, Status::Error, format!("{error:#}")))
            }
        });
        self.cases.push(case?);
        self.progress.inc(1);
        Ok(())
    }

    fn finish(self) -> anyhow::Result<ExitCode> {
        let Results { options, cases, progress } = self;
        progress.finish_and_clear();
        let status = cases.iter().map(|case| case.status.exit_status()).max().unwrap_or(0);
        if let Some(path) = &options.report {
            page::write(path, &cases, options.tolerance())?;
        }
        if options.json {
            let results: Vec<_> = cases.iter().map(Case::json).collect();
            report::result(format_args!("{:#}", json!({ "passed": status == 0, "results": results })))?;
        } else if cases.len() != 1 {
            report::result(summary(&cases))?;
        }
        Ok(status.into())
    }
}

/// As in `3 passed, 1 different`.
fn summary(cases: &[Case]) -> String {
    let count = |status: Status| match cases.iter().filter(|case| case.status == status).count() {
        0 => None,
        count => {
            Some(format!("{count} {}{}", status.name(), if status == Status::Error && count > 1 { "s" } else { "" }))
        }
    };
    let counts: Vec<_> = Status::ALL.into_iter().filter_map(count).collect();
    if counts.is_empty() { "nothing to compare".into() } else { counts.join(", ") }
}

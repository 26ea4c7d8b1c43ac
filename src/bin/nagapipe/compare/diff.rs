//! `nagapipe diff`: compares two pictures, or two folders of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use image::ImageFormat;
use nagapipe::snapshot::file;

use super::{Case, Options, Results, Status, walk};
use crate::save;

const EXAMPLES: &str = "\
Examples:
  nagapipe diff golden.png out.png
  nagapipe diff golden.png gpu.png --tolerance 2 --max-pixels 0.1% -o where.png
  nagapipe diff golden/ out/ --report report.html
  nagapipe diff --new tests/snapshots --report report.html";

/// Compares two pictures, or two folders of them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A picture or a folder
    #[arg(required_unless_present = "new")]
    expected: Option<PathBuf>,
    /// The picture or folder to check
    #[arg(required_unless_present = "new")]
    actual: Option<PathBuf>,
    /// Compares each NAME.new.png that failed tests have left under a folder with its NAME.png
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["expected", "actual", "output"])]
    new: Option<PathBuf>,
    /// Draws where two pictures differ
    #[arg(short, long, value_name = "FILE.png")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

/// The expected picture and the actual one. Within folders, either may be missing.
struct Pair {
    name: PathBuf,
    files: [PathBuf; 2],
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let pairs = match (&arguments.new, &arguments.expected, &arguments.actual) {
        (Some(folder), ..) => left_by_failures(folder)?,
        (_, Some(expected), Some(actual)) => pairs(expected, actual, arguments.output.is_some())?,
        _ => unreachable!("clap asks for one or the other"),
    };
    if let Some(output) = &arguments.output {
        save::check_output(output, &["png"])?;
        let is_output = |path: &PathBuf| path.canonicalize().is_ok_and(|path| output.canonicalize().ok() == Some(path));
        let mut pictures = pairs.iter().flat_map(|pair| &pair.files);
        ensure!(!pictures.any(is_output), "{} is one of the pictures", output.display());
    }
    let mut results = Results::start(&arguments.options, pairs.len(), "pictures")?;
    for Pair { name, files } in pairs {
        results.add(&name, compare(&name, &files, arguments).map(|case| case.with_files(files)))?;
    }
    results.finish()
}

fn compare(name: &Path, files: &[PathBuf; 2], arguments: &Arguments) -> anyhow::Result<Case> {
    if let Some(missing) = files.iter().find(|path| !path.exists()) {
        return Ok(Case::new(name, Status::Missing, format_args!("there is no {}", missing.display())));
    }
    let (expected, actual) = rayon::join(|| file::read(&files[0]), || file::read(&files[1]));
    let (expected, actual, tolerance) = (expected?, actual?, arguments.options.tolerance());
    if let Some(output) = &arguments.output {
        file::write(output, &tolerance.difference_image(&expected, &actual).into())?;
    }
    Ok(Case::compared(name, tolerance.compare(&expected, &actual)))
}

fn pairs(expected: &Path, actual: &Path, draws_difference: bool) -> anyhow::Result<Vec<Pair>> {
    let is_folder = |path: &Path| {
        path.metadata().map(|found| found.is_dir()).with_context(|| format!("cannot read {}", path.display()))
    };
    match (is_folder(expected)?, is_folder(actual)?) {
        (false, false) => Ok(vec![Pair { name: actual.into(), files: [expected.into(), actual.into()] }]),
        (true, true) if draws_difference => bail!("--output needs two pictures; for folders, use --report"),
        (true, true) => {
            let mut names = pictures(expected)?;
            names.extend(pictures(actual)?);
            names.retain(|name| without_tag(name, "new").or(without_tag(name, "diff")).is_none());
            ensure!(!names.is_empty(), "neither {} nor {} holds a picture", expected.display(), actual.display());
            Ok(names.into_iter().map(|name| Pair { files: [expected.join(&name), actual.join(&name)], name }).collect())
        }
        _ => bail!("of {} and {}, only one is a folder", expected.display(), actual.display()),
    }
}

fn left_by_failures(folder: &Path) -> anyhow::Result<Vec<Pair>> {
    ensure!(folder.is_dir(), "--new needs a folder, and {} is none", folder.display());
    let pair = |new: PathBuf| {
        without_tag(&new, "new").map(|name| Pair { files: [folder.join(&name), folder.join(new)], name })
    };
    Ok(pictures(folder)?.into_iter().filter_map(pair).collect())
}

/// Gives `a.png` for `a.TAG.png`.
fn without_tag(path: &Path, tag: &str) -> Option<PathBuf> {
    let tagged = path.with_extension("");
    (tagged.extension()? == tag).then_some(tagged.with_extension(path.extension()?))
}

/// The names, from `folder`, of the pictures under it.
fn pictures(folder: &Path) -> anyhow::Result<BTreeSet<PathBuf>> {
    // A format that cannot be read counts too, so that it is an error and not a silent pass.
    let pictures = walk::files(folder)?.into_iter().filter(|path| ImageFormat::from_path(path).is_ok());
    pictures.map(|path| Ok(path.strip_prefix(folder)?.into())).collect()
}

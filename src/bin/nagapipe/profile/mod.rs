//! `nagapipe profile`: shows where a scene's shaders spend their time.

mod heat;
pub mod measure;
mod page;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use nagapipe::Settings;
use nagapipe::internal::scene::{Files, Request};
use nagapipe::settings::VectorWidth;
use nagapipe::snapshot::file;

use self::measure::Profile;
use crate::options::{SceneFiles, SceneOptions};
use crate::{report, save};

const EXAMPLES: &str = "\
Examples:
  nagapipe profile demo.frag
  nagapipe profile demo.frag --time 12 --heatmap heat.png
  nagapipe profile demo.wgsl --report profile.html";

/// The characters of a line's text that the table shows.
const LONGEST_TEXT: usize = 100;

/// Shows what each line of a scene's shaders costs, and each pixel
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    files: SceneFiles,
    /// How many of the hottest lines to print
    #[arg(long, value_name = "N", default_value = "15", conflicts_with = "json")]
    top: usize,
    /// Prints an object with every line that ran
    #[arg(long)]
    json: bool,
    /// Draws what each pixel cost, brighter where it cost more
    #[arg(long, value_name = "FILE.png")]
    heatmap: Option<PathBuf>,
    /// Writes one self-contained page with the picture, and the heat map and each line's figures at each width
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    options: SceneOptions,
}

pub fn run(arguments: &Arguments, settings: Settings) -> anyhow::Result<ExitCode> {
    let Arguments { heatmap, report: page, options, .. } = arguments;
    heatmap.as_deref().map(|path| save::check_output(path, &["png"])).transpose()?;
    page.as_deref().map(|path| save::check_output(path, &["html", "htm"])).transpose()?;
    let mut files = Files::default();
    let scene = options.load(&Request { keeps_lines: true, ..arguments.files.required()? }, &mut files, &settings)?;
    if let Some(path) = heatmap {
        anyhow::ensure!(scene.has_picture(), "{} has no picture, and so no heat map", scene.name);
        let is_input =
            |input: &Path| input.canonicalize().is_ok_and(|input| path.canonicalize().is_ok_and(|it| it == input));
        anyhow::ensure!(!files.wanted().any(is_input), "cannot write {}: the scene reads it", path.display());
    }

    let frames = options.frames()?.unwrap_or(0..1);
    let drawn = scene.frames_to_draw(frames.clone());
    let widths = if page.is_some() { VectorWidth::ALL } else { &[settings.vector_width] };
    let progress = report::progress((widths.len() * drawn.len()) as u64, "frames");
    let measure = |&vector_width| {
        // A profile is the same on every machine.
        let settings = Settings { vector_width, has_spare_registers: Some(false), ..settings.clone() };
        Profile::measure(&scene, options, &settings, drawn.clone(), frames.start, &progress)
    };
    let profiles = widths.iter().map(measure).collect::<anyhow::Result<Vec<_>>>()?;
    drop(progress);

    let chosen = &profiles[widths.iter().take_while(|width| **width != settings.vector_width).count()];
    if chosen.lines.is_empty() {
        report::warnings(&[format!("{} has no line numbers: compile SPIR-V with -g", scene.name)]);
    }
    let scale = heat::Scale::of(chosen);
    heatmap.as_deref().map(|path| file::write(path, &scale.picture(chosen))).transpose()?;
    page.as_deref().map(|path| page::write(path, &scene, &profiles, chosen, scale)).transpose()?;
    report::result(if arguments.json { serde_json::to_string_pretty(chosen)? } else { table(chosen, arguments.top) })?;
    Ok(ExitCode::SUCCESS)
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn table(profile: &Profile, top: usize) -> String {
    let Profile { scene, size: [width, height], vector_width, lanes, .. } = profile;
    let size = profile.picture.as_ref().map_or(String::new(), |_| format!(", {width}x{height}"));
    let mut rows = vec![
        format!("{scene}{size}, {vector_width} bits, {lanes} lanes"),
        format!("{}, with {} of lanes active\n", profile.headline(), percent(profile.active_share)),
        format!("{:>7} {:>7}  line", "cost", "active"),
    ];
    let (shown, others) = profile.lines.split_at(top.min(profile.lines.len()));
    let places = Vec::from_iter(shown.iter().map(|line| format!("{}:{}", line.file, line.line)));
    let column = places.iter().map(|place| place.chars().count()).max().unwrap_or(0);
    for (line, place) in shown.iter().zip(places) {
        let text = String::from_iter(line.text.trim().chars().take(LONGEST_TEXT));
        rows.push(format!("{:>7} {:>7}  {place:column$}  {text}", percent(line.share), percent(line.active_share)));
    }
    if !others.is_empty() {
        let share = others.iter().map(|line| line.share).sum();
        rows.push(format!("{:>7} {:>7}  {} more", percent(share), "", others.len()));
    }
    rows.push(format!("{:>7} {:>7}  reading inputs and writing outputs", percent(profile.other_share), ""));
    // A comment in the source cannot steer the terminal.
    rows.join("\n").replace(|c: char| c.is_control() && c != '\n', " ")
}

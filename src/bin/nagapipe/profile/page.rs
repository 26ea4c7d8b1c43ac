//! The HTML report: one file, with the profiles of all widths side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use image::Rgb;
use maud::{Markup, html};
use nagapipe::internal::scene::Scene;

use super::heat::Scale;
use super::measure::{Line, Profile};
use super::percent;
use crate::html::{self, address};

const HOTTEST_LINES: usize = 8;

/// What the tables need.
struct Figures<'a> {
    profiles: &'a [Profile],
    /// For each profile, by file and line.
    lines: Vec<BTreeMap<(&'a str, u32), &'a Line>>,
    /// In the order of the page.
    files: Vec<&'a str>,
    /// The share that fills a bar.
    hottest: f64,
}

/// `chosen` is the profile that orders the lines.
pub fn write(path: &Path, scene: &Scene, profiles: &[Profile], chosen: &Profile, scale: Scale) -> anyhow::Result<()> {
    let figures = Figures::new(profiles, chosen);
    let body = html! {
        h1 { (scene.name) }
        (pictures(profiles, chosen, scale)?)
        h2 { "The hottest lines" }
        (figures.table(html! { @for line in chosen.lines.iter().take(HOTTEST_LINES) { (figures.hot_row(line)) } }))
        @for file in &figures.files {
            h2 { (file) }
            (figures.table(figures.source_rows(scene, file)))
        }
        footer {
            "Cost is a line's share of all that the shaders ran, without the functions that it calls. Active is \
             the share of its lanes that had work to do; the others waited for a neighbour."
        }
    };
    html::write(path, &format!("the profile of {}", scene.name), include_str!("page.css"), body)
}

fn pictures(profiles: &[Profile], chosen: &Profile, scale: Scale) -> anyhow::Result<Markup> {
    let [width, height] = chosen.size;
    Ok(html! {
        .pictures {
            @if let Some(picture) = &chosen.picture {
                figure { img alt="The picture" src=(address(picture)?); figcaption { b { (width) "×" (height) } (legend(scale)) } }
            }
            @for profile in profiles {
                figure {
                    @if profile.picture.is_some() {
                        img alt={ "The heat map at " (profile.vector_width) " bits" } src=(address(&scale.picture(profile))?);
                    }
                    figcaption {
                        b { (profile.vector_width) " bits, " (profile.lanes) " lanes" }
                        div { (profile.headline()) }
                        div { (percent(profile.active_share)) " of lanes active" }
                    }
                }
            }
        }
    })
}

fn legend(scale: Scale) -> Markup {
    html! {
        .legend title="The heat maps' scale, in vector instructions a pixel" {
            @for cost in [0.25, 0.5, 1.0, 2.0, 4.0].map(|ratio| ratio * scale.0) {
                @let Rgb([red, green, blue]) = scale.color(cost);
                span style={ "border-color: rgb(" (red) " " (green) " " (blue) ")" } { (format!("{cost:.*}", usize::from(cost < 10.0))) }
            }
        }
    }
}

impl<'a> Figures<'a> {
    fn new(profiles: &'a [Profile], chosen: &'a Profile) -> Self {
        let by_place =
            |profile: &'a Profile| profile.lines.iter().map(|line| ((&*line.file, line.line), line)).collect();
        let all = || chosen.lines.iter().chain(profiles.iter().flat_map(|profile| &profile.lines));
        let mut seen = BTreeSet::new();
        Self {
            profiles,
            lines: profiles.iter().map(by_place).collect(),
            files: all().map(|line| &*line.file).filter(|file| seen.insert(*file)).collect(),
            hottest: all().map(|line| line.share).fold(0.0, f64::max),
        }
    }

    fn table(&self, rows: Markup) -> Markup {
        html! {
            table {
                thead {
                    tr { @for profile in self.profiles { th colspan="2" { (profile.vector_width) " bits" } } th colspan="2" {} }
                    tr { @for _ in self.profiles { th { "cost" } th { "active" } } th { "line" } th {} }
                }
                tbody { (rows) }
            }
        }
    }

    fn anchor(&self, file: &str, line: u32) -> String {
        format!("file{}-{line}", self.files.iter().take_while(|other| **other != file).count())
    }

    fn hot_row(&self, Line { file, line, text, .. }: &Line) -> Markup {
        html! {
            tr {
                (self.cells(file, *line))
                th { a href={ "#" (self.anchor(file, *line)) } { @if self.files.len() > 1 { (file) ":" } (line) } }
                td.code { (text.trim()) }
            }
        }
    }

    /// Every line of a file, or without its source, those that ran.
    fn source_rows(&self, scene: &Scene, file: &str) -> Markup {
        let places = self.lines.iter().flat_map(BTreeMap::keys).filter(|(other, _)| *other == file);
        let mut texts = BTreeMap::from_iter(places.map(|(_, line)| (*line, "")));
        let source = scene.sources.iter().find(|source| source.name == file);
        texts.extend((1..).zip(source.into_iter().flat_map(|source| source.text.lines())));
        html! {
            @for (line, text) in texts {
                tr id=(self.anchor(file, line)) { (self.cells(file, line)) th { (line) } td.code { (text) } }
            }
        }
    }

    fn cells(&self, file: &str, line: u32) -> Markup {
        html! {
            @for lines in &self.lines {
                @if let Some(Line { share, active_share, .. }) = lines.get(&(file, line)) {
                    td.cost style={ "--bar: " (percent(share / self.hottest)) } { (percent(*share)) }
                    td.active style={ "--idle: " (percent(1.0 - active_share)) } { (format!("{:.0}%", 100.0 * active_share)) }
                } @else {
                    td.cost {} td.active {}
                }
            }
        }
    }
}

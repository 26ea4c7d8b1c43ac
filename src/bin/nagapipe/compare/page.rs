//! The HTML report: one file, with its pictures inside it.

use std::io::Write;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, ImageFormat};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use nagapipe::snapshot::{Tolerance, file};

use super::{Case, summary};
use crate::save;

pub fn write(path: &Path, cases: &[Case], tolerance: Tolerance) -> anyhow::Result<()> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "nagapipe: " (summary(cases)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    h1 { (summary(cases)) }
                    label { input #actual-size type="checkbox"; " Show pictures at their own size" }
                }
                @for case in cases.iter().filter(|case| case.failed()) { (failure(case, tolerance)?) }
                @if cases.iter().any(|case| !case.failed()) { (passes(cases)) }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    save::atomically(path, |file| file.write_all(page.0.as_bytes()))
}

fn failure(case: &Case, tolerance: Tolerance) -> anyhow::Result<Markup> {
    // A picture that is alone has not been read before. Its case has failed already, so a damaged one is left out.
    let [expected, actual] = case.files.each_ref().map(|path| file::read(path.as_ref()?).ok());
    let pair = expected.as_ref().zip(actual.as_ref());
    let difference = pair.map(|(expected, actual)| tolerance.difference_image(expected, actual).into());
    let pictures = [("expected", &expected), ("actual", &actual), ("difference", &difference)];
    Ok(html! {
        section {
            h2 { span.status { (case.status.name()) } " " (case.name) }
            pre { (case.message) }
            .pictures {
                @for (role, picture) in pictures {
                    @if let Some(picture) = picture {
                        figure { figcaption { (role) } img.(role) alt=(role) src=(address(picture)?); }
                    }
                }
            }
            @if case.comparison.is_some_and(|found| found.expected_size == found.actual_size) {
                figure.slider {
                    figcaption { span { "expected" } span { "actual" } }
                    .stack { input type="range" step="0.1" aria-label="How much of the expected picture shows"; }
                }
            }
        }
    })
}

fn passes(cases: &[Case]) -> Markup {
    html! {
        section.passes {
            table {
                @for case in cases.iter().filter(|case| !case.failed()) {
                    tr { td { span.status { (case.status.name()) } } th { (case.name) } td { (case.message) } }
                }
            }
        }
    }
}

pub fn address(picture: &DynamicImage) -> anyhow::Result<String> {
    let png = file::encode(&picture.to_rgba8().into(), ImageFormat::Png)?;
    Ok(format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)))
}

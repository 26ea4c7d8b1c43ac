//! The HTML report: one file, with its pictures inside it.

use std::path::Path;

use maud::{Markup, PreEscaped, html};
use nagapipe::snapshot::{Tolerance, file};

use super::{Case, summary};
use crate::html::{self, address};

pub fn write(path: &Path, cases: &[Case], tolerance: Tolerance) -> anyhow::Result<()> {
    let body = html! {
        header {
            h1 { (summary(cases)) }
            label { input #actual-size type="checkbox"; " Show pictures at their own size" }
        }
        @for case in cases.iter().filter(|case| case.failed()) { (failure(case, tolerance)?) }
        @if cases.iter().any(|case| !case.failed()) { (passes(cases)) }
        script { (PreEscaped(include_str!("page.js"))) }
    };
    html::write(path, &summary(cases), include_str!("page.css"), body)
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

//! Self-contained HTML pages, with their style and their pictures inside them.

use std::io::Write;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, ImageFormat};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use nagapipe::snapshot::file;

use crate::save;

pub fn write(path: &Path, title: &str, style: &'static str, body: Markup) -> anyhow::Result<()> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "nagapipe: " (title) }
                style { (PreEscaped(style)) }
            }
            body { (body) }
        }
    };
    save::atomically(path, |file| file.write_all(page.0.as_bytes()))
}

/// A picture as the `src` of an `img`.
pub fn address(picture: &DynamicImage) -> anyhow::Result<String> {
    let png = file::encode(&picture.to_rgba8().into(), ImageFormat::Png)?;
    Ok(format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)))
}

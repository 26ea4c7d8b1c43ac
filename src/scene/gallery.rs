//! The demos of `shaders/`, built into the program.

use std::path::Path;

use super::Request;

pub struct Demo {
    pub name: &'static str,
    pub about: &'static str,
    /// The name and the text of each file.
    files: &'static [(&'static str, &'static str)],
    vertices: Option<u32>,
}

macro_rules! files {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../../shaders/", $name)))),+] };
}

/// The first one plays when no scene is named.
pub const DEMOS: &[Demo] = &[Demo { name: "canyon", about: "WGSL", files: files!["a.wgsl"], vertices: None }];

impl Demo {
    pub fn request(&self) -> Request {
        let files = self.files.iter().map(|(name, _)| name.into()).collect();
        Request { files, bundled: true, vertices: self.vertices, ..Request::default() }
    }
}

pub(super) fn file(path: &Path) -> Option<&'static str> {
    DEMOS.iter().flat_map(|demo| demo.files).find(|(name, _)| path == Path::new(name)).map(|(_, text)| *text)
}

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
#[rustfmt::skip]
pub const DEMOS: &[Demo] = &[
    Demo { name: "aurora", about: "WGSL, covering the picture", files: files!["aurora.wgsl"], vertices: None },
    Demo { name: "knot", about: "WGSL, with generated vertices", files: files!["knot.wgsl"], vertices: Some(172_800) },
    Demo { name: "dunes", about: "a Shadertoy", files: files!["dunes.frag"], vertices: None },
    Demo { name: "pool", about: "a Shadertoy export with feedback", files: files!["pool.json"], vertices: None },
    Demo { name: "marble", about: "glslViewer, with a double buffer", files: files!["marble.frag"], vertices: None },
    Demo { name: "rose", about: "The Book of Shaders", files: files!["rose.frag"], vertices: None },
    Demo { name: "julia", about: "GLSL Sandbox, with its back buffer", files: files!["julia.frag"], vertices: None },
    Demo { name: "gem", about: "GLSL 330 on a mesh", files: files!["gem.vert", "gem.frag", "gem.obj"], vertices: None },
    Demo { name: "silk", about: "WGSL compute, with atomics", files: files!["silk.wgsl"], vertices: None },
];

impl Demo {
    pub fn request(&self) -> Request {
        let files = self.files.iter().map(|(name, _)| name.into()).collect();
        Request { files, bundled: true, vertices: self.vertices, ..Request::default() }
    }
}

pub(super) fn file(path: &Path) -> Option<&'static str> {
    DEMOS.iter().flat_map(|demo| demo.files).find(|(name, _)| path == Path::new(name)).map(|(_, text)| *text)
}

//! Loads Shadertoys: a bare `mainImage`, or an export with its buffers, cube pass and inputs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use wgpu::TextureViewDimension as Dimension;

use super::Loader;
use super::export::{self, Feed};
use super::geometry::Drawn;
use crate::glsl::{self, Source, Stage, Version};
use crate::scene::dialect::{self, Dialect};
use crate::scene::picture::{CUBE_FACES, Picture};
use crate::scene::plan::{self, Draw, Filter, Geometry, Input, Pass, Sampling, Target};
use crate::scene::program::{Program, link};
use crate::scene::size::Size;
use crate::scene::stream::Analysis;
use crate::scene::{Error, Origin};

const CHANNELS: [&str; 4] = ["iChannel0", "iChannel1", "iChannel2", "iChannel3"];

/// The site's `st_assert`, which paints a pixel red, green, blue or yellow if its condition fails.
const ASSERT: &str = "
    void st_assert(bool holds, int color) {
        if (!holds) nagapipe_alarm = vec4(color == 0 || color == 3, color == 1 || color == 3, color == 2, 1);
    }
    void st_assert(bool holds) { st_assert(holds, 0); }";

/// The function that each kind of pass defines, how it is called, and what becomes of its colour.
fn entry(target: Target) -> (&'static str, &'static str, &'static str) {
    match target {
        Target::Image => ("mainImage", "", "vec4(vec3(nagapipe_color), 1.0)"),
        Target::Cube => (
            "mainCubemap",
            ", vec3(0.0), normalize(iCubeFace * vec3(1.0, 2.0 * vec2(gl_FragCoord) / vec2(iResolution) - 1.0))",
            "nagapipe_color",
        ),
        _ => ("mainImage", "", "nagapipe_color"),
    }
}

/// Whether an error names a function that reads a texture.
fn is_in_sampling(error: &glsl::Error) -> bool {
    ["texture", "texelFetch"].iter().any(|function| error.message().contains(function))
}

impl Loader<'_> {
    pub(super) fn is_shadertoy(&mut self, source: &Source) -> bool {
        let unit = self.preprocess(&[source], Version::ES_300, &[], "");
        let has_main = unit.as_ref().is_ok_and(|unit| unit.has_function("main"));
        !has_main && (source.text.contains("mainImage") || unit.is_ok_and(|unit| unit.has_function("mainImage")))
    }

    pub(super) fn shadertoy_file(&mut self, source: Source) -> Result<Drawn, Error> {
        if let Some(mesh) = self.parts.mesh {
            return Err(Error::Request(format!(
                "{} is a Shadertoy, which cannot be drawn on {}",
                source.name,
                mesh.display()
            )));
        }
        let kinds = self.kinds_of_given_channels();
        let program = match self.toy_program(&[&source], Target::Image, kinds) {
            // Only an export says which channels are cubes. Without one, the way that they are sampled does.
            Err(error) if is_in_sampling(&error) => {
                let other = |kind| if kind == Dimension::Cube { Dimension::D2 } else { Dimension::Cube };
                let flat_or_cube = |changed: usize| {
                    std::array::from_fn(|at| if changed >> at & 1 == 1 { other(kinds[at]) } else { kinds[at] })
                };
                (1..16)
                    .find_map(|changed| self.toy_program(&[&source], Target::Image, flat_or_cube(changed)).ok())
                    .ok_or(error)?
            }
            other => other?,
        };
        self.finish_shadertoy(vec![Pass::of(Target::Image, program)])
    }

    pub(super) fn export(&mut self, path: &Path) -> Result<Drawn, Error> {
        let toy = export::read(path, &self.files.bytes(path)?, self.request.shader.as_deref())?;
        let given_kinds = self.kinds_of_given_channels();
        let mut passes = Vec::new();
        for tab in &toy.tabs {
            let kinds = std::array::from_fn(|at| {
                tab.channels[at].as_ref().map_or(given_kinds[at], |channel| channel.dimension)
            });
            let sources: Vec<&Source> = toy.common.iter().chain([&tab.source]).collect();
            let mut draw = Draw::new(Arc::new(self.toy_program(&sources, tab.target, kinds)?), Geometry::COVER);
            for (name, channel) in CHANNELS.into_iter().zip(&tab.channels) {
                let Some(channel) = channel else { continue };
                if let Some(source) = self.channel_source(path, name, channel, &draw.program)? {
                    draw.inputs.insert(name.into(), Input { source, sampling: channel.sampling });
                }
            }
            let face = |(layer, axes): (usize, [glam::Vec3; 3])| Draw {
                layer,
                values: vec![("iCubeFace".into(), axes.iter().flat_map(|axis| axis.as_dvec3().to_array()).collect())],
                ..draw.clone()
            };
            passes.push(if tab.target == Target::Cube {
                let faces = Pass::covering(tab.target, CUBE_FACES.into_iter().enumerate().map(face).collect());
                Pass { size: Size::Fixed([1024; 2]), format: wgpu::TextureFormat::Rgba16Float, ..faces }
            } else {
                Pass::covering(tab.target, vec![draw])
            });
        }
        if toy.has_sound {
            self.warn("its sound is not played");
        }
        self.finish_shadertoy(passes)
    }

    fn finish_shadertoy(&mut self, mut passes: Vec<Pass>) -> Result<Drawn, Error> {
        self.bind_by_name(&mut passes, Origin::BottomLeft, Sampling::repeating(Filter::Mipmap))?;
        Ok(Drawn::flat(passes, Origin::BottomLeft))
    }

    /// The picture that the command line gives for a channel.
    fn given_for(&self, channel: &str) -> Option<PathBuf> {
        let numbered = || Some(self.parts.pictures.get(dialect::picture_number(channel)?)?.to_path_buf());
        self.named_picture(channel).or_else(numbered)
    }

    fn kinds_of_given_channels(&mut self) -> [Dimension; 4] {
        CHANNELS
            .map(|name| self.given_for(name).map_or(Dimension::D2, |path| Picture::likely_dimension(self.files, &path)))
    }

    fn channel_source(
        &mut self,
        export: &Path,
        name: &str,
        channel: &export::Channel,
        program: &Program,
    ) -> Result<Option<plan::Source>, Error> {
        let is_sampled = program.textures().any(|(used, _)| used == name);
        let path = match &channel.feed {
            Feed::Pass(target) => return Ok(Some(plan::Source::Pass(*target))),
            Feed::Keyboard => return Ok(Some(plan::Source::Keyboard)),
            _ if !is_sampled && !program.measures(name) => None,
            Feed::Stream(kind, address) => {
                let given =
                    self.given_for(name).or_else(|| self.files.find_beside(export, address.trim_start_matches('/')));
                let analysis = (kind != "video" && kind != "webcam").then_some(Analysis::Both);
                if given.is_none() {
                    self.warn(format!("the {kind} input {name} is black; give it a file with --texture {name}=FILE"));
                }
                return match given {
                    Some(path) => self.medium(&path, channel.dimension, channel.flip, analysis).map(Some),
                    None => Ok(Some(super::inputs::black(channel.dimension))),
                };
            }
            Feed::File(address) => {
                let file = address.rsplit('/').next().unwrap_or(address);
                let given = self.named_picture(file).or_else(|| self.given_for(name));
                let found = given.or_else(|| self.files.find_beside(export, address.trim_start_matches('/')));
                let advice = format!("put it beside the export, or give a picture with --texture {name}=FILE");
                let missing = || Error::file(export, format!("cannot find the picture `{file}`: {advice}"));
                if is_sampled { Some(found.ok_or_else(missing)?) } else { found }
            }
        };
        path.map(|path| self.medium(&path, channel.dimension, channel.flip, None)).transpose()
    }

    fn toy_program(
        &mut self,
        sources: &[&Source],
        target: Target,
        kinds: [Dimension; 4],
    ) -> Result<Program, glsl::Error> {
        let (function, ray, result) = entry(target);
        let asserts = sources.iter().any(|source| source.text.contains("st_assert"));
        let alarm = if asserts { "if (nagapipe_alarm.a > 0.0) nagapipe_color = nagapipe_alarm;" } else { "" };
        let footer = format!(
            "layout(location = 0) out vec4 nagapipe_output;
            void main() {{
                vec4 nagapipe_color;
                {function}(nagapipe_color, vec2(gl_FragCoord){ray});
                {alarm}
                nagapipe_output = {result};
            }}"
        );
        let mut unit = self.preprocess(sources, Version::ES_300, &["HW_PERFORMANCE".into()], &footer)?;
        let sampler = |(name, kind): (&'static str, Dimension)| {
            let suffix = if kind == Dimension::Cube {
                "Cube"
            } else if kind == Dimension::D3 {
                "3D"
            } else {
                "2D"
            };
            (name, format!("uniform sampler{suffix} {name};"))
        };
        let extras = [
            ("iChannelResolution", "uniform vec3 iChannelResolution[4];"),
            ("iCubeFace", "uniform mat3 iCubeFace;"),
            ("nagapipe_alarm", "vec4 nagapipe_alarm;"),
            ("st_assert", ASSERT),
        ];
        let extras = extras.map(|(name, text)| (name, text.to_string()));
        unit.provide(Dialect::Shadertoy.uniforms().chain(CHANNELS.into_iter().zip(kinds).map(sampler)).chain(extras));

        let label = sources.last().map_or("", |source| &source.name);
        let wrong_entry = unit.error_at(
            function,
            format!("`{function}` is missing, or does not have the parameters that Shadertoy gives it"),
        );
        let in_footer =
            |error: &glsl::Error| matches!(error, glsl::Error::Whole { message, .. } if message.contains(function));
        let fragment = self
            .compile(unit, Stage::Fragment, label)
            .map_err(|error| if in_footer(&error) { wrong_entry } else { error })?;
        let mut program = link(None, fragment, Origin::BottomLeft, false)?;
        program.samplers.retain(|name| !CHANNELS.contains(&name.as_str()));
        program.samplers.splice(0..0, CHANNELS.map(String::from));
        Ok(program)
    }
}

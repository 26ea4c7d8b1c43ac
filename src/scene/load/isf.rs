//! Loads the Interactive Shader Format: GLSL whose first comment is JSON that lists its inputs and passes.

use std::sync::Arc;

use serde_json::Value;
use wgpu::{TextureFormat, TextureViewDimension as Dimension};

use super::geometry::Drawn;
use super::glsl::{Code, Prelude};
use super::{Loader, display};
use crate::glsl::{Source, Stage};
use crate::scene::dialect::Dialect;
use crate::scene::plan::{self, Draw, Filter, Geometry, Input, Pass, Sampling, Target};
use crate::scene::program::link;
use crate::scene::size::Size;
use crate::scene::stream::Analysis;
use crate::scene::{BUILT_IN, Error, Origin};

const MAX_PASSES: usize = 256;

/// Each type of input: its name, its type in GLSL, how many numbers it has, and what it shows of a sound.
const TYPES: [(&str, &str, usize, Option<Analysis>); 9] = [
    ("float", "float", 1, None),
    ("long", "int", 1, None),
    ("bool", "bool", 1, None),
    ("event", "bool", 1, None),
    ("point2D", "vec2", 2, None),
    ("color", "vec4", 4, None),
    ("image", "sampler2D", 0, None),
    ("audio", "sampler2D", 0, Some(Analysis::Waveform)),
    ("audioFFT", "sampler2D", 0, Some(Analysis::Decibels)),
];

const MACROS: [&str; 8] = [
    "IMG_SIZE(image)=vec2(textureSize(image, 0))",
    "IMG_NORM_PIXEL(image, at)=texture2D(image, at)",
    "IMG_PIXEL(image, at)=texture2D(image, (at) / IMG_SIZE(image))",
    "IMG_THIS_PIXEL(image)=texture2D(image, isf_FragNormCoord)",
    "IMG_THIS_NORM_PIXEL(image)=texture2D(image, isf_FragNormCoord)",
    "vv_FragNormCoord=isf_FragNormCoord",
    "vv_vertShaderInit=isf_vertShaderInit",
    // Two triangles and not one that is larger, since vertex shaders clamp these coordinates and move the corners.
    "isf_vertShaderInit()=(isf_FragNormCoord = vec2((ivec2(0x32, 0x2C) >> gl_VertexID) & 1), \
        gl_Position = vec4(isf_FragNormCoord * 2.0 - 1.0, 0, 1))",
];

/// The JSON of a shader in this format.
pub fn header(source: &Source) -> Result<Option<Value>, Error> {
    let Some((before, rest)) = source.text.split_once("/*") else { return Ok(None) };
    let json = rest.split("*/").next().unwrap_or(rest);
    let is_first = before.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with(['/', '#']));
    let has_key = ["INPUTS", "ISFVSN", "PASSES", "CATEGORIES", "DESCRIPTION", "CREDIT"]
        .iter()
        .any(|key| json.contains(&format!("\"{key}\"")));
    if !is_first || !has_key || !json.trim_start().starts_with('{') {
        return Ok(None);
    }
    serde_json::from_str(json).map(Some).map_err(|cause| Error::File {
        path: source.path.clone(),
        line: Some(before.matches('\n').count() + cause.line()),
        cause: format!("its ISF header is not JSON: {cause}"),
    })
}

/// Hosts take keys in any letter case.
fn key<'a>(object: &'a Value, name: &str) -> &'a Value {
    let found = object.as_object().and_then(|members| members.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)));
    found.map_or(&Value::Null, |(_, value)| value)
}

fn list<'a>(object: &'a Value, name: &str) -> &'a [Value] {
    key(object, name).as_array().map_or(&[], Vec::as_slice)
}

fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Bool(truth) => vec![(*truth).into()],
        Value::String(text) => text.parse().into_iter().collect(),
        other => other.as_f64().into_iter().collect(),
    }
}

fn is_set(object: &Value, name: &str) -> bool {
    key(object, name) == "true" || numbers(key(object, name)).iter().any(|&number| number != 0.0)
}

/// What a header declares.
#[derive(Default)]
struct Declared {
    prelude: Prelude,
    /// Those that pictures fill, in their order.
    samplers: Vec<String>,
    defaults: Vec<(String, Vec<f64>)>,
}

impl Declared {
    fn uniform(&mut self, ty: &str, name: &str) {
        if self.prelude.declarations.iter().any(|(known, _)| known == name) {
            return;
        }
        self.prelude.declarations.push((name.into(), format!("uniform {ty} {name};")));
        if ty == "sampler2D" {
            let older = [
                format!("imgRect=vec4(0, 0, IMG_SIZE({name}))"),
                format!("imgSize=IMG_SIZE({name})"),
                "flip=false".into(),
            ];
            self.prelude.macros.extend(older.map(|definition| format!("_{name}_{definition}")));
        }
    }
}

fn identifier<'a>(value: &'a Value, what: &str) -> Result<&'a str, String> {
    let is_word =
        |name: &&str| !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    value.as_str().filter(is_word).ok_or_else(|| format!("{what} has the name {value}, which is not one of GLSL's"))
}

impl Loader<'_> {
    /// A vertex shader of the same name beside the file is a part of it.
    pub(super) fn isf(&mut self, source: &Source, header: Value, vertex: Option<Code>) -> Result<Drawn, Error> {
        let refuse = |cause: String| Error::file(&source.path, cause);
        if let Some(mesh) = self.parts.mesh {
            return Err(refuse(format!("an ISF shader cannot be drawn on {}", mesh.display())));
        }
        let mut declared = self.isf_inputs(&header).map_err(refuse)?;
        let imported = self.isf_imports(source, &header, &mut declared)?;
        let listed = Some(list(&header, "PASSES")).filter(|passes| !passes.is_empty()).unwrap_or(&[Value::Null]);
        if listed.len() > MAX_PASSES {
            return Err(refuse(format!("it has more passes than the limit of {MAX_PASSES}")));
        }
        let mut targets = Vec::new();
        for pass in listed {
            let name = Some(key(pass, "TARGET")).filter(|name| !name.is_null()).map(|name| identifier(name, "a pass"));
            targets.push(name.transpose().map_err(refuse)?);
        }
        targets.iter().flatten().for_each(|name| declared.uniform("sampler2D", name));

        let beside = source.path.with_extension("vs");
        let beside = self.files.find_beside(&source.path, &beside.file_name().unwrap_or_default().to_string_lossy());
        let vertex = match (vertex, beside) {
            (Some(given), _) => given,
            (None, Some(path)) if path != source.path => Code::Glsl(self.files.source(&path)?),
            _ => Code::Glsl(Source::new(format!("{BUILT_IN}vertex shader"), "void main() { isf_vertShaderInit(); }")),
        };
        let vertex = self.stage(&vertex, Stage::Vertex, &declared.prelude)?;
        let fragment = self.stage(&Code::Glsl(source.clone()), Stage::Fragment, &declared.prelude)?;
        let mut program = link(Some(vertex), fragment, Origin::BottomLeft, false)?;
        program.samplers = declared.samplers;
        let mut draw = Draw::new(Arc::new(program), Geometry::Generated(6));
        draw.values = declared.defaults;
        draw.inputs.extend(imported);

        let mut passes = Vec::new();
        for (number, given) in listed.iter().enumerate() {
            let size = self.isf_size(given, &draw.values);
            size.of([1; 2]).map_err(refuse)?;
            let format = if is_set(given, "FLOAT") { TextureFormat::Rgba32Float } else { TextureFormat::Rgba8Unorm };
            let is_image = number + 1 == listed.len() && targets[number].is_none();
            let target = if is_image { Target::Image } else { Target::Buffer(number as u32) };
            let mut draw = draw.clone();
            draw.set("PASSINDEX", [number as u32]);
            for name in targets.iter().flatten() {
                let writes = |pass: &usize| targets[*pass] == Some(name);
                let persists = (0..listed.len()).filter(writes).any(|pass| is_set(&listed[pass], "PERSISTENT"));
                let persists =
                    persists || key(&header, "PERSISTENT_BUFFERS").to_string().contains(&format!("\"{name}\""));
                let writer = (0..number).rfind(writes).or((number..listed.len()).rfind(writes).filter(|_| persists));
                let source = writer.map_or(plan::Source::Plain(Dimension::D2, [0; 4]), |pass| {
                    plan::Source::Pass(Target::Buffer(pass as u32))
                });
                draw.inputs.insert(name.to_string(), Input { source, sampling: Sampling::clamped(Filter::Linear) });
            }
            let size = if is_image { Size::Picture } else { size };
            passes.push(Pass { size, format, ..Pass::covering(target, vec![draw]) });
        }
        self.bind_by_name(&mut passes, Origin::BottomLeft, Sampling::clamped(Filter::Linear))?;
        if let Some(last @ Target::Buffer(_)) = passes.last().map(|pass| pass.target) {
            passes.push(display::texture(plan::Source::Pass(last))?);
        }
        Ok(Drawn::flat(passes, Origin::BottomLeft))
    }

    fn isf_inputs(&mut self, header: &Value) -> Result<Declared, String> {
        let mut declared = Declared { prelude: Prelude::default().with(MACROS), ..Declared::default() };
        let coordinates = ("isf_FragNormCoord", "varying vec2 isf_FragNormCoord;".into());
        declared
            .prelude
            .declarations
            .extend(Dialect::Isf.uniforms().chain([coordinates]).map(|(name, text)| (name.into(), text)));
        declared.uniform("int", "PASSINDEX");
        for input in list(header, "INPUTS") {
            let name = identifier(key(input, "NAME"), "an input")?;
            let kind = key(input, "TYPE");
            let found = TYPES.iter().find(|(own, ..)| kind.as_str().is_some_and(|kind| kind.eq_ignore_ascii_case(own)));
            let &(_, ty, count, analysis) =
                found.ok_or_else(|| format!("the input `{name}` has the unknown type {kind}"))?;
            declared.uniform(ty, name);
            self.analyses.extend(analysis.map(|analysis| (name.into(), analysis)));
            let mut default =
                ["DEFAULT", "VALUES", "MIN"].iter().flat_map(|choice| numbers(key(input, choice))).chain([0.0; 4]);
            match count {
                0 => declared.samplers.push(name.into()),
                _ => declared.defaults.push((name.into(), default.by_ref().take(count).collect())),
            }
        }
        Ok(declared)
    }

    /// The pictures that the shader brings along.
    fn isf_imports(
        &mut self,
        source: &Source,
        header: &Value,
        declared: &mut Declared,
    ) -> Result<Vec<(String, Input)>, Error> {
        let by_key = key(header, "IMPORTED")
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, entry)| (Value::from(&**name), entry));
        let by_field = list(header, "IMPORTED").iter().map(|entry| (key(entry, "NAME").clone(), entry));
        let mut inputs = Vec::new();
        for (name, entry) in by_key.chain(by_field) {
            let name = identifier(&name, "a picture").map_err(|cause| Error::file(&source.path, cause))?;
            let file = key(entry, "PATH").as_str().unwrap_or_default();
            declared.uniform("sampler2D", name);
            declared.samplers.push(name.into());
            let path = self.named_picture(name).or_else(|| self.files.find_beside(&source.path, file));
            let advice = format!("put it beside the shader, or give one with --texture {name}=FILE");
            let path =
                path.ok_or_else(|| Error::file(&source.path, format!("cannot find the picture `{file}`: {advice}")))?;
            let picture = self.medium(&path, Dimension::D2, true, None)?;
            inputs.push((name.into(), Input { source: picture, sampling: Sampling::clamped(Filter::Linear) }));
        }
        Ok(inputs)
    }

    /// A pass's formulas, with the values that the inputs start with.
    fn isf_size(&self, pass: &Value, defaults: &[(String, Vec<f64>)]) -> Size {
        let mut values = Vec::from_iter(self.request.uniforms.iter().rev().chain(defaults));
        // `$size` must not be taken for the start of `$sizeX`.
        values.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        Size::Formulas(["WIDTH", "HEIGHT"].map(|side| {
            let formula = match key(pass, side) {
                Value::Null => format!("${side}"),
                Value::String(text) => text.clone(),
                number => number.to_string(),
            };
            values.iter().fold(formula, |formula, (name, value)| {
                formula.replace(&format!("${name}"), &format!("({:?})", value[0]))
            })
        }))
    }
}

//! Reads Shadertoy's JSON, as its API and its site write it, with one shader or many.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use wgpu::TextureViewDimension as Dimension;

use crate::glsl::Source;
use crate::scene::Error;
use crate::scene::files::decode;
use crate::scene::plan::{Filter, Sampling, Target};

/// Each pass that can be read: its id in the API, its id on the site, and the name of its tab.
const OUTPUTS: [(Target, u64, &str, &str); 5] = [
    (Target::Buffer(0), 257, "4dXGR8", "Buffer A"),
    (Target::Buffer(1), 258, "XsXGR8", "Buffer B"),
    (Target::Buffer(2), 259, "4sXGR8", "Buffer C"),
    (Target::Buffer(3), 260, "XdfGR8", "Buffer D"),
    (Target::Cube, 41, "4dX3Rr", "Cube A"),
];

const MAX_TABS: usize = 16;

pub struct Toy {
    pub common: Vec<Source>,
    pub tabs: Vec<Tab>,
    pub has_sound: bool,
}

pub struct Tab {
    pub target: Target,
    pub source: Source,
    pub channels: [Option<Channel>; 4],
}

pub struct Channel {
    pub feed: Feed,
    pub dimension: Dimension,
    pub sampling: Sampling,
    pub flip: bool,
}

pub enum Feed {
    Pass(Target),
    /// A picture, by its address on the site.
    File(String),
    Keyboard,
    /// Sound, video or a camera, by the name of its kind and its address.
    Stream(String, String),
}

#[derive(Deserialize, PartialEq)]
struct RenderPass {
    #[serde(rename = "type")]
    kind: String,
    code: String,
    #[serde(default)]
    inputs: Vec<Value>,
    #[serde(default)]
    outputs: Vec<Value>,
}

pub fn read(path: &Path, bytes: &[u8], wanted: Option<&str>) -> Result<Toy, Error> {
    let broken = |line, cause: String| Error::File {
        path: path.into(),
        line,
        cause: format!("not a Shadertoy export: {cause}"),
    };
    let json: Value =
        serde_json::from_str(&decode(bytes)).map_err(|cause| broken(Some(cause.line()), cause.to_string()))?;
    let listed = json.get("shaders").unwrap_or(&json).as_array().map_or(std::slice::from_ref(&json), Vec::as_slice);
    let shaders: Vec<&Value> = listed.iter().map(|shader| shader.get("Shader").unwrap_or(shader)).collect();
    let passes = pick(&shaders, wanted).map_err(|cause| Error::file(path, cause))?.get("renderpass");
    let passes = passes.ok_or_else(|| broken(None, "it has no `renderpass`".into()))?;
    let passes = Vec::<RenderPass>::deserialize(passes).map_err(|cause| broken(None, cause.to_string()))?;

    let mut toy = Toy { common: Vec::new(), tabs: Vec::new(), has_sound: false };
    // The site has saved some shaders with their passes twice.
    for (_, pass) in passes
        .iter()
        .enumerate()
        .filter(|(at, pass)| !passes.iter().take(MAX_TABS.min(*at)).any(|earlier| earlier == *pass))
    {
        let source =
            |tab: &str| Source { name: format!("{} ({tab})", path.display()), ..Source::new(path, &pass.code) };
        let is_free = |target: Target| toy.tabs.iter().all(|tab| tab.target != target);
        let target = match pass.kind.as_str() {
            "common" => {
                toy.common.push(source("Common"));
                continue;
            }
            "sound" => {
                toy.has_sound = true;
                continue;
            }
            "image" => Some(Target::Image),
            "cubemap" => Some(Target::Cube),
            "buffer" => {
                let first_free = || (0..4).map(Target::Buffer).find(|&target| is_free(target));
                pass.outputs.first().and_then(|output| pass_with_id(&output["id"])).or_else(first_free)
            }
            other => return Err(broken(None, format!("a pass has the unknown type `{other}`"))),
        };
        let target = target.filter(|&target| is_free(target));
        let target = target.ok_or_else(|| broken(None, format!("it has one `{}` pass too many", pass.kind)))?;
        let mut channels = [None, None, None, None];
        for input in &pass.inputs {
            let slot = input["channel"].as_u64().and_then(|number| channels.get_mut(number as usize));
            *slot.ok_or_else(|| broken(None, "an input's `channel` is not 0 to 3".into()))? =
                Some(channel(input).map_err(|cause| broken(None, cause))?);
        }
        let name = OUTPUTS.iter().find(|(known, ..)| *known == target).map_or("Image", |(.., name)| name);
        toy.tabs.push(Tab { target, source: source(name), channels });
    }
    match toy.tabs.iter().any(|tab| tab.target == Target::Image) {
        true => Ok(toy),
        false => Err(broken(None, "it has no image pass".into())),
    }
}

fn pick<'a>(shaders: &[&'a Value], wanted: Option<&str>) -> Result<&'a Value, String> {
    let info = |shader: &'a Value, key: &str| shader["info"][key].as_str().unwrap_or_default();
    let problem = match (shaders, wanted) {
        ([], _) => return Err("the export holds no shader".into()),
        ([only], None) => return Ok(only),
        (_, None) => "it holds several shaders".into(),
        (_, Some(id)) => match shaders.iter().find(|shader| info(shader, "id") == id) {
            Some(shader) => return Ok(shader),
            None => format!("it holds no shader `{id}`"),
        },
    };
    let rows = shaders
        .iter()
        .map(|shader| format!("\n  {}  {}", info(shader, "id"), info(shader, "name").replace(char::is_control, " ")));
    Err(format!("{problem}; pick one with --shader ID:{}", rows.collect::<String>()))
}

fn pass_with_id(id: &Value) -> Option<Target> {
    let numeric = id.as_u64().or_else(|| id.as_str()?.parse().ok());
    OUTPUTS.iter().find(|(_, number, name, _)| numeric == Some(*number) || id == name).map(|(target, ..)| *target)
}

fn channel(input: &Value) -> Result<Channel, String> {
    let either = |api: &str, site: &str| input[api].as_str().or(input[site].as_str()).unwrap_or_default().to_string();
    let (kind, address, sampler) = (either("ctype", "type"), either("src", "filepath"), &input["sampler"]);
    let pass = pass_with_id(&input["id"]);
    let (feed, dimension) = match kind.as_str() {
        "buffer" => {
            let buffer = pass.filter(|&target| target != Target::Cube);
            (
                Feed::Pass(buffer.ok_or_else(|| format!("there is no buffer with the id {}", input["id"]))?),
                Dimension::D2,
            )
        }
        "cubemap" if pass == Some(Target::Cube) => (Feed::Pass(Target::Cube), Dimension::Cube),
        "cubemap" => (Feed::File(address), Dimension::Cube),
        "volume" => (Feed::File(address), Dimension::D3),
        "texture" => (Feed::File(address), Dimension::D2),
        "keyboard" => (Feed::Keyboard, Dimension::D2),
        "music" | "musicstream" | "mic" | "video" | "webcam" => (Feed::Stream(kind, address), Dimension::D2),
        other => return Err(format!("an input has the unknown type `{other}`")),
    };
    let filter = match sampler["filter"].as_str() {
        Some("nearest") => Filter::Nearest,
        Some("mipmap") => Filter::Mipmap,
        _ => Filter::Linear,
    };
    let sampling = if sampler["wrap"] == "repeat" { Sampling::repeating(filter) } else { Sampling::clamped(filter) };
    Ok(Channel { feed, dimension, sampling, flip: sampler["vflip"] == "true" || sampler["vflip"] == true })
}

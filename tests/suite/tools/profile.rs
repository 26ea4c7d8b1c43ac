//! What `profile` finds in shaders whose costs are known.

use serde_json::{Value, json};

use super::{Folder, assert_has};

/// The last loop is three times as long as the first, and every second column runs it.
const STRIPES: &str = "#include \"wave.glsl\"
void mainImage(out vec4 color, vec2 at) {
    color = at.xyxy;
    for (float i = 0.; i < iResolution.x; i++)
        color = wave(color);
    if (fract(at.x / 2.) < .5)
        for (float i = 0.; i < 3. * iResolution.x; i++)
            color = sin(color + iTime);
}";
const WAVE: &str = "vec4 wave(vec4 x) {\n    return sin(x + iTime);\n}";

/// Only the corner at the shader's origin does much.
const CORNER_GLSL: &str = "void mainImage(out vec4 color, vec2 at) {
    color = at.xyxy;
    if (at.x < 16. && at.y < 8.) for (float i = 0.; i < iResolution.x; i++) color = sin(color);
}";
const CORNER_WGSL: &str = "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
    var color = at;
    if at.x < 16 && at.y < 8 { for (var i = 0.0; i < 64 * at.w; i += 1) {
        color = sin(color);
    } }
    return color;
}";

fn place(line: &Value) -> Value {
    json!([line["file"], line["line"]])
}

#[test]
fn lines_get_their_share_of_the_cost_and_of_active_lanes_at_every_width() {
    let folder = Folder::with(&[("a.frag", STRIPES), ("wave.glsl", WAVE)]);
    for settings in ["--vector-width 128 --registers 1", "", "--vector-width 512 --registers 4"] {
        let json = folder.run(&format!("profile a.frag --size 64x64 --json {settings}"), 0).json();
        let lines = json["lines"].as_array().unwrap();
        assert_eq!([place(&lines[0]), place(&lines[1])], [json!(["a.frag", 8]), json!(["wave.glsl", 2])]);
        for (line, share, active_share) in [(&lines[0], 0.75, 0.5), (&lines[1], 0.25, 1.0)] {
            assert!((line["share"].as_f64().unwrap() - share).abs() < 0.05, "{line}");
            assert_eq!(line["active_share"], active_share);
        }
        let shares = lines.iter().map(|line| &line["share"]).chain([&json["other_share"]]);
        assert!((shares.map(|share| share.as_f64().unwrap()).sum::<f64>() - 1.0).abs() < 1e-9);
    }
}

#[test]
fn the_heat_map_is_bright_where_the_picture_cost_more() {
    let folder = Folder::with(&[("a.frag", CORNER_GLSL), ("a.wgsl", CORNER_WGSL)]);
    for (file, line, rows) in [("a.frag", 3, 24..32), ("a.wgsl", 4, 0..8)] {
        let table = folder.run(&format!("profile {file} --size 64x32 --heatmap heat.png --top 1"), 0).out;
        assert_has(&table, &format!("100.0%  {file}:{line}"));
        for (x, y, pixel) in folder.picture("heat.png").enumerate_pixels() {
            assert_eq!(
                pixel.0[..3].iter().all(|channel| *channel > 200),
                x < 16 && rows.contains(&y),
                "{file} {x},{y}"
            );
        }
    }
}

#[test]
fn frames_are_averaged() {
    let folder = Folder::with(&[("a.frag", CORNER_GLSL)]);
    let cost =
        |frames| folder.run(&format!("profile a.frag --size 32x32 --frames {frames} --json"), 0).json()["cost"].clone();
    assert_eq!(cost("1"), cost("2..6"));
}

#[test]
fn a_bad_shader_or_output_leaves_no_file() {
    let folder = Folder::with(&[("a.frag", CORNER_GLSL), ("bad.frag", "\nvoid main() { oops; }")]);
    for (options, said) in [
        ("bad.frag --heatmap heat.png --report a.html", "bad.frag:2"),
        ("a.frag --report bad.frag", "end in .html"),
        ("a.frag --heatmap heat.jpg", "end in .png"),
    ] {
        assert_has(&folder.run(&format!("profile {options}"), 2).err, said);
    }
    assert_eq!(folder.names(), ["a.frag", "bad.frag"]);
}

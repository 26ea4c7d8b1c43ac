//! What `profile` finds in shaders whose costs are known.

use serde_json::{Value, json};

use super::{Folder, KERNEL, KERNEL_OPTIONS, assert_has};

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

const CORNER_COMPUTE: &str = "@group(0) @binding(0) var screen: texture_storage_2d<rgba16float, write>;
@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) at: vec3u) {
    var color = vec4f(vec4u(at, 1));
    workgroupBarrier();
    if at.x < 16 && at.y < 8 { for (var i = 0u; i < 64 + at.z; i++) {
        color = sin(color);
    } }
    workgroupBarrier();
    textureStore(screen, at.xy, color);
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
#[cfg(target_arch = "x86_64")]
fn a_profile_does_not_depend_on_the_cpu() {
    let folder = Folder::with(&[("a.frag", "void mainImage(out vec4 color, vec2 at) { color = sin(at.xyxy); }")]);
    let [native, oldest] = ["native", "x86-64"]
        .map(|cpu| folder.run(&format!("profile a.frag --size 64x64 --json --cpu {cpu}"), 0).json());
    assert_eq!(native, oldest);
    assert_eq!(native["lanes"], 16);
}

#[test]
fn the_heat_map_is_bright_where_the_picture_cost_more() {
    let folder = Folder::with(&[("a.frag", CORNER_GLSL), ("a.wgsl", CORNER_WGSL), ("b.wgsl", CORNER_COMPUTE)]);
    for (file, line, rows) in [("a.frag", 3, 24..32), ("a.wgsl", 4, 0..8), ("b.wgsl", 6, 0..8)] {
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

#[test]
fn a_plain_kernel_has_lines_and_no_heat_map() {
    let folder = Folder::with(&[("a.comp", KERNEL)]);
    let json = folder.run(&format!("profile a.comp {KERNEL_OPTIONS} --json --report a.html"), 0).json();
    let hottest = &json["lines"][0];
    assert_eq!(place(hottest), json!(["a.comp", 6]));
    // The buffer's address is read once, outside the branch.
    assert!((0.5..0.52).contains(&hottest["active_share"].as_f64().unwrap()), "{hottest}");
    assert_has(&folder.run(&format!("profile a.comp {KERNEL_OPTIONS} --heatmap a.png"), 2).err, "no picture");
}

#[test]
fn the_page_has_every_width_and_keeps_source_and_names_as_text() {
    let source = CORNER_GLSL.replace("sin(color);", "sin(color); // </td><script>alert(1)</script> \x1b[2J");
    let folder = Folder::with(&[("<i>\".frag", &source)]);
    let table = folder.run("profile <i>\".frag --size 32x16 --report a.html", 0).out;
    assert!(table.contains("<i>\".frag:3") && table.contains("sin(color); //") && !table.contains('\x1b'), "{table}");
    let page = String::from_utf8(folder.read("a.html")).unwrap();
    assert!(!page.contains("<script") && !page.contains("<i>") && !page.contains("http"));
    assert_eq!(page.matches("src=\"data:image/png").count(), 4);
    for part in ["&lt;script&gt;alert(1)", "void mainImage", "128 bits", "256 bits", "512 bits"] {
        assert_has(&page, part);
    }
}

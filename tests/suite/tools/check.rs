//! `render --check`.

use super::{Folder, GRADIENT, Said, assert_has};
use assert_cmd::assert::OutputAssertExt;

/// What the check lists. Its picture is that of a plain run.
fn findings(files: &[(&str, &str)], scene: &str) -> Vec<String> {
    let folder = Folder::with(files);
    folder.spotted("texture.png", 0);
    let checked = Said::of(folder.command(&format!("render {scene} --size 12x4 --check -o checked.png")).assert());
    let lines: Vec<_> = checked.out.lines().filter(|&line| line != "checked.png").map(String::from).collect();
    folder.run(&format!("render {scene} --size 12x4 -o plain.png"), 0);
    folder.run("diff plain.png checked.png", 0);
    lines
}

#[test]
fn the_status_says_whether_anything_was_found() {
    let folder =
        Folder::with(&[("a.frag", GRADIENT), ("b.frag", "void main() { gl_FragColor = log(-gl_FragCoord); }")]);
    assert_eq!(folder.run("render a.frag --size 8x8 --check", 0).out, "out.png\n");
    folder.run("render b.frag --size 8x8 --check", 1);
}

#[test]
fn a_nan_is_traced_to_its_own_file_and_line_past_those_that_do_no_harm() {
    let main = "#include \"root.glsl\"
        void mainImage(out vec4 color, vec2 at) {
            float before = sqrt(at.x - 99.);
            float x = root(at.y - 1.);
            float after = log(at.x - 99.);
            for (float i = 0.; i < at.x; i++) x = pow(log(sin(x) + 3.), i);
            if (at.x > 10.) discard;
            color = vec4(at.x > 99. ? before + after : x);
        }";
    assert_eq!(
        findings(&[("a.frag", main), ("root.glsl", "float root(float x) {\n return sqrt(x);\n}")], "a.frag"),
        ["root.glsl:2: a NaN reaches an output, 10 times, first at pixel 0,0 from the bottom left in frame 0"],
    );
}

#[test]
fn infinities_and_indices_are_listed_with_their_first_pixel() {
    let shader = "@group(0) @binding(0) var t: texture_2d<f32>;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            let p = vec2i(at.xy);
            var color = textureLoad(t, p, 0);
            color.r = array(1.0, 0.5, 0.2)[p.y];
            color.g = color[p.x / 2 - i32(p.x < 11) * (p.x / 2)];
            color.b = 1 / f32(abs(p.x - 5) + abs(p.y - 2));
            return color;
        }";
    assert_eq!(
        findings(&[("a.wgsl", shader)], "a.wgsl texture.png"),
        [
            "a.wgsl:4: a texel's index is out of range, 8 times, first at pixel 10,0 from the top left in frame 0",
            "a.wgsl:5: an index is out of range, 12 times, first at pixel 0,3 from the top left in frame 0",
            "a.wgsl:6: an index is out of range, 4 times, first at pixel 11,0 from the top left in frame 0",
            "a.wgsl:7: an infinity reaches an output, once at pixel 5,2 from the top left in frame 0",
        ],
    );
}

#[test]
fn a_vertex_is_named_with_the_frame_in_which_it_first_goes_wrong() {
    let vertex =
        "uniform float u_time;\nvoid main() {\n gl_Position = vec4(sqrt(2. - u_time * float(gl_VertexID)));\n}";
    assert_eq!(
        findings(&[("a.vert", vertex)], "a.vert --fps 1 --frames 2..3"),
        ["a.vert:3: a NaN reaches an output, once at vertex 2 in frame 2"],
    );
}

#[test]
fn every_frame_that_is_asked_for_is_checked() {
    let shader = "void mainImage(out vec4 c, vec2 p) { c = vec4(iFrame == 1 ? sqrt(-p.x) : 0.); }";
    assert_has(&findings(&[("a.frag", shader)], "a.frag --frames 3")[0], "in frame 1");
    assert!(findings(&[("a.frag", shader)], "a.frag --frames 2..4").is_empty());
}

#[test]
fn every_demo_passes() {
    for demo in nagapipe::internal::scene::gallery::DEMOS {
        Folder::with(&[]).run(&format!("render --demo {} --size 160x90 --frames 2 --check", demo.name), 0);
    }
}

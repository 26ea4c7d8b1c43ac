//! GLSL's versions and dialects.

use std::path::Path;
use std::process::Command;

use rayon::prelude::*;

use super::{BLUE, RED};
use crate::kit::command::{Folder, GREEN};

/// Each file in `tests/traps` is one way in which shaders are known to go wrong. Its arguments are in a comment that
/// starts with `// args:`, or in a file beside it.
#[test]
fn every_trap_is_green() {
    let traps = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/traps");
    let files = traps.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|kind| kind == "frag" || kind == "json")).collect();
    assert!(files.len() > 40);
    files.par_iter().for_each(|path| {
        let text = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
        let in_comment = || text.lines().find_map(|line| line.strip_prefix("// args:")).unwrap_or_default().into();
        let arguments = std::fs::read_to_string(path.with_extension("json.args")).unwrap_or_else(|_| in_comment());
        let (folder, name) = (Folder::with(&[]), path.file_name().unwrap().to_str().unwrap());
        std::os::unix::fs::symlink(traps.join("data"), folder.path("data")).unwrap();
        std::fs::copy(path, folder.path(name)).unwrap();
        folder.assert_green(&format!("{name} {arguments}"));
    });
}

#[test]
fn the_origin_is_at_the_bottom_left_and_alpha_and_discards_are_kept() {
    let shader = "void main() {
        if (gl_FragCoord.x > 3.0) discard;
        gl_FragColor = vec4(floor(gl_FragCoord.xy) * 10.0, 64.0, 128.0) / 255.0;
    }";
    let picture = Folder::with(&[("a.frag", shader)]).render("a.frag --size 4x3");
    assert_eq!([(0, 2), (2, 0), (3, 0)].map(|at| picture[at].0), [[0, 0, 64, 128], [20, 20, 64, 128], [0; 4]]);
}

#[test]
fn every_version_runs() {
    let old = ["100", "110", "120", "130", "150 compatibility"].map(|version| (version, "", "gl_FragColor"));
    let new =
        ["140", "300 es", "310 es", "320 es", "330 core", "410", "460"].map(|version| (version, "out vec4 c;", "c"));
    old.par_iter().chain(&new).for_each(|(version, declaration, output)| {
        let check = format!("__VERSION__ == {}", &version[..3]);
        let text = format!("#version {version}\n{declaration} void main() {{ {output} = vec4(0, {check}, 0, 1); }}");
        Folder::with(&[("a.fs", &text)]).assert_green("a.fs");
    });
}

#[test]
fn parts_of_uniforms_can_be_set_and_the_rest_are_warned_of() {
    let shader = "#version 330
        struct Light { vec3 position; bool on; };
        uniform Light lights[2];
        uniform float weights[3], forgotten, unused;
        layout(std140) uniform Block { layout(row_major) mat2 turn; } block;
        out vec3 c;
        void main() {
            bool set = lights[1].position == vec3(1, 2, 3) && lights[1].on && weights[1] == 5.0 && block.turn[0].y == 2.0;
            c = vec3(forgotten + weights[2], set, 0);
        }";
    let folder = Folder::with(&[("a.frag", shader)]);
    let scene = "a.frag --uniform lights[1].position=1,2,3 --uniform lights[1].on=true --uniform weights=4,5 --uniform block.turn=1,2,3,4";
    folder.assert_green(scene);
    let warnings = folder.ends_with(0, &format!("render {scene} --size 1x1"));
    assert!(warnings.contains("--uniform forgotten=") && !warnings.contains("unused"), "{warnings}");
}

#[test]
fn pictures_fill_samplers_in_the_order_of_their_declarations() {
    let shader = "struct Material { sampler2D diffuse; };
        uniform sampler2D texture, named, layers[2];
        uniform Material material;
        #define IS(s, r, g, b) (texture2D(s, vec2(0.5)).rgb == vec3(r, g, b))
        void main() {
            bool ok = IS(material.diffuse, 1, 0, 0) && IS(layers[1], 0, 0, 1) && IS(named, 0, 0, 1) && IS(texture, 1, 0, 0);
            gl_FragColor = vec4(0, ok, 0, 1);
        }";
    let folder = Folder::with(&[("a.frag", shader)]);
    [("r.png", RED), ("g.png", GREEN), ("b.png", BLUE)]
        .iter()
        .for_each(|(name, color)| folder.paint(name, &[[*color]]));
    folder.assert_green("a.frag r.png g.png b.png r.png --texture named=b.png");
    assert!(
        folder
            .ends_with(0, "render a.frag r.png g.png --texture named=b.png --size 1x1")
            .contains("g.png: no sampler reads")
    );
}

#[test]
fn sandbox_shaders_get_their_last_frame_and_their_surface() {
    let shader = "uniform sampler2D backbuffer; uniform vec2 resolution; varying vec2 surfacePosition;
        void main() {
            bool placed = distance(surfacePosition * resolution.y + 0.5 * resolution, gl_FragCoord.xy) < 0.01;
            gl_FragColor = texture2D(backbuffer, gl_FragCoord.xy / resolution) + vec4(0, placed, 0, 1) / 3.0;
        }";
    Folder::with(&[("a.frag", shader)]).assert_green("a.frag --frames 2..3 --size 8x4");
}

#[test]
fn includes_are_also_found_in_the_folders_of_the_command_line() {
    let shader = "#include <lib/green.glsl>\nvoid main() { gl_FragColor = GREEN(LEVEL); }";
    let folder = Folder::with(&[("a.glsl", shader), ("shared/lib/green.glsl", "#define GREEN(x) vec4(0, x, 0, ON)")]);
    folder.assert_green("a.glsl -I shared -D LEVEL=1.0 -D ON");
}

#[test]
fn varyings_match_by_name_and_triangles_keep_their_facing() {
    let vertex = "#version 330
        out float unused; out vec3 second; flat out int first; out Block { vec2 place; } block;
        void main() {
            block.place = vec2(gl_VertexID == 1, gl_VertexID == 2) * 2.0 - 1.0;
            first = 7; second = vec3(0, 1, 0);
            gl_Position = vec4(block.place, -0.5, 1);
        }";
    let fragment = "#version 330
        in Block { vec2 place; } other; flat in int first; in vec3 second; in vec2 neither; out vec4 c;
        void main() {
            bool placed = distance(other.place * 8.0 + 8.0, gl_FragCoord.xy) < 0.01 && gl_FragCoord.z == 0.25;
            c = vec4(first == 7 && placed && gl_FrontFacing ? second : vec3(1, 0, 0), 1);
        }";
    let picture = Folder::with(&[("a.vert", vertex), ("a.frag", fragment)]).render("a.frag a.vert");
    assert_eq!([picture[(1, 14)].0, picture[(14, 1)].0], [GREEN, [0, 0, 0, 255]]);
}

#[test]
fn a_vertex_shader_with_attributes_and_no_mesh_gets_a_square() {
    let vertex =
        "void main() { gl_TexCoord[0] = gl_MultiTexCoord0; gl_FrontColor = gl_Color; gl_Position = ftransform(); }";
    let fragment = "void main() { gl_FragColor = gl_Color * vec4(0, distance(gl_TexCoord[0].xy * 16.0, gl_FragCoord.xy) < 0.01, 0, 1); }";
    Folder::with(&[("a.vs", vertex), ("a.fs", fragment)]).assert_green("a.vs a.fs");
}

#[test]
fn compiled_shaders_run_with_vulkans_origin() {
    let shader = "#version 450
        layout(push_constant) uniform Push { float time; } push;
        layout(set = 2, binding = 5) uniform sampler2D picture;
        layout(location = 0) out vec4 c;
        void main() { c = texelFetch(picture, ivec2(gl_FragCoord.xy), 0) * push.time; }";
    let folder = Folder::with(&[("a.frag", shader)]);
    folder.paint("p.png", &[[RED], [BLUE]]);
    let mut compile = Command::new("glslangValidator");
    assert!(
        compile
            .args(["-V", "--quiet", "a.frag", "-o", "a.spv"])
            .current_dir(folder.path(""))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(folder.render("a.spv p.png --time 1 --size 1x2"), folder.picture("p.png"));
}

#[test]
fn a_mistake_where_a_repair_might_help_is_reported_as_it_was_written() {
    for (mistake, phrase) in [
        ("const int count = 1.5;", "type for const initializer"),
        ("float filter(float x) { return x; } float y() { return filter(1.0, 2.0); }", "'filter': no matching"),
        ("float twice(); int twice() { return 2; }", "the same return type"),
        ("void hide(float x) { float x; float x; }", "'x': redefinition"),
    ] {
        let shader = format!("void main() {{ gl_FragColor = vec4(1); }}\n{mistake}");
        Folder::with(&[("a.frag", &shader)]).assert_refused("a.frag", &["a.frag:2", phrase]);
    }
}

//! ISF and Bonzomatic.

use super::{BLUE, RED};
use crate::kit::command::{Folder, GREEN};

#[test]
fn isf_inputs_start_at_their_defaults_and_pictures_come_in_their_order() {
    let shader = r#"/*{
        "INPUTS": [
            { "NAME": "inputImage", "TYPE": "image" }, { "NAME": "other", "TYPE": "image" },
            { "NAME": "time", "TYPE": "float", "DEFAULT": 2 }, { "NAME": "on", "TYPE": "bool", "DEFAULT": 1 },
            { "NAME": "mode", "TYPE": "long", "VALUES": [3, 4] }, { "NAME": "at", "TYPE": "point2D", "DEFAULT": [0.5, 1.5] },
            { "NAME": "tint", "TYPE": "color", "DEFAULT": [1, 0, 0, 1] }, { "NAME": "bang", "TYPE": "event" }
        ],
        "IMPORTED": { "stamp": { "PATH": "green.png" } }
    }*/
    void main() {
        bool numbers = time == 2.0 && on && mode == 3 && !bang && TIME == 7.0 && RENDERSIZE.x == 16.0 && FRAMEINDEX == 0;
        bool pictures = IMG_THIS_PIXEL(inputImage).g == 1.0 && IMG_PIXEL(other, at).r == 1.0 && IMG_SIZE(other).y == 2.0;
        bool placed = distance(isf_FragNormCoord * RENDERSIZE, gl_FragCoord.xy) < 0.01;
        gl_FragColor = IMG_NORM_PIXEL(stamp, at) * tint * float(numbers && pictures && placed);
    }"#;
    let folder = Folder::with(&[("a.fs", shader), ("broken.fs", &shader.replace(r#""event""#, "event"))]);
    folder.paint("green.png", &[[GREEN]]);
    folder.paint("other.png", &[[RED], [BLUE]]);
    folder.assert_green("a.fs green.png other.png --time 7 --uniform tint=1,1,1,1");
    folder.assert_refused("broken.fs", &["broken.fs:6", "JSON"]);
}

#[test]
fn isf_passes_have_their_sizes_persist_and_share_the_vertex_shader_beside_them() {
    let shader = r#"/*{
        "INPUTS": [{ "NAME": "share", "TYPE": "float", "DEFAULT": 0.25 }],
        "PASSES": [
            { "TARGET": "sum", "PERSISTENT": true, "FLOAT": true, "WIDTH": "max(floor($WIDTH * $share), 1)", "HEIGHT": 1 },
            { "TARGET": "bytes" },
            { "TARGET": "last", "WIDTH": "$WIDTH / 2" }
        ]
    }*/
    varying float width;
    void main() {
        if (PASSINDEX < 2) gl_FragColor = IMG_THIS_PIXEL(sum) + floor(width + 0.5);
        else gl_FragColor = vec4(0, IMG_THIS_PIXEL(sum).r == 12.0 && IMG_THIS_PIXEL(bytes).r == 1.0, 0, 1);
    }"#;
    let vertex = "varying float width; void main() { isf_vertShaderInit(); width = RENDERSIZE.x * max(isf_FragNormCoord.x, 1.0); }";
    let folder = Folder::with(&[
        ("a.fs", shader),
        ("a.vs", vertex),
        ("b.fs", &shader.replace("$share", "$other")),
        ("b.vs", vertex),
    ]);
    folder.assert_green("a.fs --frames 3");
    folder.assert_refused("b.fs", &["b.fs", "$other"]);
}

#[test]
fn a_bonzomatic_shader_is_opaque_and_sees_its_last_frame() {
    let shader = "#version 410 core
        uniform float fGlobalTime, fFrameTime; uniform vec2 v2Resolution;
        uniform sampler1D texFFT; uniform sampler2D texPreviousFrame, texNoise, texTex1;
        layout(location = 0) out vec4 out_color;
        void main() {
            vec2 uv = gl_FragCoord.xy / v2Resolution;
            out_color = texture(texPreviousFrame, uv) + texture(texTex1, uv) * fFrameTime * fGlobalTime + texture(texFFT, 0.1).r;
            out_color.a = 0.0;
        }";
    let folder = Folder::with(&[("a.glsl", shader)]);
    folder.paint("green.png", &[[GREEN]]);
    folder.assert_green("a.glsl green.png --fps 1 --frames 2 --time 0.25 --uniform fFrameTime=0.7");
}

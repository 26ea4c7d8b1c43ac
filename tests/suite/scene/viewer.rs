//! glslViewer's scenes.

use super::{BLUE, RED, SQUARE_OBJ, WHITE};
use crate::kit::command::{Folder, GREEN};

fn on_a_square(shader: &str) -> Folder {
    Folder::with(&[("a.obj", SQUARE_OBJ), ("a.frag", shader)])
}

#[test]
fn the_background_and_the_floor_are_drawn_round_the_mesh_which_casts_a_shadow() {
    let folder = on_a_square(
        "uniform vec3 u_light; uniform sampler2D u_lightShadowMap; varying vec4 v_lightCoord;
        void main() {
        #if defined(BACKGROUND)
            gl_FragColor = vec4(0, 0, 1, 1);
        #elif defined(FLOOR) && defined(LIGHT_SHADOWMAP)
            bool lit = texture2D(LIGHT_SHADOWMAP, v_lightCoord.xy).r > v_lightCoord.z - 0.005;
            gl_FragColor = lit ? vec4(1) : vec4(1, 0, 0, 1);
        #else
            gl_FragColor = vec4(0, 1, 0, 1);
        #endif
        }",
    );
    // From the side, with the light on the left and then on the right.
    for (light, left, right) in [("", WHITE, RED), ("--uniform u_light=0,9,-9", RED, WHITE)] {
        let picture = folder.render(&format!("a.obj a.frag --camera 80,15,0.7 --size 64x64 {light}"));
        assert_eq!([(32, 0), (32, 30), (20, 46), (44, 46)].map(|at| picture[at].0), [BLUE, GREEN, left, right]);
    }
}

#[test]
fn post_processing_sees_the_scene_its_depth_its_normals_its_positions_and_its_buffers() {
    let folder = on_a_square(
        "uniform sampler2D u_scene, u_sceneDepth, u_sceneNormal, u_scenePosition;
        uniform sampler2D u_sceneBuffer0; // 8x4
        uniform mat4 u_inverseProjectionMatrix; uniform float u_cameraDistance; uniform vec2 u_sceneBuffer0Resolution;
        #define MIDDLE(map) texture2D(map, vec2(0.5))
        void main() {
        #ifdef POSTPROCESSING
            vec4 seen = u_inverseProjectionMatrix * vec4(0, 0, 2.0 * MIDDLE(u_sceneDepth).r - 1.0, 1);
            vec2 distances = -vec2(seen.z / seen.w, MIDDLE(u_scenePosition).z);
            bool solid = distance(distances, vec2(u_cameraDistance)) < 0.01 && MIDDLE(u_sceneNormal).z > 0.99;
            bool drawn = MIDDLE(u_scene) == vec4(1, 0, 0, 1) && MIDDLE(u_sceneBuffer0).x == 5.0 && u_sceneBuffer0Resolution.x == 8.0;
            gl_FragColor = vec4(0, solid && drawn && texture2D(u_sceneDepth, vec2(0)).r == 1.0, 0, 1);
        #elif defined(SCENE_BUFFER_0)
            gl_FragColor = vec4(5);
        #else
            gl_FragColor = vec4(1, 0, 0, 1);
        #endif
        }",
    );
    folder.assert_green("a.obj a.frag --camera 0,0");
    folder.assert_green("a.obj a.frag --camera 0,0 --samples 4");
}

#[test]
fn the_light_the_environment_and_the_material_have_their_values() {
    let shader = "uniform vec3 u_light, u_lightColor, u_SH[9]; uniform float u_lightIntensity, u_iblLuminance; uniform samplerCube u_cubeMap;
        void main() {
            bool lit = u_light.y > 10.0 && u_lightColor * u_lightIntensity == vec3(1) && u_iblLuminance == 0.78125;
        #if defined(SCENE_CUBEMAP) && defined(MATERIAL_BASECOLOR) && defined(MODEL_VERTEX_NORMAL)
            bool surrounded = textureCube(SCENE_CUBEMAP, vec3(1)).rgb == vec3(0, 1, 0) && SCENE_SH_ARRAY[0].g > 1.0
                && length(u_SH[2]) < 0.001;
            gl_FragColor = MATERIAL_BASECOLOR * float(lit && surrounded);
        #endif
        }";
    let folder = on_a_square(shader);
    folder.write("a.obj", format!("mtllib a.mtl\nusemtl a\n{SQUARE_OBJ}"));
    folder.write("a.mtl", "newmtl a\nKd 0 1 0");
    folder.paint("sky.png", &[[GREEN; 4]; 2]);
    folder.assert_green("a.obj a.frag --environment sky.png --camera 0,0,3");
}

#[test]
fn the_camera_moves_without_a_mesh() {
    let shader = "uniform vec3 u_camera; void main() { gl_FragColor = vec4(normalize(u_camera), 1); }";
    Folder::with(&[("a.frag", shader)]).assert_green("a.frag --camera 0,90");
}

#[test]
fn a_panorama_has_z_at_its_centre_and_x_to_the_right_of_that() {
    let shader = "uniform samplerCube u_cubeMap; uniform vec3 u_SH[9];
        #define SEEN(x, z) textureCube(u_cubeMap, vec3(x, 0, z)).rgb
        void main() {
            bool turned = SEEN(-1, -1) == vec3(1) && SEEN(-1, 1) == vec3(1, 0, 0) && SEEN(1, 1) == vec3(0, 1, 0);
            // Most of the blue is towards -z.
            gl_FragColor = vec4(0, turned && u_SH[2].b < -0.1 && GLSLVIEWER > 0, 0, 1);
        }";
    let folder = Folder::with(&[("a.frag", shader)]);
    let quarters = image::RgbaImage::from_fn(64, 32, |x, _| [WHITE, RED, GREEN, BLUE][x as usize / 16].into());
    quarters.save(folder.path("around.png")).unwrap();
    folder.assert_green("a.frag --environment around.png");
}

#[test]
fn the_environment_is_black_until_one_is_given() {
    let shader = "uniform samplerCube u_cubeMap; void main() { gl_FragColor = textureCube(u_cubeMap, vec3(0, 1, 0)); }";
    let folder = Folder::with(&[("a.frag", shader)]);
    assert_eq!(folder.render("a.frag")[(0, 0)].0, [0, 0, 0, 255]);
    assert!(folder.ends_with(0, "render a.frag --size 1x1").contains("--environment sky"));
    let [red, _, blue, _] = folder.render("a.frag --environment sky")[(0, 0)].0;
    assert!(red < 100 && blue > 200);
}

/// A shader that draws `seed` for the first pyramid or flood, and `image` from its `result`.
fn cascade(kind: &str, seed: &str, image: &str) -> Folder {
    let shader = format!(
        "uniform sampler2D u_{kind}0; uniform vec2 u_resolution;
        void main() {{
            vec2 st = gl_FragCoord.xy / u_resolution;
        #ifdef {}_0
            gl_FragColor = {seed};
        #else
            vec4 result = texture2D(u_{kind}0, st);
            gl_FragColor = {image};
        #endif
        }}",
        kind.to_uppercase()
    );
    Folder::with(&[("a.frag", &shader)])
}

#[test]
fn a_pyramid_fills_a_hole_from_its_sides() {
    let sides = "st.x < 0.25 ? vec4(1, 0, 0, 1) : st.x > 0.75 ? vec4(0, 0, 1, 1) : vec4(0)";
    let picture = cascade("pyramid", sides, "result").render("a.frag --size 64x48");
    let row = [0, 20, 28, 36, 44, 63].map(|x| picture[(x, 24)].0);
    assert!(row.is_sorted_by(|a, b| a[0] > b[0] && a[2] < b[2]) && row.iter().all(|pixel| pixel[3] == 255), "{row:?}");
    assert!(row[0][0] > 240 && row[5][2] > 240, "{row:?}");
}

#[test]
fn a_flood_finds_the_nearest_seed() {
    let seeds = "gl_FragCoord.y == 2.5 && abs(gl_FragCoord.x - 15.0) == 11.5 ? vec4(st, 0, 1) : vec4(0)";
    let is_nearest = "distance(result.xy * u_resolution, vec2(st.x < 0.5 ? 3.5 : 26.5, 2.5)) < 0.01";
    cascade("flood", seeds, &format!("vec4(0, {is_nearest}, 0, 1)")).assert_green("a.frag --size 30x7");
}

#[test]
fn a_shaders_own_steps_are_as_many_as_the_size_needs() {
    // Each step appends a digit to a number.
    let shader = "uniform sampler2D u_pyramid0; // 16x20
        uniform sampler2D u_flood1; // 5x3
        uniform sampler2D u_pyramidTex0, u_pyramidTex1, u_floodSrc;
        uniform int u_pyramidDepth, u_pyramidTotalDepth, u_floodIndex, u_floodTotal;
        uniform bool u_pyramidUpscaling; uniform vec2 u_pixel;
        #define READ(map) texture2D(map, vec2(0.5))
        void main() {
        #if defined(PYRAMID_0) || defined(FLOOD_1)
            gl_FragColor = vec4(9);
        #elif defined(PYRAMID_ALGORITHM)
            vec4 last = u_pyramidUpscaling ? READ(u_pyramidTex1) : READ(u_pyramidTex0);
            gl_FragColor = vec4(10.0 * last.x + float(u_pyramidDepth), u_pyramidTotalDepth, last.z + 1.0 / u_pixel.x, 1);
        #elif defined(FLOOD_ALGORITHM)
            gl_FragColor = vec4(10.0 * READ(u_floodSrc).x + float(u_floodIndex), u_floodTotal, 0, 1);
        #else
            vec3 pyramid = vec3(9012210, 3, 9 + 8 + 4 + 2 + 4 + 8 + 16);
            gl_FragColor = vec4(0, READ(u_pyramid0).xyz == pyramid && distance(READ(u_flood1).xy, vec2(90123, 4)) < 0.1, 0, 1);
        #endif
        }";
    Folder::with(&[("a.frag", shader)]).assert_green("a.frag");
}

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

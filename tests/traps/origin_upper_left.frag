#version 330
// gl_FragCoord may be redeclared to count from the top, and in whole pixels.
layout(origin_upper_left, pixel_center_integer) in vec4 gl_FragCoord;
uniform vec2 u_resolution;
in vec2 v_texcoord;
out vec4 color;

void main() {
    vec2 expected = floor(vec2(v_texcoord.x, 1.0 - v_texcoord.y) * u_resolution);
    color = vec4(0.0, gl_FragCoord.xy == expected, 0.0, 1.0);
}

#version 450
// An input read at another place in the pixel differs from the centre's by its derivative.
in vec2 v_texcoord;
out vec4 color;

void main() {
    float moved = interpolateAtOffset(v_texcoord, vec2(0.25, 0.0)).x - v_texcoord.x;
    bool right = abs(moved - 0.25 / 16.0) < 1e-5 && interpolateAtCentroid(v_texcoord) == v_texcoord;
    color = vec4(!right, right, 0.0, 1.0);
}

#version 330
// Ported shaders declare gl_FragColor. An output without a location takes the lowest free one.
layout(location = 1) out vec4 bright;
out vec4 gl_FragColor;

void main() {
    bright = vec4(1.0);
    gl_FragColor = vec4(0.0, 1.0, 0.0, 1.0);
}

// Shadertoys from the days of WebGL 1 define functions that are now built in. Theirs must be called.
float tanh(float x) { return x + 1.0; }

void mainImage(out vec4 color, in vec2 p) {
    color = vec4(0.0, tanh(p.x) == p.x + 1.0, 0.0, 1.0);
}

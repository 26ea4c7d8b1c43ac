// / rounds toward zero. GLSL leaves % of a negative open: either signed remainder passes.
void mainImage(out vec4 color, in vec2 p) {
    int n = int(p.x) + 1, d = int(p.y) + 3;
    int rest = -n % d, toward_zero = -(n % d);
    bool ok = -n / d == -(n / d) && n / -d == -(n / d) && -n / -d == n / d
        && (rest == toward_zero || rest == (toward_zero + d) % d);
    color = ok ? vec4(0.0, 1.0, 0.0, 1.0) : vec4(1.0, 0.0, 0.0, 1.0);
}

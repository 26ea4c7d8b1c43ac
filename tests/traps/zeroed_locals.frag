// In WebGL a local without an initialiser is zero each time its declaration is reached.
float count(float x) {
    float total;
    total += x;
    return total;
}

void mainImage(out vec4 color, in vec2 p) {
    float sum;
    for (int i; i < int(p.x); i++) {
        vec2 fresh;
        fresh += 1.0;
        sum += fresh.y + count(2.0);
    }
    bool ok = sum == 3.0 * floor(p.x);
    color = ok ? vec4(0.0, 1.0, 0.0, 1.0) : vec4(1.0, 0.0, 0.0, 1.0);
}

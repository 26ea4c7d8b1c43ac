// Arrays, structs and `out` parameters also start at zero each time.
struct Pair { float a, b[2]; };
void add(out vec2 sum[2]) { sum[1] += 1.0; }

void mainImage(out vec4 color, in vec2 p) {
    float total = 0.0;
    for (int i = 0; i < int(p.x); i++) {
        Pair pair, pairs[2];
        vec2 sum[2];
        add(sum);
        total += ++pair.b[i % 2] + ++pairs[1].a + sum[1].y;
    }
    color = vec4(0.0, total == 3.0 * floor(p.x), 0.0, 1.0);
}

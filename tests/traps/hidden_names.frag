// In WebGL 1 a local may hide a parameter. In any version a parameter may hide its own type.
struct hit { float depth; };
void trace(out hit hit) { hit.depth += 0.5; }
float twice(float x) {
    float x = 2.0 * x;
    return x;
}

void main() {
    hit first;
    trace(first);
    gl_FragColor = vec4(0.0, twice(first.depth), 0.0, 1.0);
}

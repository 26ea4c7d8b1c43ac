uniform sampler2D unbound;
float round(float x) { return floor(x + 0.5); }
vec4 texture2D(sampler2D map, float u) { return texture2D(map, vec2(u)); }
float abs(float x) { return 7.0; }
void main() {
    bool own = abs(-1.0) == 7.0 && round(2.5) == 3.0 && texture2D(unbound, 0.5).a == 1.0;
    gl_FragColor = vec4(0, own && abs(vec2(abs(2.0), -1.0)) == vec2(7, 1), 0, 1);
}

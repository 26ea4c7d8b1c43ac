// A macro wraps mainImage, as is done to add anti-aliasing from the Common tab.
#define mainImage inner(out vec4 c, vec2 p); \
    void mainImage(out vec4 c, vec2 p) { inner(c, p); c = c.grba; } \
    void inner

void mainImage(out vec4 color, vec2 p) {
    color = vec4(1.0, 0.0, 0.0, 1.0);
}

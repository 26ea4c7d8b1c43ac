// A failed st_assert of kind 1 paints the pixel green.
void mainImage(out vec4 color, in vec2 p) {
    st_assert(p.x > 0.0);
    st_assert(p.x < 0.0, 1);
    color = vec4(1.0);
}

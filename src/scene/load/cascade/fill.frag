#version 130
// One step of a convolution pyramid (Farbman, Fattal and Lischinski, 2011), with their kernels for filling holes
// smoothly from the opaque pixels around them.

uniform sampler2D u_pyramidTex0, u_pyramidTex1;
uniform bool u_pyramidUpscaling;
uniform vec2 u_resolution;

// A separable kernel, given from its centre outwards. Its taps are `spacing` pixels apart, and none leaves the picture.
vec4 convolve(sampler2D picture, vec3 kernel, int radius, float spacing) {
    vec4 sum = vec4(0);
    for (int y = -radius; y <= radius; y++) {
        for (int x = -radius; x <= radius; x++) {
            vec2 tap = gl_FragCoord.xy + spacing * vec2(x, y);
            if (all(greaterThan(tap, vec2(0))) && all(lessThan(tap, u_resolution))) {
                sum += kernel[abs(x)] * kernel[abs(y)] * textureLod(picture, tap / u_resolution, 0.0);
            }
        }
    }
    return sum;
}

void main() {
    const vec3 BETWEEN_LEVELS = vec3(1.0334, 0.6836, 0.1507);
    const vec3 WITHIN_LEVEL = vec3(0.7753, 0.0312, 0);
    const float COARSER_WEIGHT = 0.027;
    vec4 sum = u_pyramidUpscaling
        ? convolve(u_pyramidTex0, WITHIN_LEVEL, 1, 1.0) + COARSER_WEIGHT * convolve(u_pyramidTex1, BETWEEN_LEVELS, 2, 2.0)
        : convolve(u_pyramidTex0, BETWEEN_LEVELS, 2, 0.5);
    gl_FragColor = sum.a == 0.0 ? sum : sum / sum.a;
}

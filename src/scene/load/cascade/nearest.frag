#version 130
// One step of jump flooding (Rong and Tan, 2006). A pixel holds the texture coordinates of the nearest seed that it
// knows of, or zeros.

uniform sampler2D u_floodSrc;
uniform int u_floodIndex, u_floodTotal;
uniform vec2 u_resolution;

void main() {
    ivec2 size = ivec2(u_resolution);
    int jump = 1 << (u_floodTotal - 1 - u_floodIndex);
    // No two places in the picture are this far apart.
    float least = 2.0;
    gl_FragColor = vec4(0);
    for (int tap = 0; tap < 9; tap++) {
        ivec2 neighbour = clamp(ivec2(gl_FragCoord.xy) + jump * (ivec2(tap / 3, tap % 3) - 1), ivec2(0), size - 1);
        vec4 seed = texelFetch(u_floodSrc, neighbour, 0);
        float away = distance(seed.xy, gl_FragCoord.xy / u_resolution);
        if (seed.xy != vec2(0) && away <= least) {
            least = away;
            gl_FragColor = seed;
        }
    }
}

// A Julia set, in GLSL Sandbox's dialect. Each frame samples another spot in the pixel, and the back buffer averages
// them.

#extension GL_OES_standard_derivatives : enable
precision highp float;

uniform float time;
uniform vec2 resolution;
uniform sampler2D backbuffer;
varying vec2 surfacePosition;

vec2 times(vec2 a, vec2 b) {
    return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

void main() {
    vec2 jitter = fract(60.0 * time * vec2(0.754877, 0.56984)) - 0.5;
    vec2 z = 1.75 * (surfacePosition + jitter / resolution.y), slope = vec2(1.0, 0.0);
    // Just outside the Mandelbrot set's main body, where the spirals are.
    float angle = 2.83 + 0.012 * sin(0.15 * time);
    vec2 edge = 1.018 * vec2(cos(angle), sin(angle)), c = 0.5 * edge - 0.25 * times(edge, edge);

    float steps = 0.0;
    for (int i = 0; i < 300; i++) {
        if (dot(z, z) > 1e4) break;
        slope = 2.0 * times(z, slope);
        z = times(z, z) + c;
        steps++;
    }
    float size = log(max(dot(z, z), 2.0)), depth = log2(max(steps - log2(size) + 4.0, 1.0));

    // The direction in which the orbit escapes stands in for the slope of a relief. Some orbits have none.
    vec2 away = times(z, vec2(slope.x, -slope.y) / max(length(slope), 1e-9));
    vec2 normal = dot(away, away) > 1e-20 ? normalize(away) : vec2(0.0);
    float light = 0.72 + 0.28 * dot(normal, vec2(-0.6, 0.8)) * smoothstep(2.0, 5.5, depth);
    vec3 color = mix(vec3(0.01, 0.02, 0.07), vec3(0.03, 0.3, 0.55), smoothstep(2.0, 4.9, depth));
    color = mix(color, vec3(0.95, 0.97, 0.92), smoothstep(4.7, 6.1, depth));
    color = mix(color, vec3(1.25, 0.72, 0.15), smoothstep(5.9, 6.7, depth));
    color = mix(color, vec3(0.5, 0.05, 0.12), smoothstep(6.7, 8.0, depth));

    // The back buffer starts with no alpha.
    vec4 before = texture2D(backbuffer, gl_FragCoord.xy / resolution);
    gl_FragColor = vec4(mix(color * light * 1.15, before.rgb, 0.75 * before.a), 1.0);
}

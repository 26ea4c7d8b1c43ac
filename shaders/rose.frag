// A rose window of stained glass, in the style of The Book of Shaders.

#ifdef GL_ES
precision mediump float;
#endif

uniform vec2 u_resolution;
uniform float u_time;

const float PETALS = 12.0;
const float TAU = 6.2831853;

vec2 random(vec2 cell) {
    vec2 spread = fract(cell * vec2(0.3183, 0.3679) + vec2(0.71, 0.13)) * 17.0;
    return fract(spread.x * spread.y * (spread + spread.yx * 1.7));
}

// The distance to the nearest seam between panes, and two random numbers that belong to the pane.
vec3 pane(vec2 p) {
    float nearest = 9.0, second = 9.0;
    vec2 owner;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            vec2 cell = floor(p) + vec2(x, y);
            float reach = distance(p, cell + 0.5 + 0.36 * sin(0.25 * u_time + TAU * random(cell)));
            second = min(second, max(reach, nearest));
            if (reach < nearest) owner = cell;
            nearest = min(nearest, reach);
        }
    }
    return vec3(0.5 * (second - nearest), random(owner + 5.0));
}

vec3 glass(float shade) {
    vec3 cold = mix(vec3(0.01, 0.04, 0.5), vec3(0.0, 0.5, 0.75), smoothstep(0.1, 0.45, shade));
    vec3 warm = mix(vec3(0.75, 0.01, 0.08), vec3(1.3, 0.75, 0.08), smoothstep(0.6, 1.0, shade));
    return shade < 0.5 ? cold : warm;
}

void main() {
    vec2 p = (2.0 * gl_FragCoord.xy - u_resolution) / u_resolution.y;
    float radius = length(p), pixel = 2.0 / u_resolution.y;
    float angle = abs(fract(atan(p.x, p.y) * PETALS / TAU + 0.5) - 0.5) * TAU / PETALS;
    vec2 q = radius * vec2(sin(angle), cos(angle)), spoke = vec2(sin(0.5 * TAU / PETALS), cos(0.5 * TAU / PETALS));

    // The stone frames: a boss, pointed petals, and two rings of roundels. Each is negative inside.
    float boss = radius - 0.17;
    float petal = max(distance(q, vec2(-0.33, 0.54)) - 0.455, -boss);
    float roundel = distance(q, 0.93 * spoke) - 0.19;
    float outer = distance(q, vec2(0.0, 1.5)) - 0.34;
    float rim = min(roundel, min(outer, petal)) > 0.0 ? abs(radius - 1.2) : 1.0;
    float frame = min(min(min(abs(boss), abs(petal)), min(abs(roundel), abs(outer))), rim);
    float warmth = boss < 0.0 ? 0.85
        : petal < 0.0 ? 1.0 - 0.65 * radius
        : roundel < 0.0 ? 0.95 + 2.2 * (-roundel - 0.19)
        : outer < 0.0 ? 0.3 - 1.7 * outer
        : 0.08;

    float density = 15.0;
    vec3 piece = pane(density * q);
    vec3 color = glass(warmth + 0.36 * (piece.y - 0.35)) * (0.45 + 0.9 * piece.z);
    color *= 0.45 + 0.75 * smoothstep(0.0, 0.3, piece.x);
    vec2 sun = p - vec2(0.6 * sin(0.3 * u_time - 0.5), 0.3);
    color = (color + 0.02) * (0.25 + 2.6 / (1.0 + 2.2 * dot(sun, sun)));

    vec3 halo = 0.035 * color;
    color = mix(halo, color, smoothstep(0.025, 0.025 + density * pixel, piece.x));
    vec3 stone = vec3(0.012, 0.01, 0.014) * (0.4 + smoothstep(0.014, 0.0, frame));
    color = mix(stone, color * smoothstep(0.0, 0.04, frame), smoothstep(0.014, 0.014 + pixel, frame));
    gl_FragColor = vec4(pow(1.0 - exp(-color), vec3(0.4545)), 1.0);
}

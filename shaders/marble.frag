// Marbled paper, in glslViewer's dialect. A double buffer remembers where the ink at each pixel came from, as slow
// eddies carry it along. The pointer stirs it.

#ifdef GL_ES
precision highp float;
#endif

uniform sampler2D u_doubleBuffer0;
uniform vec2 u_resolution;
uniform vec2 u_mouse;
uniform float u_time;

// Each wave runs across its own direction of travel, so the ink neither piles up nor thins out.
vec2 current(vec2 p) {
    vec2 flow = vec2(0.0);
    float frequency = 6.0;
    for (float wave = 0.0; wave < 7.0; wave++) {
        vec2 direction = vec2(cos(2.4 * wave), sin(2.4 * wave));
        flow += vec2(-direction.y, direction.x)
            * sin(frequency * dot(p, direction) + 0.1 * u_time * (wave - 3.0) + 5.0 * wave) / frequency;
        frequency *= 1.24;
    }
    vec2 away = p - u_mouse / u_resolution.y;
    return flow + 6.0 * vec2(-away.y, away.x) * exp(-90.0 * dot(away, away));
}

vec3 ink(float band) {
    float which = mod(band, 7.0);
    if (which < 0.5) return vec3(0.03, 0.1, 0.22);
    if (which < 1.5) return vec3(0.05, 0.33, 0.45);
    if (which < 2.5) return vec3(0.95, 0.91, 0.82);
    if (which < 3.5) return vec3(0.86, 0.33, 0.22);
    if (which < 4.5) return vec3(0.04, 0.16, 0.3);
    if (which < 5.5) return vec3(0.36, 0.66, 0.68);
    return vec3(0.93, 0.86, 0.72);
}

void main() {
    vec2 p = gl_FragCoord.xy / u_resolution.y, pixel = 1.0 / u_resolution;
#ifdef DOUBLE_BUFFER_0
    vec2 move = -0.02 * current(p);
    vec2 from = clamp((p + move) * u_resolution.y * pixel, pixel, 1.0 - pixel);
    gl_FragColor = vec4(0.996 * (texture2D(u_doubleBuffer0, from).xy + move), 0.0, 1.0);
#else
    vec2 origin = p + texture2D(u_doubleBuffer0, gl_FragCoord.xy * pixel).xy;
    origin += 0.25 * current(origin + 3.0);
    float stripe = 17.0 * origin.y + 4.0 * origin.x + 0.45 * sin(31.0 * origin.y + 9.0 * origin.x);
    float width = fwidth(stripe), within = fract(stripe);

    vec3 color = mix(ink(floor(stripe) - 1.0), ink(floor(stripe)), smoothstep(0.0, 1.5 * width, within));
    color *= 1.0 - 0.2 * within * within + 0.035 * sin(50.0 * stripe) * smoothstep(0.07, 0.01, width);
    float vein = smoothstep(0.04 + width, 0.0, min(within, 1.0 - within)) * 0.09 / (0.07 + width);
    color = mix(color, vec3(1.0, 0.78, 0.36) * (0.85 + 0.2 * sin(23.0 * origin.x)), min(vein, 1.0));
    gl_FragColor = vec4(mix(color, vec3(0.42, 0.47, 0.48), smoothstep(0.4, 1.5, width)), 1.0);
#endif
}

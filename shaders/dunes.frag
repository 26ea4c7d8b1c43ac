// A flight over dunes at sunset, in Shadertoy's dialect. Drag to look around.

const vec3 SUN = normalize(vec3(-0.5, 0.15, 0.85));
const vec3 SUNLIGHT = vec3(2.9, 1.35, 0.55);

// One train of dunes: a long slope to a sharp crest, and a steep one after it.
float crests(float phase) {
    float x = fract(phase);
    float rise = min(x / 0.64, (1.0 - x) / 0.36);
    return rise * rise * (1.7 - 0.7 * rise);
}

float sand(vec2 p) {
    float wander = sin(0.21 * p.y + 1.4 * sin(0.13 * p.x)), drift = sin(0.083 * p.y - 0.11 * p.x + 1.0);
    float large = crests(0.075 * p.x + 0.028 * p.y + 0.2 * wander + 0.25 * drift);
    float small = crests(0.16 * p.x - 0.07 * p.y + 0.3 * sin(0.37 * p.y + drift));
    return large * (2.3 + 0.9 * drift) + 0.5 * small * (1.0 - large) * (0.7 + 0.3 * wander);
}

vec3 sky(vec3 ray) {
    float glare = max(dot(ray, SUN), 0.0), height = max(ray.y, 0.0);
    vec3 low = mix(vec3(0.62, 0.3, 0.3), vec3(1.5, 0.62, 0.2), pow(glare, 5.0));
    vec3 color = mix(vec3(0.035, 0.09, 0.27), low, exp(-6.5 * height));
    return color + vec3(1.3, 0.6, 0.2) * pow(glare, 160.0);
}

vec3 sunAndClouds(vec3 ray) {
    vec2 p = ray.xz / (ray.y + 0.09) + vec2(0.02 * iTime, 0.0);
    float streaks = sin(2.3 * p.y + 1.3 * sin(0.9 * p.x) + 0.35 * sin(3.1 * p.x + 5.0 * p.y))
        * sin(0.7 * p.x + 0.9 * p.y + 1.0);
    float cloud = smoothstep(0.15, 1.1, streaks) * smoothstep(0.03, 0.2, ray.y);
    return vec3(0.55, 0.2, 0.14) * cloud + vec3(9.0, 6.0, 3.0) * smoothstep(0.99965, 0.99978, dot(ray, SUN));
}

float sunshine(vec3 p) {
    float light = 1.0, reach = 0.35;
    for (int i = 0; i < 12; i++, reach *= 1.42) {
        vec3 q = p + reach * SUN;
        light = min(light, 0.5 + 14.0 * (q.y - sand(q.xz)) / reach);
    }
    return smoothstep(0.0, 1.0, light);
}

vec3 shade(vec3 p, vec3 ray, float range) {
    vec2 e = vec2(0.01 + 0.002 * range, 0.0);
    vec2 slope = vec2(sand(p.xz + e.xy) - sand(p.xz - e.xy), sand(p.xz + e.yx) - sand(p.xz - e.yx)) / (2.0 * e.x);
    float ripples = cos(17.0 * p.x + 9.0 * p.z + 2.2 * sin(1.9 * p.z + sin(1.3 * p.x))
        + 0.7 * sin(4.1 * p.z - 2.0 * p.x));
    slope += vec2(0.13, 0.07) * ripples * smoothstep(26.0, 5.0, range);
    vec3 normal = normalize(vec3(-slope.x, 1.0, -slope.y));

    float sheen = pow(max(dot(normal, normalize(SUN - ray)), 0.0), 12.0);
    vec3 direct = SUNLIGHT * (max(dot(normal, SUN), 0.0) + 0.3 * sheen) * sunshine(p + 0.03 * normal);
    vec3 ambient = vec3(0.09, 0.08, 0.22) * (0.2 + 0.5 * normal.y * normal.y + 0.1 * p.y)
        + vec3(0.2, 0.06, 0.02) * (1.0 - normal.y);
    return vec3(0.85, 0.47, 0.25) * (direct + ambient);
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 screen = (2.0 * fragCoord - iResolution.xy) / iResolution.y;
    float turn = -0.1 + (iMouse.z > 0.0 ? 6.0 * (iMouse.x - iMouse.z) / iResolution.x : 0.0);
    vec3 eye = vec3(3.0, 6.5, 1.5 * iTime), ray = normalize(vec3(screen.x, screen.y - 0.36, 2.1));
    ray.xz *= mat2(cos(turn), sin(turn), -sin(turn), cos(turn));

    const float FAR = 150.0, HIGHEST = 3.3;
    float range = ray.y < 0.0 ? (HIGHEST - eye.y) / ray.y : FAR;
    for (int i = 0; i < 80 && range < FAR; i++) {
        vec3 p = eye + range * ray;
        float clearance = p.y - sand(p.xz);
        if (abs(clearance) < 0.0006 * range) break;
        range += 1.1 * clearance;
    }

    vec3 color = sky(ray);
    if (range < FAR) {
        color = mix(shade(eye + range * ray, ray, range), color, pow(range / FAR, 1.6));
    } else {
        color += sunAndClouds(ray);
    }
    color *= 1.0 - 0.09 * dot(screen, screen);
    fragColor = vec4(pow(1.0 - exp(-1.25 * color), vec3(0.4545)), 1.0);
}

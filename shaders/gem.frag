#version 330 core
// Follows the light into the stone of gem.obj, and from facet to facet inside it.

in vec3 FragPos, Normal, Ray;
out vec4 FragColor;

uniform vec3 tint = vec3(0.55, 0.8, 1.0);

const float INDEX = 2.2, SECTOR = 6.2831853 / 12.0, TABLE = 0.33;
// Each ring of facets: how far its normal leans out and up, its distance from the centre, and its turn in sectors.
const vec4 RINGS[7] = vec4[](
    vec4(0.4359, 0.9000, 0.5328, 0.5),
    vec4(0.5012, 0.8653, 0.5662, 0.0),
    vec4(0.6919, 0.7220, 0.6919, 0.0),
    vec4(0.8133, 0.5818, 0.7856, 0.5),
    vec4(0.7254, -0.6883, 0.7007, 0.5),
    vec4(0.6866, -0.7271, 0.6866, 0.0),
    vec4(0.6133, -0.7899, 0.6793, 0.0)
);

// A dark room with strips and spots of light.
vec3 room(vec3 d) {
    float strips = smoothstep(0.4, 0.8, sin(7.0 * d.x + 3.0 * d.y) * sin(6.0 * d.z - 2.0 * d.x + 1.0));
    float key = smoothstep(0.86, 0.97, dot(d, vec3(-0.42, 0.87, 0.26)));
    vec3 walls = mix(vec3(0.015, 0.02, 0.07), vec3(0.25, 0.33, 0.55), smoothstep(-0.4, 1.0, d.y));
    return walls * (0.6 + 0.4 * sin(5.0 * d.x - 4.0 * d.z)) + strips * vec3(3.0, 2.6, 2.3) * (0.65 + 0.5 * d.y)
        + 3.5 * key;
}

float reflectance(float cosine) {
    return 0.14 + 0.86 * pow(max(1.0 - cosine, 0.0), 5.0);
}

// The outward normal of the facet that a ray inside the stone meets, and how far away that is.
vec4 nextFacet(vec3 p, vec3 ray) {
    vec4 hit = vec4(0.0, 1.0, 0.0, ray.y > 0.0 ? (TABLE - p.y) / ray.y : 9.0);
    for (int ring = 0; ring < 7; ring++) {
        for (float sector = 0.0; sector < 12.0; sector++) {
            float angle = SECTOR * (sector + RINGS[ring].w);
            vec3 normal = RINGS[ring].xyx * vec3(cos(angle), 1.0, sin(angle));
            float approach = dot(normal, ray), gap = RINGS[ring].z - dot(normal, p);
            if (approach > 0.0 && gap < hit.w * approach) hit = vec4(normal, gap / approach);
        }
    }
    return hit;
}

// The light that leaves along a ray of one colour, which has its own index of refraction.
vec3 escaping(vec3 ray, vec3 inward, float index) {
    vec3 leaving = refract(ray, inward, index);
    return leaving == vec3(0.0) ? vec3(0.0) : room(leaving) * (1.0 - reflectance(-dot(leaving, inward)));
}

void main() {
    vec3 normal = normalize(Normal), ray = normalize(Ray), p = FragPos;
    float shine = reflectance(clamp(-dot(ray, normal), 0.0, 1.0));
    vec3 color = shine * room(reflect(ray, normal)), carried = vec3(1.0 - shine);
    ray = refract(ray, normal, 1.0 / INDEX);
    for (int bounce = 0; bounce < 5; bounce++) {
        vec4 hit = nextFacet(p, ray);
        p += hit.w * ray;
        carried *= pow(tint, vec3(0.3 * hit.w));
        vec3 green = escaping(ray, -hit.xyz, INDEX);
        color += carried * vec3(escaping(ray, -hit.xyz, INDEX - 0.07).r, green.g,
            escaping(ray, -hit.xyz, INDEX + 0.07).b);
        carried *= green == vec3(0.0) ? 1.0 : 0.3;
        ray = reflect(ray, hit.xyz);
    }
    FragColor = vec4(pow(1.0 - exp(-2.0 * color), vec3(0.6)), 1.0);
}

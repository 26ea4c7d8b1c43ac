// Brings light to what a screen can show.

// Leaves the darker colours as they are, and bends the brighter ones towards white.
fn shoulder(color: vec3f) -> vec3f {
    let peak = max(max(color.r, color.g), max(color.b, 0.75));
    let bent = 1 - 0.0625 / (peak - 0.5);
    return mix(vec3f(bent), color * bent / peak, 1 / (1 + 0.2 * (peak - bent)));
}

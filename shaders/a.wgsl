@fragment fn main(@builtin(position) p: vec4f) -> @location(0) vec4f { return vec4f(fract(p.xy / 100), 0, 1); }

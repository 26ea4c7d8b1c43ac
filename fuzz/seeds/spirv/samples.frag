#version 450
layout(binding = 0) uniform sampler2D flats[2];
layout(binding = 1) uniform samplerCubeShadow cube;
layout(binding = 2, r32ui) uniform uimage2D counts;
layout(push_constant) uniform Push { vec4 tint; int choice; };
layout(location = 0) centroid in vec3 place;
layout(location = 0) out vec4 color;

void main() {
    if (fwidth(place.x) > tint[choice]) discard;
    color = textureGather(flats[choice], place.xy) + textureProjGrad(flats[0], place, tint.xy, tint.zw);
    gl_FragDepth = texture(cube, tint) + float(imageAtomicAdd(counts, ivec2(gl_FragCoord), 1u));
}

#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 12) in;
struct Mixed { u8vec3 bytes; int16_t small; f16vec2 halves; double wide; };
layout(binding = 0) buffer Data { uint64_t total; Mixed items[]; };
shared Mixed passed[12];
void main() {
    uint id = gl_LocalInvocationIndex;
    passed[id] = items[id];
    barrier();
    Mixed own[9];
    own[id] = passed[11 - id];
    Mixed item = own[id % 9];
    switch (int(item.small % 3s)) {
        case 1: item.wide = ldexp(subgroupInclusiveAdd(item.wide), item.small); break;
        default: item.bytes = subgroupShuffle(item.bytes, id * 3) >> uint8_t(id);
    }
    item.halves = f16vec2(item.wide) * item.halves + f16vec2(item.bytes.xy);
    atomicAdd(total, uint64_t(item.wide) / uint64_t(item.small));
    items[id] = item;
}

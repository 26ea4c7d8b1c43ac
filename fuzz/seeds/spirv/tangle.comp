#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { mat3 turn; uint words[]; };
layout(constant_id = 0) const int STEPS = 3;
shared uint total[8];

uint fold(uint x, inout float sums[30]) {
    for (int i = 0; i < STEPS; i++) {
        switch (x % 4u) {
            case 0u: continue;
            case 1u: sums[x] += sin(float(x));
            case 2u: x = bitfieldExtract(x, i, 5); break;
            default: return x / uint(i);
        }
    }
    return x;
}

void main() {
    float sums[30];
    uint id = gl_LocalInvocationIndex;
    total[id] = fold(words[id], sums);
    barrier();
    atomicMax(words[words.length() - 1], total[7 - id] + packHalf2x16((inverse(turn) * vec3(sums[id])).xy));
}

#version 450
#extension GL_KHR_memory_scope_semantics : require
// What other threads see is ordered by fences, which AArch64 needs and qemu does not show. A workgroup needs none.
layout(local_size_x = 4) in;
layout(binding = 0) coherent buffer Message { uint flag; uint text; };
void main() {
    groupMemoryBarrier();
    text = 1;
    memoryBarrierBuffer();
    text = 2;
    atomicAdd(flag, 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
    text = atomicLoad(flag, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire);
}

// IR: store volatile {{.*}} below
// IR-NEXT: fence acquirerelease
// IR-NEXT: store volatile
// IR-NEXT: fence release
// IR: atomicadd
// IR: load volatile
// IR-NEXT: fence acquire
// IR-NEXT: store volatile

// NEON-DAG: dmb ish{{$}}
// NEON-DAG: dmb ish{{$}}
// NEON-DAG: dmb ishld

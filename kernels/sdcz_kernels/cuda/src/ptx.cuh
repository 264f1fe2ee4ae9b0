// All that a host compiler cannot build: inline PTX and dynamic shared memory. The test runtime replaces this file.
#pragma once

// The block's dynamic shared memory, aligned to 16 bytes.
__device__ inline char* dynamic_shared() {
    extern __shared__ __align__(16) char memory[];
    return memory;
}

// peek and post exchange one word with other running threads, through global or shared memory. They order nothing
// else, so the word itself must be the message.
__device__ inline unsigned peek(const unsigned* address) {
    unsigned word;
    asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
    return word;
}

__device__ inline unsigned long long peek(const unsigned long long* address) {
    unsigned long long word;
    asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
    return word;
}

__device__ inline void post(unsigned* address, unsigned word) {
    asm volatile("st.relaxed.gpu.u32 [%0], %1;" ::"l"(address), "r"(word) : "memory");
}

__device__ inline void post(unsigned long long* address, unsigned long long word) {
    asm volatile("st.relaxed.gpu.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
}

// Every loop that waits for another thread calls this in each turn that brought no progress.
__device__ inline void keep_waiting(unsigned nanoseconds = 0) {
    if (nanoseconds) __nanosleep(nanoseconds);
}

// What a compiled kernel needs from the scheduler. No standard header is used, since kernels get none from NVRTC.
#pragma once

typedef __SIZE_TYPE__ size_t;

struct dim3 {
    unsigned x, y, z;
};
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

using Word = unsigned long long;

enum class Collective { SYNC, SHUFFLE, BALLOT, MATCH };

struct Votes {
    int yes, cast;
};

struct Entry {
    void (*kernel)();
    void (*call)(void (*kernel)(), const char* arguments);
    int count;
    int sizes[32];
    int offsets[32];
};

extern bool progressed;  // something happened that a waiting thread could see

Word exchange(Collective kind, unsigned mask, Word value, int source);
Votes barrier(bool vote);
void nap();
void share(const volatile void* variable, size_t size);
char* dynamic_memory();
void bound_threads(int most, int least_blocks = 0);

}  // namespace emulator

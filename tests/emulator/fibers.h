// Stacks, and switching between them.
#pragma once
#include <sys/mman.h>

#include <cstdlib>

constexpr size_t STACK_BYTES = 128 << 10, FENCE_BYTES = 64 << 10;

inline char* new_stack() {
    void* memory = mmap(nullptr, FENCE_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (memory == MAP_FAILED) std::abort();
    mprotect(memory, FENCE_BYTES, PROT_NONE);
    return static_cast<char*>(memory) + FENCE_BYTES;
}

#if defined(__x86_64__) && defined(__ELF__)

// Ten times as fast as swapcontext, which makes a system call.
struct Fiber {
    void** top;
};

extern "C" void switch_fiber(Fiber* from, Fiber* to);
asm(R"(
    .text
switch_fiber:
    .irp r, rbp, rbx, r12, r13, r14, r15
    push %\r
    .endr
    mov %rsp, (%rdi)
    mov (%rsi), %rsp
    .irp r, r15, r14, r13, r12, rbx, rbp
    pop %\r
    .endr
    pop %rax
    jmp *%rax
)");

// `stagger` keeps the tops of a block's stacks out of one cache set.
inline void start_fiber(Fiber& fiber, char* stack, int stagger, void (*body)()) {
    fiber.top = reinterpret_cast<void**>(stack + STACK_BYTES - stagger % 32 * 64) - 8;
    fiber.top[6] = reinterpret_cast<void*>(body);
    fiber.top[7] = nullptr;
}

#else

#include <ucontext.h>

using Fiber = ucontext_t;

inline void switch_fiber(Fiber* from, Fiber* to) { swapcontext(from, to); }

inline void start_fiber(Fiber& fiber, char* stack, int, void (*body)()) {
    getcontext(&fiber);
    fiber.uc_stack.ss_sp = stack;
    fiber.uc_stack.ss_size = STACK_BYTES;
    makecontext(&fiber, body, 0);
}

#endif

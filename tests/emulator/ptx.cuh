// Stands in for the product's header of the same name.
#pragma once

inline char* dynamic_shared() { return emulator::dynamic_memory(); }

inline unsigned peek(const unsigned* address) { return *(const volatile unsigned*)address; }
inline unsigned long long peek(const unsigned long long* address) { return *(const volatile emulator::Word*)address; }
inline void post(unsigned* address, unsigned word) { atomicExch(address, word); }
inline void post(unsigned long long* address, unsigned long long word) { atomicExch(address, word); }
inline void peek_pair(const unsigned long long* address, unsigned long long& first, unsigned long long& second) {
    first = peek(address), second = peek(address + 1);
}
inline void post_pair(unsigned long long* address, unsigned long long first, unsigned long long second) {
    post(address, first), post(address + 1, second);
}
using Near = char*;
inline Near near_address(const void* address) { return Near(address); }
template <typename Word> inline Word peek_near(Near address) { return peek(reinterpret_cast<Word*>(address)); }
template <typename Word> inline void post_near(Near address, Word word) { post(reinterpret_cast<Word*>(address), word); }
inline void admit_later() {}
inline void await_earlier() {}
template <int Threads> inline void numbered_barrier(int, bool) { __syncthreads(); }
inline void keep_waiting(unsigned = 0) { emulator::nap(); }
inline double rough_reciprocal(double x) { return __hiloint2double(__double2hiint(1 / x), 0); }
inline float rough_reciprocal(float x) { return 1 / x; }
inline int fresh(int value) { return value; }
template <typename T> inline T* held_address(T* shared) { return shared; }
inline void prefetch(const void*) {}
template <typename T> inline void start_copy(T* target, const T* source) { *target = *source; }
inline void finish_copies() {}

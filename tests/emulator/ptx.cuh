// Stands in for the product's header of the same name.
#pragma once

inline char* dynamic_shared() { return emulator::dynamic_memory(); }

inline unsigned peek(const unsigned* address) { return *static_cast<const volatile unsigned*>(address); }
inline emulator::Word peek(const emulator::Word* address) { return *static_cast<const volatile emulator::Word*>(address); }
inline void post(unsigned* address, unsigned word) { atomicExch(address, word); }
inline void post(emulator::Word* address, emulator::Word word) { atomicExch(address, word); }
inline void keep_waiting(unsigned = 0) { emulator::nap(); }

// Hands one int to the host through a mailbox of runtime.pyx.
__global__ void forward_word(const unsigned* source, volatile long long* box) { *box = *source; }

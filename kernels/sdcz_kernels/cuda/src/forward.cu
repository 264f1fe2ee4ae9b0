// Hands one int to the host through a mailbox of runtime.pyx, once the kernel ahead has ended. It goes as unsigned, so
// that none looks like NO_MAIL.
#include "ptx.cuh"

__global__ void forward_word(const volatile unsigned* source, volatile long long* box) {
    await_earlier();
    *box = *source;
}

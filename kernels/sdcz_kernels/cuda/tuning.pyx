"""Every tuned number of the CUDA backend. Names in capitals are compiled into the kernels that mention them."""


cdef class Tuning:
    def __init__(self) -> None:
        self.PRODUCT_THREADS = 256


TUNING = Tuning()

cdef class Tuning:
    cdef public int PRODUCT_THREADS

cimport numpy as cnp


# The memory of a contiguous int32 array, which the caller keeps alive.
cdef inline int* ints(object array) except NULL:
    if array.dtype != "int32" or not array.flags.c_contiguous:
        raise TypeError(f"expected contiguous int32, got {array.dtype}")
    return <int*>cnp.PyArray_DATA(array)

from libc.stdint cimport uintptr_t

from sdcz._core.objects cimport Opaque
from sdcz._native.abi cimport Vendor


cdef bint is_ours(uintptr_t pointer) except -1
cdef Opaque resolve(uintptr_t pointer, tuple kinds, const Vendor* vendor)
cdef int store(uintptr_t pointer, Opaque slot, const Vendor* vendor) except -1
cdef uintptr_t publish(Opaque slot) except 0

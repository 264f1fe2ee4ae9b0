from sdcz._core.signatures cimport Spelling


cdef object invoke(Spelling spelling, tuple given)

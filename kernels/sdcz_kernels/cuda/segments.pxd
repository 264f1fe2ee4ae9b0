from sdcz_kernels.conversions cimport Payload
from sdcz_kernels.cuda.runtime cimport Shape
from sdcz_kernels.queues cimport Queue
from sdcz_kernels.views cimport Csr


cdef Shape shares(Queue q, Csr a) except *
cdef int word_variant(int size) noexcept
cdef int sort_segments(Queue q, Csr a, Payload payload, int* order) except -1
cdef int sort_by_bucket(Queue q, Csr a, const int* keys, Payload payload, Csr t, int* order, int* bucket_of) except -1

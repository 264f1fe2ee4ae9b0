# distutils: language = c++
"""Launchers of src/convert/formats.cu."""

from libc.stdint cimport int64_t

from sdcz_kernels.conversions cimport Conversions, Payload, bounded
from sdcz_kernels.cuda.binning cimport transpose_in_bins
from sdcz_kernels.cuda.runtime cimport Kernel, cover, pack, streaming
from sdcz_kernels.cuda.segments cimport shares, sort_segments
from sdcz_kernels.cuda.sorting cimport Listing, Scan, chain_bytes, point_at_keys, radix_sort, run_scan, word_variant
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.views cimport REAL32, Csr, Dense, Precision, element_size, transposed

from sdcz_kernels.cuda.sorting import WORDS

cdef Kernel IDENTITY = Kernel("convert/formats.cu", "write_identity")
cdef Kernel ROWS = Kernel("convert/formats.cu", "write_rows")
cdef Kernel UNSORT = Kernel("convert/formats.cu", "unsort_words<{V}>", WORDS[1:])
cdef Kernel CLEAR = Kernel("convert/formats.cu", "clear_dense<{T}>")
cdef Kernel SPREAD = Kernel("convert/formats.cu", "spread_entries<{T}>")
cdef Kernel ADD_MARKED = Kernel("convert/formats.cu", "add_marked_rows<{T}>")


cdef class CudaConversions(Conversions):
    cdef int offsets(self, Queue q, const int* counts, int64_t length, int base, int* ptr, int* total) except -1:
        return run_scan(q, Scan(counts, ptr, total, length, base, True), NULL)

    cdef int identity(self, Queue q, int* order, int length) except -1:
        return IDENTITY.run(q, streaming(q, length), pack(order, length))

    cdef int expand_rows(self, Queue q, Csr a, int* row_of) except -1:
        return ROWS.run(q, shares(q, a), pack(a, row_of))

    cdef int compress_rows(self, Queue q, const int* row_of, Csr a) except -1:
        return point_at_keys(q, Csr(NULL, NULL, row_of, a.nnz, 0, 0, a.nnz, a.base), a)

    cdef int transpose(self, Queue q, Precision p, Csr a, Csr t, int* order) except -1:
        a = bounded(a)
        a.capacity = min(a.capacity, t.capacity)
        cdef int size = element_size(p)
        cdef const void* wide = NULL
        if t.values == NULL:
            a.values, t.values, size = NULL, order, sizeof(int)
        elif size > 8:
            wide, a.values, size = a.values, NULL, sizeof(int)
        cdef size_t chain = chain_bytes(t.rows)
        cdef Block zeros = q.scratch(chain + sizeof(int) * t.rows)
        cdef int* counts = <int*>(zeros.data + chain)
        q.fill(zeros.data, 0, zeros.size)
        # The radix sort is always launched, since only the device knows whether the bins gave up.
        cdef Block binned = transpose_in_bins(q, a, t, size, wide)
        cdef const int* wanted = <int*>NULL if binned is None else <int*>binned.data
        cdef Block columns = q.scratch(sizeof(int) * a.capacity)
        radix_sort(q, a, NULL, t.base, Listing(<int*>columns.data, <int*>t.ind, t.values, wide, counts), size, wanted)
        return run_scan(q, Scan(counts, <int*>t.ptr, NULL, t.rows, t.base, True), zeros.data, wanted)

    cdef int to_dense(self, Queue q, Precision p, Csr a, Dense d) except -1:
        if a.rows == 0 or a.cols == 0:
            return 0
        cdef Block marks = q.scratch(a.rows)
        cdef Dense columns = d if d.row_stride == 1 and d.col_stride >= d.rows else transposed(d)
        q.fill(marks.data, 0, a.rows)
        if columns.col_stride == columns.rows:
            q.fill(d.data, 0, d.rows * d.cols * element_size(p))
        else:
            CLEAR.launch(q, p, 0, streaming(q, d.rows * d.cols), pack(columns))
        SPREAD.launch(q, p, 0, shares(q, a), pack(a, d, marks.data))
        return ADD_MARKED.launch(q, p, 0, cover(<int64_t>32 * a.rows), pack(a, d, marks.data))

    cdef int sort_rows(self, Queue q, Csr a, Payload payload, int* order) except -1:
        return sort_segments(q, a, payload, order)

    cdef int sort_pairs(self, Queue q, int* major, int* minor, int length, int largest, int* payload) except -1:
        if length == 0:
            return 0
        cdef int buckets = min(<int64_t>largest + 1, 0x7FFFFFFF)
        cdef Block ptr = q.scratch(sizeof(int) * (<size_t>buckets + 1))
        cdef Csr pairs = Csr(payload, NULL, major, length, 0, buckets, length, 0)
        cdef Csr rows = Csr(NULL, <int*>ptr.data, minor, length, buckets, 0, length, 0)
        radix_sort(q, pairs, minor, 0, Listing(major, minor, payload, NULL, NULL), sizeof(int))
        point_at_keys(q, pairs, rows)
        return sort_segments(q, rows, Payload(payload, sizeof(int)), NULL)

    cdef int unsort(self, Queue q, const int* order, int length, Payload payload, void* spare) except -1:
        cdef int variant = word_variant(payload.size) - 1
        q.copy(spare, payload.data, <size_t>length * payload.size)
        return UNSORT.launch(q, REAL32, variant, streaming(q, length), pack(order, length, spare, payload.data))


PRIMITIVES = CudaConversions()

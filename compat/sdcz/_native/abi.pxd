from libc.stdint cimport int64_t, intptr_t


cdef extern from "sdcz/_native/abi.h":
    ctypedef struct Entry "sdcz_entry":
        const char* library
        const char* family
        const char* pattern
        const char* name
        const char* precision
        int created
        int64_t failure
        void* spelling

    ctypedef struct Fields "sdcz_fields":
        int type
        int fill_mode
        int diag_type
        int index_base

    ctypedef struct Vendor "sdcz_vendor":
        int (*read_handle)(void* handle, void** stream, int* device_pointers) noexcept
        int (*read_descriptor)(void* descriptor, Fields* fields) noexcept
        void (*write_descriptor)(void* descriptor, const Fields* fields) noexcept

    ctypedef struct Exports "sdcz_exports":
        int64_t (*call)(Entry* entry, const Vendor* vendor, const intptr_t* words) noexcept
        const char* (*last_error)() noexcept

/* What the C libraries, the bridge and exports.pyx pass to each other. None of it is public. */
#ifndef SDCZ_ABI_H
#define SDCZ_ABI_H

#include <stdint.h>

/* One exported function. Its arguments arrive as words: integers, addresses, and the addresses of other numbers. */
typedef struct {
    const char* library;
    const char* family;
    const char* pattern;
    const char* name;
    const char* precision;
    int created;     /* the position of the pointer that receives a new object, or -1 */
    int64_t failure; /* the result if the routine cannot be reached */
    void* spelling;  /* found by the first call */
} sdcz_entry;

typedef struct {
    int type, fill_mode, diag_type, index_base;
} sdcz_fields;

/* How the overlay reaches the vendor's handles and descriptors. A reader returns 0 if it succeeds. */
typedef struct {
    int (*read_handle)(void* handle, void** stream, int* device_pointers);
    int (*read_descriptor)(void* descriptor, sdcz_fields* fields);
    void (*write_descriptor)(void* descriptor, const sdcz_fields* fields);
} sdcz_vendor;

typedef struct {
    int64_t (*call)(sdcz_entry* entry, const sdcz_vendor* vendor, const intptr_t* words);
    const char* (*last_error)(void);
} sdcz_exports;

#endif

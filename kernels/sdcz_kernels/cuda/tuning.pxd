cdef class Tuning:
    cdef public int PRODUCT_THREADS, PRODUCT_ITEMS, PRODUCT_BLOCKS, PRODUCT_PANEL_BYTES, PRODUCT_PANEL_BLOCKS
    cdef public int product_fill_percent, product_least_tiles, product_chunk, product_most_chunks
    cdef public int product_split_entries, product_split_columns, product_pack_bytes
    cdef public int LEVEL_THREADS, LEVEL_BLOCKS, LEVEL_BATCH, LEVEL_SLEEP
    cdef public int SOLVE_SLEEP, solve_narrow_level, solve_narrow_threads, solve_wide_threads, solve_lookahead
    cdef public int solve_panel
    cdef public int FACTOR_THREADS, FACTOR_BLOCKS, FACTOR_BATCH, FACTOR_SLEEP, factor_level_threads, factor_lookahead
    cdef public int sort_least_segment, sort_most_segment, scan_single_block


cdef Tuning tuning()

"""Every tuned number of the CUDA backend, as measured on an H100.

Names in capitals are compiled into the kernels that mention them. Tests lower the thresholds to reach every variant
at small sizes.
"""


cdef class Tuning:
    def __init__(self) -> None:
        # Products
        self.PRODUCT_THREADS = 256
        self.PRODUCT_ITEMS = 8  # entries that a thread stages in one pass
        self.PRODUCT_BLOCKS = 6  # resident on a multiprocessor, which caps the registers
        self.PRODUCT_PANEL_BYTES = 64  # of one row of the dense result that a thread sums at a time
        self.PRODUCT_PANEL_BLOCKS = 3
        self.product_fill_percent = 90  # of a pass that an average tile takes, leaving room for uneven rows
        self.product_least_tiles = 2  # for each multiprocessor, while there are rows to spare
        self.product_chunk = 4096  # a tile with more entries is split
        self.product_most_chunks = 16384
        self.product_split_entries = 1 << 19  # below this a second launch costs more than the longest row could,
        self.product_split_columns = 1 << 15  # unless rows can be longer than this
        self.product_pack_bytes = 1 << 24  # a smaller B stays in the L2 cache however it is read

        # Finding levels
        self.LEVEL_THREADS = 1024
        self.LEVEL_BLOCKS = 2
        self.LEVEL_BATCH = 4  # dependencies that a thread polls at once
        self.LEVEL_SLEEP = 0  # nanoseconds, after a turn without progress

        # Triangular solves
        self.SOLVE_SLEEP = 0
        self.solve_narrow_level = 256  # threads to a level up to which a block spans enough levels to profit from size
        self.solve_narrow_threads = 1024
        self.solve_wide_threads = 256
        self.solve_lookahead = 8  # levels in flight: enough to hide the loads, since more only adds polling
        self.solve_panel = 32  # right-hand sides in one launch

        # Incomplete factorizations
        self.FACTOR_THREADS = 128
        self.FACTOR_BLOCKS = 8
        self.FACTOR_BATCH = 4  # pieces of earlier rows that are loaded at once
        self.FACTOR_SLEEP = 0
        self.factor_level_threads = 4096  # rows get more lanes than they need while a level stays below this
        self.factor_lookahead = 8

        # Sorting and scanning
        self.sort_least_segment = 256  # keys to a warp
        self.sort_most_segment = 2048
        self.scan_single_block = 16384


TUNING = Tuning()


cdef Tuning tuning():
    return TUNING

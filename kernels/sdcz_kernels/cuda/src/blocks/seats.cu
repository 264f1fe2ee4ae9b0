// Builds the Seating of seats.cuh, and the factorizations' list of tasks.
#include "blocks/seats.cuh"

// `order` lists the rows by level. Empty seats between two levels keep them out of one slice.
__global__ void seat_block_rows(Triangle t, const int* order, const int* level_ptr, int levels, Seating seating) {
    if (thread_id() >= t.rows) return;
    const int at = thread_id(), row = order[at];
    const int64 level = lower_bound(level_ptr, 1, levels, at + 1) - 1;
    const int2 entries = t.strict(row), split = t.split[row];
    seating.seats[at + level * (seating.per_slice - 1)] = {
        row, entries.x, entries.y - entries.x, split.x < split.y ? t.in_values(split.x) : -1};
}

// A task is a slice and a distance from the diagonal, in entries. With no `tasks`, counts those of each slice into
// `offsets`; with them, `offsets` has been scanned.
__global__ void list_tasks(Triangle t, Seating seating, int upper_too, int* offsets, int2* tasks) {
    const int64 slice = thread_id();
    if (slice >= seating.slices) return;
    int first = 0, last = -1;
    for (int nth = 0; nth < seating.per_slice; ++nth) {
        const Seat seat = seating.seat(slice, nth);
        if (seat.row < 0) continue;
        first = min(first, -seat.count);
        last = max(last, upper_too ? t.ptr[seat.row + 1] - t.split[seat.row].y : 0);
    }
    if (!tasks) offsets[slice] = last - first + 1;
    else for (int distance = first; distance <= last; ++distance) tasks[offsets[slice] + (distance - first)] = make_int2(slice, distance);
}

# distutils: language = c++
"""Launchers of the refactorization with a lane to each member: src/rf/lanes.cu."""

from libc.stdint cimport int64_t

from sdcz_kernels.batches cimport Matrices
from sdcz_kernels.cuda.rf_members cimport LINE, DeviceFactors, Guard, Packed, persistent, upload_arrays
from sdcz_kernels.cuda.runtime cimport Kernel, Shape, ceil_div, overlapping, pack
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.refactor cimport Threshold

from sdcz_kernels.cuda import rf_programs
from sdcz_kernels.cuda.tuning import TUNING

cdef Kernel INTERLEAVE = Kernel("rf/members.cu", "interleave")
cdef Kernel FACTOR_LANES = Kernel("rf/lanes.cu", "factor_lanes")
cdef Kernel SOLVE_LANES = Kernel("rf/lanes.cu", "solve_lanes")


cdef struct Program:
    const int* steps
    const int* terms
    int count


cdef class LaneFactors(DeviceFactors):
    cdef Program factoring, solving

    cdef int analyse(self, Queue q) except -1:
        cdef const int* arrays[4]
        if self.plan is None:
            self.make_state(q)
            programs = rf_programs.programs(self.pattern)
            self.plan = upload_arrays(q, programs, arrays)
            self.factoring = Program(arrays[0], arrays[1], self.entries)
            self.solving = Program(arrays[2], arrays[3], len(programs.solve_steps))
        return 0

    cdef int interleave(
        self, Queue q, Guard guard, Matrices a, const int* order, int column, Packed packed, int offset, int back
    ) except -1:
        cdef Shape shape = Shape(ceil_div(a.rows, 32) * ceil_div(self.members, 32), 256, 0)
        return INTERLEAVE.run(q, shape, overlapping(
            pack(guard, a, order, column, self.members, packed, offset, back), guard.mailbox != NULL
        ))

    cdef int take(self, Queue q, Guard guard, Matrices values, const int* order) except -1:
        return self.interleave(q, guard, values, order, 0, self.matrix, 0, False)

    cdef Shape shape(self, Queue q, Program program, int blocks) except *:
        cdef int warps = TUNING.RF_LANE_WARPS
        return persistent(q, ceil_div(program.count, warps) * (self.width // 32), warps, blocks)

    cdef int refactor(self, Queue q, Threshold threshold) except -1:
        q.fill(self.state.data, 0xFF, self.state.size)
        return FACTOR_LANES.run(q, self.shape(q, self.factoring, TUNING.RF_LANE_FACTOR_BLOCKS), pack(
            self.factoring, self.members, self.inputs.data, self.given, threshold, self.cells, self.ticket,
            self.state.data
        ))

    cdef int solve(self, Queue q, Matrices sides) except -1:
        cdef int64_t length = <int64_t>self.rows + self.solving.count
        cdef Block scratch = q.scratch(LINE + sizeof(double) * self.width * length)
        cdef Packed unknowns = Packed(scratch.data + LINE, length, 32)
        cdef Shape shape = self.shape(q, self.solving, TUNING.RF_LANE_SOLVE_BLOCKS)
        cdef int column
        for column in range(sides.cols):
            q.fill(scratch.data, 0xFF, scratch.size)
            self.interleave(q, Guard(NULL, NULL), sides, NULL, column, unknowns, 0, False)
            SOLVE_LANES.run(q, shape, pack(
                self.solving, self.members, self.cells, self.entries, unknowns.data, length, scratch.data
            ))
            self.interleave(q, Guard(NULL, NULL), sides, NULL, column, unknowns, 2 * self.rows, True)
        return 0

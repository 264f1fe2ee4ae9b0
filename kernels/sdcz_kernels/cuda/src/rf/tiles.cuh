// LU factors as a block CSR matrix of sparse 16 x 16 tiles, made by rf_tiling.py.
//
// The pivots are renumbered in blocks of 16 slots, so that the chains of blocks that wait for each other are short. A
// tile's outer index is its row and its inner index its column; above the diagonal they are swapped. So the product
// of a tile of L and one of U runs over the inner index of both.
//
// A warp holds a tile as 8 words of 32 lanes, in the order of the tensor cores' operands and results. Only the entries
// of the pattern have a cell, and a word's cells are adjacent.
#pragma once
#include "rf/pivots.cuh"

constexpr int SIDE = 16, WORDS = 8;

// Of this lane's entry in word 4 half + step.
__device__ inline int outer_index(int half) { return 8 * half + lane_id() / 4; }
__device__ inline int inner_index(int step) { return step / 2 * 8 + lane_id() % 4 * 2 + step % 2; }
__device__ constexpr int step_of(int inner) { return inner / 8 * 2 + inner % 2; }

struct __align__(16) Tile {
    struct { unsigned lanes; int first; } words[WORDS];

    // -1 where there is no entry.
    __device__ int cell(int word, int lane = lane_id()) const {
        const auto [lanes, first] = words[word];
        return lanes >> lane & 1 ? first + __popc(lanes & ((1u << lane) - 1)) : -1;
    }

    __device__ int cell_at(int outer, int inner) const {
        return cell(outer / 8 * 4 + step_of(inner), outer % 8 * 4 + inner % 8 / 2);
    }
};

// The factorization of one tile, or a helper that takes some of the products of a tile that has many at once. The sum
// of helper h goes to the tile's cells moved on by `shift` + h `size`.
struct __align__(16) Task {
    enum Kind : int { HELPER, DIAGONAL, BESIDE };

    int tile, diagonal;  // `diagonal` is the tile of the pivots of `block`
    int first, last;     // of its pairs
    int block;
    unsigned steps;  // a bit for each inner index that it uses
    Kind kind;
    int of_upper;
    int helpers, shift, size;
    int unused;
};

// Mirrors the struct in cuda/refactor.pyx.
struct Tiling {
    const Tile* tiles;
    const int *ptr, *ind, *diagonal;
    const Task* tasks;           // each comes after all that it waits for
    const int* pairs;            // a tile of L, then one of U
    const int* source;           // each cell's position in the values of A, or -1
    const int* cell_of;          // each entry of M
    const int *rows, *p, *q;     // each slot's row of M, and its row and column of A; -1 in an empty slot
    int blocks, task_count, cells;
    int copied;  // the entries of M, or 0 for a batch, which has no M
};

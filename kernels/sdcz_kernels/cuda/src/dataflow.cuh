// How rows hand results to the rows that wait for them, inside one launch.
//
// A result is its own flag: its cell starts blank, with all bits set, and readers poll the cell itself. That costs one
// trip to memory for each dependency where a separate flag would cost three. All bits set is a NaN, but `publish`
// turns that one NaN into another, so no data can look blank. A complex double is two words, each checked.
//
// Progress: blocks draw their work from a ticket, in an order in which a row comes after all that it waits for, so
//           whatever is awaited has been started. Every row publishes, whatever its pivot.
#pragma once
#include "ptx.cuh"
#include "warp.cuh"

template <int Bytes> struct WordOf { using Type = uint64; };
template <> struct WordOf<4> { using Type = unsigned; };

template <typename T>
struct __align__(sizeof(T)) Cell {
    using Word = typename WordOf<sizeof(T)>::Type;
    static constexpr int WORDS = sizeof(T) / sizeof(Word);
    static constexpr Word BLANK = ~Word(0);
    Word words[WORDS];

    // What a lane with nothing to wait for holds: a 0 that has arrived.
    __device__ static Cell expecting(bool anything) {
        Cell cell;
        for (Word& word : cell.words) word = anything ? BLANK : 0;
        return cell;
    }

    __device__ bool blank() const { return words[0] == BLANK || words[WORDS - 1] == BLANK; }

    __device__ void poll(const Cell* source) {
        if (!blank()) return;
        if constexpr (WORDS == 2) peek_pair(source->words, words[0], words[1]);
        else words[0] = peek(source->words);
    }

    __device__ T value() const {
        T result;
        memcpy(&result, words, sizeof(T));
        return result;
    }

    __device__ void publish(T result) {
        Word bits[WORDS];
        memcpy(bits, &result, sizeof(T));
        if constexpr (WORDS == 2) post_pair(words, min(bits[0], BLANK - 1), min(bits[1], BLANK - 1));
        else post(words, min(bits[0], BLANK - 1));
    }
};

// Polls the cells that are still blank, all at once. True if none is left.
template <typename T, int Count>
__device__ inline bool poll_all(Cell<T> (&cells)[Count], const Cell<T>* (&sources)[Count]) {
#pragma unroll
    for (int i = 0; i < Count; ++i) cells[i].poll(sources[i]);
    bool missing = false;
#pragma unroll
    for (int i = 0; i < Count; ++i) missing |= cells[i].blank();
    return !missing;
}

// The block's next piece of work, counting from 0. *ticket starts blank. Also a barrier.
__device__ inline unsigned draw(unsigned* ticket) {
    __shared__ unsigned drawn;
    __syncthreads();  // all have read the last one, and are done with it
    if (threadIdx.x == 0) drawn = atomicAdd(ticket, 1u) + 1;
    __syncthreads();
    return drawn;
}

// A checked pattern with sorted rows, and one of its triangles. Mirrors the struct in dataflow.pxd.
struct Triangle {
    const int* ptr;
    const int* ind;
    const int2* split;  // where each row's diagonal entry starts and ends
    const int* source;  // each entry's position in the caller's values; null if that is its own
    int rows, lower;

    // The entries of a row that lie strictly inside the triangle.
    __device__ int2 strict(int row) const {
        return lower ? make_int2(ptr[row], split[row].x) : make_int2(split[row].y, ptr[row + 1]);
    }

    __device__ int in_values(int k) const { return source ? source[k] : k; }
};

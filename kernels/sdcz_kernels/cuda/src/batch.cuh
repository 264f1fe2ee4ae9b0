// The structs of batches.pxd, field by field, with their value type put back.
#pragma once
#include "views.cuh"

template <typename T>
struct Batch {
    T* const* table;
    char* first;
    int64 spacing;

    __device__ T* operator[](int64 j) const { return table ? table[j] : reinterpret_cast<T*>(first + j * spacing); }
};

template <typename T>
struct Matrices {
    Batch<T> members;
    int rows, cols;
    int64 row_stride, col_stride;

    __device__ Dense<T> operator[](int64 j) const { return {members[j], rows, cols, row_stride, col_stride}; }
};

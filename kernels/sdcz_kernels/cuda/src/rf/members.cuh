// An array for each member of a batch, with the elements of `lanes` members side by side.
#pragma once
#include "rf/pivots.cuh"

// Mirrors the struct in rf_members.pxd.
struct Packed {
    Value* data;
    int64 length;
    int lanes;

    __device__ Value& operator()(int member, int64 i) const { return data[(member / lanes * length + i) * lanes + member % lanes]; }
};

// Read raw feature values in place, as doubles or as integer keys in the same order.
#pragma once

#include "records.cuh"

enum : i64 { FLOAT32, FLOAT64, UINT8, INT64, INT32, INT16, INT8, UINT16, UINT32, UINT64 };

constexpr u64 SIGN_BIT = 1ull << 63;
constexpr u64 MISSING_KEY = ~0ull;  // above every number's

__device__ inline double infinity() { return __longlong_as_double(0x7ffll << 52); }
__device__ inline double not_a_number() { return __longlong_as_double(0xfffll << 51); }

// CuPy compiles with -ftz=true, under which a cast would flush a denormal to zero.
__device__ inline double widen(u32 bits) {
    if (bits & 0x7f800000u) return __int_as_float(i32(bits));
    const double magnitude = double(bits & 0x7fffffu) * 0x1p-149;
    return bits >> 31 ? -magnitude : magnitude;
}

__device__ inline double value_at(const Column& column, i64 row) {
    const i64 address = column.address + row * column.stride;
    switch (column.value_type) {
        case FLOAT32: return widen(*reinterpret_cast<const u32*>(address));
        case FLOAT64: return *reinterpret_cast<const double*>(address);
        case UINT8: return *reinterpret_cast<const u8*>(address);
        case INT64: return double(*reinterpret_cast<const i64*>(address));
        case INT32: return *reinterpret_cast<const i32*>(address);
        case INT16: return *reinterpret_cast<const short*>(address);
        case INT8: return *reinterpret_cast<const signed char*>(address);
        case UINT16: return *reinterpret_cast<const u16*>(address);
        case UINT32: return *reinterpret_cast<const u32*>(address);
        default: return double(*reinterpret_cast<const u64*>(address));
    }
}

// Equal values have equal keys, -0.0 and 0.0 too.
__device__ inline u64 key_of(double value) {
    if (value != value) return MISSING_KEY;
    const u64 bits = value == 0.0 ? 0 : u64(__double_as_longlong(value));
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

__device__ inline double value_of(u64 key) {
    return __longlong_as_double(i64(key & SIGN_BIT ? key ^ SIGN_BIT : ~key));
}

// CUDA's mathematical functions and bit intrinsics.
#pragma once

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return static_cast<unsigned __int128>(a) * b >> 64;
}

inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }

// The device orders -0 before +0, where the C library may return either.
#define EMULATOR_REAL_FUNCTIONS(T, suffix)                                       \
    inline T sqrt(T x) { return __builtin_sqrt##suffix(x); }                     \
    inline T rint(T x) { return __builtin_rint##suffix(x); }                     \
    inline T floor(T x) { return __builtin_floor##suffix(x); }                   \
    inline T ceil(T x) { return __builtin_ceil##suffix(x); }                     \
    inline T fabs(T x) { return __builtin_fabs##suffix(x); }                     \
    inline T nextafter(T x, T to) { return __builtin_nextafter##suffix(x, to); } \
    inline bool isnan(T x) { return __builtin_isnan(x); }                        \
    inline bool isinf(T x) { return __builtin_isinf(x); }                        \
    inline bool isfinite(T x) { return __builtin_isfinite(x); }                  \
    inline T fmin(T a, T b) {                                                    \
        return a < b || b != b || (a == b && __builtin_signbit(a)) ? a : b;      \
    }                                                                            \
    inline T fmax(T a, T b) {                                                    \
        return a > b || b != b || (a == b && __builtin_signbit(b)) ? a : b;      \
    }                                                                            \
    inline T min(T a, T b) { return fmin(a, b); }                                \
    inline T max(T a, T b) { return fmax(a, b); }

EMULATOR_REAL_FUNCTIONS(float, f)
EMULATOR_REAL_FUNCTIONS(double, )

// Mixed signs compare as unsigned, as on the device.
#define EMULATOR_MIN_MAX(T, A, B)                    \
    inline T min(A a, B b) { return a < b ? a : b; } \
    inline T max(A a, B b) { return a > b ? a : b; }

#define EMULATOR_INTEGER_MIN_MAX(T)                      \
    EMULATOR_MIN_MAX(T, T, T)                            \
    EMULATOR_MIN_MAX(unsigned T, unsigned T, unsigned T) \
    EMULATOR_MIN_MAX(unsigned T, unsigned T, T)          \
    EMULATOR_MIN_MAX(unsigned T, T, unsigned T)

EMULATOR_INTEGER_MIN_MAX(int)
EMULATOR_INTEGER_MIN_MAX(long)
EMULATOR_INTEGER_MIN_MAX(long long)

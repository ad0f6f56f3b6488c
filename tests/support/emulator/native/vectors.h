// Vectors, which the device moves with one instruction, and only from an aligned address.
#pragma once

// g++ splits a copy into words, so the alignment of the whole is checked here. The type does not
// declare it, or the compiler would use instructions that crash without naming the fault.
struct uint4 {
    unsigned x, y, z, w;

    uint4& operator=(const uint4& other) {
        emulator_check_alignment(this, sizeof(uint4));
        x = other.x, y = other.y, z = other.z, w = other.w;
        return *this;
    }

    uint4() = default;
    uint4(unsigned x, unsigned y, unsigned z, unsigned w) : x(x), y(y), z(z), w(w) {}
    uint4(const uint4& other) : uint4(other.x, other.y, other.z, other.w) {
        emulator_check_alignment(&other, sizeof(uint4));
    }
};

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

// A load through the read-only cache.
template <class T>
inline T __ldg(const T* address) {
    return *address;
}

// Each of the selector's four low nibbles picks one of the eight bytes of x and y.
inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
    const emulator::Word bytes = emulator::Word(y) << 32 | x;
    unsigned result = 0;
    for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

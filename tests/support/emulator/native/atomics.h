// Atomics, memcpy and memset, which report their own accesses: instrumentation would misread the
// first and miss the others.
#pragma once

#ifdef __SANITIZE_THREAD__
#define EMULATOR_CHECK(access, address, size) emulator_check_##access(address, size)
#define EMULATOR_UNINSTRUMENTED __attribute__((no_sanitize("thread"), noipa))
#else
#define EMULATOR_CHECK(access, address, size)
#define EMULATOR_UNINSTRUMENTED
#endif

namespace emulator {

// A thread runs undisturbed until it waits, so plain arithmetic is atomic.
template <class T, class Update>
EMULATOR_UNINSTRUMENTED T replace(T* address, Update update) {
    const T old = *address;
    *address = update(old);
    return old;
}

}  // namespace emulator

#define EMULATOR_ATOMIC(name, T, update, ...)                                            \
    inline T name(T* address, __VA_ARGS__) {                                             \
        EMULATOR_CHECK(atomic, address, sizeof(T));                                      \
        return emulator::replace(                                                        \
            address, [=](T old) __attribute__((always_inline)) -> T { return update; }); \
    }

#define EMULATOR_ORDER_ATOMICS(T)                                     \
    EMULATOR_ATOMIC(atomicMin, T, value < old ? value : old, T value) \
    EMULATOR_ATOMIC(atomicMax, T, value > old ? value : old, T value)

// The sum is unsigned because it wraps on the device.
#define EMULATOR_ATOMICS(T)                                             \
    EMULATOR_ORDER_ATOMICS(T)                                           \
    EMULATOR_ATOMIC(atomicAdd, T, emulator::Word(old) + value, T value) \
    EMULATOR_ATOMIC(atomicOr, T, old | value, T value)                  \
    EMULATOR_ATOMIC(atomicExch, T, value, T value)                      \
    EMULATOR_ATOMIC(atomicCAS, T, old == expected ? value : old, T expected, T value)

EMULATOR_ATOMICS(int)
EMULATOR_ATOMICS(unsigned)
EMULATOR_ATOMICS(unsigned long long)
EMULATOR_ORDER_ATOMICS(long long)

inline void* memcpy(void* to, const void* source, size_t size) {
    EMULATOR_CHECK(read, source, size);
    EMULATOR_CHECK(write, to, size);
    return __builtin_memcpy(to, source, size);
}

inline void* memset(void* to, int byte, size_t size) {
    EMULATOR_CHECK(write, to, size);
    return __builtin_memset(to, byte, size);
}

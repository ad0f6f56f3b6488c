// Switches stacks. Unlike swapcontext it leaves the signal mask alone, which saves a system call.
#pragma once

#include <stdint.h>

// Saves the callee-saved registers on this stack and its pointer in `from`, then resumes `to`.
extern "C" __attribute__((visibility("hidden"))) void emulator_switch(void** from, void* to);

namespace emulator {

#if defined(__x86_64__)

// One word above the return address leaves the stack aligned as after a call.
constexpr int kFrameWords = 8, kReturnSlot = 6;
asm(R"(
    .pushsection .text
    .p2align 4
emulator_switch:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .popsection
)");

#elif defined(__aarch64__)

constexpr int kFrameWords = 20, kReturnSlot = 11;
asm(R"(
    .pushsection .text
    .p2align 4
emulator_switch:
    sub sp, sp, 160
    stp x19, x20, [sp, 0];   stp x21, x22, [sp, 16];  stp x23, x24, [sp, 32]
    stp x25, x26, [sp, 48];  stp x27, x28, [sp, 64];  stp x29, x30, [sp, 80]
    stp d8, d9, [sp, 96];    stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]
    stp d14, d15, [sp, 144]
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    ldp x19, x20, [sp, 0];   ldp x21, x22, [sp, 16];  ldp x23, x24, [sp, 32]
    ldp x25, x26, [sp, 48];  ldp x27, x28, [sp, 64];  ldp x29, x30, [sp, 80]
    ldp d8, d9, [sp, 96];    ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]
    ldp d14, d15, [sp, 144]
    add sp, sp, 160
    ret
    .popsection
)");

#else
#error "The emulator runs on x86-64 and AArch64 only"
#endif

// A context that starts in `entry`, which must not return.
inline void* make_context(uintptr_t stack_top, void (*entry)()) {
    uintptr_t* frame = reinterpret_cast<uintptr_t*>(stack_top) - kFrameWords;
    frame[kReturnSlot] = reinterpret_cast<uintptr_t>(entry);
    return frame;
}

}  // namespace emulator

// Turns crashes and endless loops into faults. The handlers are in place during a launch only,
// so that they never compete with Python's.
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "runtime.h"

namespace emulator {
namespace {

constexpr int kWatchdogSignal = SIGVTALRM;
constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, kWatchdogSignal};

struct sigaction previous_actions[NSIG];
stack_t previous_stack;
char handler_stack[128 << 10];  // The fiber's own may just have overflowed.
pthread_t launching_thread;
timer_t watchdog;
bool has_watchdog;

// A block that two ticks of the watchdog find running has had a full period.
enum class Watch { off, started, ticked };
volatile Watch watch;

uintptr_t instruction_of(const mcontext_t& registers) {
#if defined(__x86_64__)
    return registers.gregs[REG_RIP];
#else
    return registers.pc;
#endif
}

void handle(int signal, siginfo_t* info, void* context) {
    if (!pthread_equal(pthread_self(), launching_thread)) {
        // Not a kernel's doing: the instruction runs again and meets its usual handler.
        sigaction(signal, &previous_actions[signal], nullptr);
        return;
    }
    const uintptr_t instruction = instruction_of(static_cast<ucontext_t*>(context)->uc_mcontext);
    const uintptr_t address = uintptr_t(info->si_addr);
    switch (signal) {
    case kWatchdogSignal:
        if (watch == Watch::ticked)
            fail({instruction}, "runaway loop", "the block ran out of time");
        if (watch == Watch::started) watch = Watch::ticked;
        return;
    case SIGFPE:
        fail({instruction}, "arithmetic error", "integer division by zero, or its overflow");
    case SIGSEGV:
    case SIGBUS:
        if (stacks.contains(address))
            fail({instruction}, "stack overflow", "too much local memory");
        fail({instruction, address}, "out of bounds", "access to unallocated memory");
    default:
        fail({instruction}, "trap", "the thread reached undefined behaviour");
    }
}

// Counts this thread's CPU time, so that a busy machine raises no false alarm.
void start_watchdog(double seconds) {
    sigevent event = {};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = kWatchdogSignal;
    event._sigev_un._tid = gettid();
    has_watchdog = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &watchdog) == 0;
    const timespec period = {time_t(seconds), long((seconds - time_t(seconds)) * 1e9)};
    const itimerspec schedule = {period, period};
    if (has_watchdog) timer_settime(watchdog, 0, &schedule, nullptr);
}

}  // namespace

Traps::Traps(double seconds_per_block) {
    launching_thread = pthread_self();
    const stack_t stack = {handler_stack, 0, sizeof handler_stack};
    sigaltstack(&stack, &previous_stack);
    struct sigaction action = {};
    action.sa_sigaction = handle;
    // `fail` never returns from the handler, so the signal must not be left blocked.
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (int signal : kSignals) sigaction(signal, &action, &previous_actions[signal]);
    start_watchdog(seconds_per_block);
}

Traps::~Traps() {
    if (has_watchdog) timer_delete(watchdog);
    for (int signal : kSignals) sigaction(signal, &previous_actions[signal], nullptr);
    sigaltstack(&previous_stack, nullptr);
}

void Traps::watch_block() { watch = Watch::started; }

void Traps::stop_watching() { watch = Watch::off; }

}  // namespace emulator

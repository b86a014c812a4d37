// Burning an exact amount of CPU time. Fixed work would take varying time on a shared machine.
#pragma once

#include <time.h>

// Keeps a function whole, and under its own name.
#if defined(__clang__)
#define FRAME __attribute__((noinline, not_tail_called))
#else
#define FRAME __attribute__((noipa))
#endif

// After a call, keeps it from becoming a jump.
#define STAY() __asm__ volatile("")

static inline double cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Asks for the time seldom enough that nearly all samples fall in the caller itself.
static inline __attribute__((always_inline)) void spin(double ms)
{
    for (double until = cpu_ms() + ms; cpu_ms() < until;) {
        for (unsigned long i = 0, x = 1; i < 200000; i++) {
            x = x * x + i;
            __asm__ volatile("" : "+r"(x));
        }
    }
}

// stolen SECONDS: spins on top of a 32 KB stack, and prints the share of its time, in percent, that
// went to interruptions of 1 to 200 µs. That takes in a sample's interrupt and copy, and leaves out
// being descheduled, so it is far steadier than timing fixed work.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

int main(int argc, char **argv)
{
    char stack[32768];
    int64_t left_ns = (argc > 1 ? strtol(argv[1], NULL, 10) : 1) * NS_PER_SECOND;
    int64_t ran_ns = 0;
    int64_t stolen_ns = 0;

    memset(stack, 1, sizeof stack);
    __asm__ volatile("" : : "r"(stack) : "memory");
    for (int64_t last_ns = clock_monotonic_ns(); left_ns > 0;) {
        int64_t gap_ns = clock_monotonic_ns() - last_ns;
        ran_ns += gap_ns < 200000 ? gap_ns : 0;
        stolen_ns += gap_ns > 1000 && gap_ns < 200000 ? gap_ns : 0;
        last_ns += gap_ns;
        left_ns -= gap_ns;
    }
    printf("%.3f\n", 100.0 * (double)stolen_ns / (double)ran_ns);
    return 0;
}

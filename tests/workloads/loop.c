// loop MILLIONS: runs that many million instructions in `chain`, each taking one cycle.
//
// All but 0.2% are additions that wait for the one before, so no CPU can overlap them. They add a
// register, because some CPUs fold additions of constants.
#include <stdlib.h>

#include "spin.h"

#if defined(__aarch64__)
#define ADD "add %0, %0, %1"
#else
#define ADD "add %1, %0"
#endif

// Calls nothing, so on arm64 its caller is known only from the link register.
FRAME static void chain(long thousands)
{
    for (long sum = 0; thousands > 0; thousands--) {
        __asm__ volatile(".rept 1000\n" ADD "\n.endr" : "+r"(sum) : "r"(thousands));
    }
}

FRAME static void inner(long millions)
{
    chain(1000 * millions);
    STAY();
}

FRAME static void outer(long millions)
{
    inner(millions);
    STAY();
}

int main(int argc, char **argv)
{
    outer(argc > 1 ? strtol(argv[1], NULL, 10) : 1000);
    return 0;
}

// One function called from three known lines, which take 10%, 30% and 60% of the time. The last
// call is reached through two inlined functions. Tests find each line by its comment.
#include "spin.h"

FRAME static void work(double ms)
{
    spin(ms);
}

static inline __attribute__((always_inline)) void inner(void)
{
    work(360); // in inner
    STAY();
}

static inline __attribute__((always_inline)) void outer(void)
{
    inner(); // in outer
    STAY();
}

int main(void)
{
    work(60);  // first
    work(180); // second
    outer();   // third
    return 0;
}

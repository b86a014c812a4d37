// stacks SHAPE [N]: spends 300 ms under a stack that is hard to unwind.
#include <alloca.h>
#include <gnu/libc-version.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

enum {
    RUN_MS = 300
};

FRAME static void leaf(void)
{
    spin(RUN_MS);
}

FRAME static void in_vdso(long unused)
{
    struct timespec now;

    for (double until = cpu_ms() + RUN_MS; cpu_ms() < until;) {
        for (int i = 0; i < 10000; i++) {
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        }
    }
}

FRAME static void in_stub(long unused)
{
    for (double until = cpu_ms() + RUN_MS; cpu_ms() < until;) {
        for (int i = 0; i < 100000; i++) {
            (void)!gnu_get_libc_version();
            STAY();
        }
    }
}

static volatile sig_atomic_t handled;

FRAME static void handler(int number)
{
    leaf();
    handled = 1;
}

FRAME static void interrupted(long unused)
{
    signal(SIGALRM, handler);
    ualarm(1000, 0);
    while (!handled) {
    }
}

FRAME __attribute__((noreturn)) static void never_returns(void)
{
    leaf();
    exit(0);
}

// Its last instruction is the call, so the return address lies in whatever follows it.
FRAME static void ends_in_call(long unused)
{
    never_returns();
}

FRAME static void realigned(long size)
{
    char aligned[64] __attribute__((aligned(256)));
    char *sized = alloca(size);

    __asm__ volatile("" : : "r"(aligned), "r"(sized) : "memory");
    leaf();
    STAY();
}

FRAME static void deep(long depth)
{
    if (depth > 1) {
        deep(depth - 1);
    } else {
        leaf();
    }
    STAY();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long number);
    } shapes[] = {
        {"vdso", in_vdso},          {"stub", in_stub},     {"signal", interrupted},
        {"noreturn", ends_in_call}, {"alloca", realigned}, {"deep", deep},
    };

    for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) == 0) {
            shapes[i].run(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
            return 0;
        }
    }
    return 2;
}

// Known system calls and known waits.
//
//     calls errors N     N getppid, 2N fchdir that fail with EBADF, and 3N chdir of which N fail
//     calls flood N      N getppid
//     calls naps N       N calls of nap(), which sleeps 2 ms
//     calls spins N      two processes on one CPU, each of which spins for N ms of CPU time
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) static int nap(void)
{
    return usleep(2000) + 1; // not a tail call
}

static void make_errors(void)
{
    syscall(SYS_getppid);
    syscall(SYS_fchdir, -1);
    syscall(SYS_fchdir, -1);
    syscall(SYS_chdir, ".");
    syscall(SYS_chdir, ".");
    syscall(SYS_chdir, "/dev/null");
}

static void spin_on_one_cpu(long ms)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    fork();
    while (clock() < ms * (CLOCKS_PER_SEC / 1000)) {
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argc == 3 ? argv[1] : "";
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

    if (strcmp(mode, "spins") == 0) {
        spin_on_one_cpu(count);
        return 0;
    }
    for (long i = 0; i < count; i++) {
        if (strcmp(mode, "errors") == 0) {
            make_errors();
        } else if (strcmp(mode, "naps") == 0) {
            nap();
        } else {
            syscall(SYS_getppid);
        }
    }
    return 0;
}

// cpu_used PID: prints the nanoseconds of CPU that a process has used. /proc counts either in ticks
// or without the threads that have ended.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/units.h"

int main(int argc, char **argv)
{
    clockid_t process = 0;
    struct timespec used;

    if (argc != 2 || clock_getcpuclockid((pid_t)strtol(argv[1], NULL, 10), &process) != 0 ||
        clock_gettime(process, &used) != 0) {
        fputs("cpu_used: expected the id of a running process\n", stderr);
        return 1;
    }
    printf("%" PRId64 "\n", used.tv_sec * NS_PER_SECOND + used.tv_nsec);
    return 0;
}

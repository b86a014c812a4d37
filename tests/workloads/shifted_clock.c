// Preloaded, shifts a program's wall clock by the seconds in the file that $CLOCK_SHIFT names. The
// file is read each time, so the clock can be made to jump. libfaketime deadlocks under ASan.
//
// With $LONG_UPTIME set, the machine also seems to have been up for a day longer.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long shift_seconds(void)
{
    char text[32] = "";
    long fd = syscall(SYS_openat, AT_FDCWD, getenv("CLOCK_SHIFT"), O_RDONLY | O_CLOEXEC);

    if (fd >= 0) {
        syscall(SYS_read, fd, text, sizeof text - 1);
        syscall(SYS_close, fd);
    }
    return strtol(text, NULL, 10);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);

    if (result == 0 && clock == CLOCK_REALTIME) {
        time->tv_sec += shift_seconds();
    }
    if (result == 0 && clock == CLOCK_BOOTTIME && getenv("LONG_UPTIME") != NULL) {
        time->tv_sec += 86400;
    }
    return result;
}

// Preloaded, it makes the disk hang for as long as the file ./stalled exists.
#include <sys/syscall.h>
#include <unistd.h>

static int sync_when_free(int fd)
{
    while (access("stalled", F_OK) == 0) {
        usleep(10000);
    }
    return (int)syscall(SYS_fsync, fd);
}

int fsync(int) __attribute__((alias("sync_when_free")));
int fdatasync(int) __attribute__((alias("sync_when_free")));

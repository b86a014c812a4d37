// Preloaded, makes a program seem to run on another machine, or after a reboot: it reads its boot
// id from the file that $BOOT_ID_FILE names.
#include <linux/fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open64(const char *path, int flags, ...);

// GLib reads whole files through this.
int open64(const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);
    unsigned mode = (flags & (O_CREAT | O_TMPFILE)) != 0 ? va_arg(arguments, unsigned) : 0;
    va_end(arguments);
    if (strcmp(path, "/proc/sys/kernel/random/boot_id") == 0) {
        path = getenv("BOOT_ID_FILE");
    }
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

#include "collect/histograms/syscalls.h"

#include <asm/unistd.h> // some numbers are given by its other macros
#include <string.h>

enum {
    ERRNO_MAX = 4095,
    // These errors are internal to the kernel: a signal came, and the call will be restarted or
    // fail with EINTR.
    RESTART_FIRST = 512,
    RESTART_LAST = 516,
    NUMBER_LIMIT = 1024,
};

static const char *const names[NUMBER_LIMIT] = {
#include "collect/histograms/syscalls.inc"
};

static const char *const names_32[NUMBER_LIMIT] = {
#include "collect/histograms/syscalls_32.inc"
};

static const char *find_name(Syscall call)
{
    return (uint32_t)call.number < NUMBER_LIMIT ? (call.is_32_bit ? names_32 : names)[call.number]
                                                : NULL;
}

ShortText syscall_name(Syscall call)
{
    const char *name = find_name(call);

    return name != NULL ? short_printf("%s", name)
                        : short_printf("syscall%s_%d", call.is_32_bit ? "32" : "", call.number);
}

bool syscall_returns(Syscall call)
{
    const char *name = find_name(call);

    return name == NULL || !g_str_has_prefix(name, "exit"); // or exit_group
}

uint32_t syscall_error(uint64_t result)
{
    return -result <= ERRNO_MAX ? (uint32_t)-result : 0;
}

ShortText syscall_error_name(uint32_t error)
{
    const char *name = error == 0 ? ""
                       : error >= RESTART_FIRST && error <= RESTART_LAST
                           ? "interrupted"
                           : strerrorname_np((int)error);

    return name != NULL ? short_printf("%s", name) : short_printf("errno_%u", error);
}

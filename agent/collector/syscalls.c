#include "agent/collector/syscalls.h"

#include <asm/unistd.h>
#include <string.h>

enum {
    ERRNO_MAX = 4095,
    // The kernel's own: a signal came, and the call will be restarted or fail with EINTR.
    RESTART_FIRST = 512,
    RESTART_LAST = 516,
};

#define SYSCALL(name) [__NR_##name] = #name,
static const char *const names[] = {
#include "agent/syscalls.inc"
};

Short syscall_name(int32_t number)
{
    bool is_known = (uint32_t)number < G_N_ELEMENTS(names) && names[number] != NULL;

    return is_known ? short_printf("%s", names[number]) : short_printf("syscall_%d", number);
}

bool syscall_returns(int32_t number)
{
    return number != __NR_exit && number != __NR_exit_group;
}

uint32_t syscall_error(uint64_t result)
{
    return -result <= ERRNO_MAX ? (uint32_t)-result : 0;
}

Short syscall_error_name(uint32_t error)
{
    const char *name = error == 0 ? ""
                       : error >= RESTART_FIRST && error <= RESTART_LAST
                           ? "interrupted"
                           : strerrorname_np((int)error);

    return name != NULL ? short_printf("%s", name) : short_printf("errno_%u", error);
}

#include "agent/privileges.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "collect/perf/open_event.h"

typedef struct __user_cap_data_struct CapabilityWord;

static bool holds(const CapabilityWord *words, int capability)
{
    return (words[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
}

// The kernel then removes it from the ambient set too.
static void take_out(CapabilityWord *words, int capability)
{
    CapabilityWord *word = &words[CAP_TO_INDEX(capability)];

    word->effective &= ~CAP_TO_MASK(capability);
    word->permitted &= ~CAP_TO_MASK(capability);
    word->inheritable &= ~CAP_TO_MASK(capability);
}

bool privileges_drop_unneeded(GError **error)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    CapabilityWord words[_LINUX_CAPABILITY_U32S_3] = {0};
    int paranoid = perf_paranoid_level();

    if (syscall(SYS_capget, &header, words) != 0) {
        return fail_errno(error, "cannot read the agent's capabilities");
    }
    // Without CAP_PERFMON, as before Linux 5.8, nothing could take its place.
    if (!holds(words, CAP_SYS_ADMIN) || !holds(words, CAP_PERFMON)) {
        return true;
    }
    // These levels come from a patch of Debian's and Ubuntu's, which knows no CAP_PERFMON.
    if (paranoid > 2) {
        log_line("keeping CAP_SYS_ADMIN, since kernel.perf_event_paranoid is %d", paranoid);
        return true;
    }
    // Root would regain it at an exec. For other users this call fails, and is not needed.
    prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN, 0, 0, 0);
    take_out(words, CAP_SYS_ADMIN);
    return syscall(SYS_capset, &header, words) == 0 ||
           fail_errno(error, "cannot drop CAP_SYS_ADMIN");
}

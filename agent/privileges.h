// Drops CAP_SYS_ADMIN, which the agent's unit grants only because some kernels demand it.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Gives up CAP_SYS_ADMIN, unless perf events need it here. Each thread has capabilities of its own,
// so call it before there is a second.
bool privileges_drop_unneeded(GError **error);

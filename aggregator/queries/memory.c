#include "aggregator/queries/memory.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"

// Cgroup v1 shows "no limit" as a number above this.
#define NO_LIMIT (INT64_C(1) << 60)

int64_t memory_in_use(void)
{
    g_autofree char *text = file_read("/proc/self/statm");
    g_auto(GStrv) pages = g_strsplit(text ?: "", " ", -1);

    if (g_strv_length(pages) < 3) {
        return 0;
    }
    int64_t resident = g_ascii_strtoll(pages[1], NULL, 10);
    int64_t of_files = g_ascii_strtoll(pages[2], NULL, 10);
    return (resident - of_files) * sysconf(_SC_PAGESIZE);
}

// The least limit of the cgroup and its ancestors. It overwrites `cgroup` on the way up.
static int64_t least_limit_above(const char *mount, char *cgroup, const char *file)
{
    int64_t least = NO_LIMIT;

    for (char *end = strchr(cgroup, '\0'); end != NULL; end = strrchr(cgroup, '/')) {
        *end = '\0';
        g_autofree char *text = file_read("%s%s/%s", mount, cgroup, file);
        int64_t limit = g_ascii_strtoll(text ?: "", NULL, 10); // "max" gives 0
        least = limit > 0 ? MIN(least, limit) : least;
    }
    return least;
}

// `line` is from /proc/self/cgroup: ID:CONTROLLERS:PATH. Cgroup v2 lists no controllers.
static int64_t limit_in_hierarchy(const char *line)
{
    g_auto(GStrv) fields = g_strsplit(line, ":", 3);

    if (g_strv_length(fields) == 3 && fields[1][0] == '\0') {
        return least_limit_above("/sys/fs/cgroup", fields[2], "memory.max");
    }
    if (g_strv_length(fields) == 3 && strcmp(fields[1], "memory") == 0) {
        return least_limit_above("/sys/fs/cgroup/memory", fields[2], "memory.limit_in_bytes");
    }
    return NO_LIMIT;
}

int64_t memory_limit(int64_t fallback)
{
    g_autofree char *text = file_read("/proc/self/cgroup");
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t least = NO_LIMIT;

    for (char **line = lines; *line != NULL; line++) {
        int64_t limit = limit_in_hierarchy(*line);
        least = MIN(least, limit);
    }
    return MIN(least < NO_LIMIT ? least : fallback, machine > 0 ? machine : NO_LIMIT);
}

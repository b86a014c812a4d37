#include "aggregator/jobs/default_size.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "store/disk.h"
#include "store/retention.h"

// Returns a limit under which the existing database would lose nothing: a fifth more than its size,
// plus the part that is reserved for the write-ahead log.
static int64_t bytes_needed_now(const char *state)
{
    g_autofree char *path = g_build_filename(state, "fleet.db", NULL);
    struct stat status;
    int64_t bytes = stat(path, &status) == 0 ? status.st_size + status.st_size / 5 : 0;

    return bytes + MIN(bytes / 3, (int64_t)GIB);
}

static bool read_limit(const char *path, uint64_t *size_max, GError **error)
{
    g_autofree char *text = file_read("%s", path);

    return (text != NULL && size_parse(text, size_max, NULL) && *size_max >= RETENTION_SIZE_MIN) ||
           fail(error, ERROR_USAGE,
                "cannot read a size of at least %zuM from %s\n"
                "hint: remove the file to have the limit chosen anew, or give --max-size",
                RETENTION_SIZE_MIN / MIB, path);
}

bool default_size_load(const char *state, uint64_t *size_max, GError **error)
{
    g_autofree char *path = g_build_filename(state, "max-size", NULL);

    if (access(path, F_OK) == 0) {
        return read_limit(path, size_max, error);
    }
    DiskSpace disk = disk_space(state);
    bool is_short = disk_is_short(disk.free, disk.size / 2);
    int64_t needed = bytes_needed_now(state);
    int64_t wanted = is_short ? disk.size / 2 : MIN(disk.size / 2, needed + disk.free / 2);

    *size_max = MAX((uint64_t)MAX(wanted, needed), RETENTION_SIZE_MIN);
    if (!is_short) {
        ShortText text = short_printf("%" PRIu64 "\n", *size_max);
        // If this fails, the next start chooses again, and that is no reason not to serve.
        file_write_private(path, text.text, strlen(text.text), NULL);
    }
    return true;
}

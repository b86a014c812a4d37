#include "agent/uplink/drops.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"

static Short name_of(uint64_t id, uint64_t total)
{
    return short_printf("%016" PRIx64 ".%" PRIu64 ".dropped", id, total);
}

// Of two counts, which a crash can leave, the greater is the later.
void drops_adopt(Drops *drops, const char *name)
{
    char *rest = NULL;
    uint64_t id = g_ascii_strtoull(name, &rest, 16);
    uint64_t total = *rest == '.' ? g_ascii_strtoull(rest + 1, NULL, 10) : 0;

    if (total > UINT32_MAX || strcmp(name, name_of(id, total).text) != 0) {
        return;
    }
    if (total <= drops->total) {
        unlinkat(drops->directory_fd, name, 0);
        return;
    }
    unlinkat(drops->directory_fd, name_of(drops->id, drops->total).text, 0);
    *drops = (Drops){drops->directory_fd, id, total, total};
}

// Adds one, and makes the file `from` hold the new count.
static bool advance(Drops *drops, const char *from)
{
    int directory_fd = drops->directory_fd;

    if (drops->total++ == 0 && getentropy(&drops->id, sizeof drops->id) != 0) {
        g_error("the kernel gives no random numbers");
    }
    if (renameat(directory_fd, from, directory_fd, name_of(drops->id, drops->total).text) != 0) {
        return false;
    }
    fsync(directory_fd);
    unlinkat(directory_fd, name_of(drops->id, drops->total_on_disk).text, 0);
    drops->total_on_disk = drops->total;
    return true;
}

static bool make_empty(const Drops *drops)
{
    auto_fd fd = openat(drops->directory_fd, name_of(drops->id, drops->total).text,
                        O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

    return fd >= 0;
}

// If the directory cannot be changed at all, the count lives in memory until it can.
void drops_count(Drops *drops)
{
    if (!advance(drops, name_of(drops->id, drops->total_on_disk).text) && make_empty(drops)) {
        fsync(drops->directory_fd);
        drops->total_on_disk = drops->total;
    }
}

void drops_take(Drops *drops, const char *name, const char *keep_as)
{
    int directory_fd = drops->directory_fd;

    if (!advance(drops, name)) {
        unlinkat(directory_fd, name, 0);
    } else if (keep_as == NULL) {
        make_empty(drops);
    } else {
        unlinkat(directory_fd, keep_as, 0);
        linkat(directory_fd, name_of(drops->id, drops->total).text, directory_fd, keep_as, 0);
    }
}

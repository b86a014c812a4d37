#include "agent/spool.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

#define HOLD_LOCK(spool)                                                                           \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(spool)->mutex)

typedef struct {
    uint64_t number;
    uint64_t size; // on disk
} Entry;

struct Spool {
    char *directory;
    int lock_fd;
    uint64_t size_max;

    GMutex mutex; // for what follows
    GQueue entries;
    uint64_t size;
    uint64_t last_number;
    uint64_t dropped; // and not yet carried by any batch
};

static char *path_of(const Spool *spool, uint64_t number)
{
    return g_strdup_printf("%s/%016" PRIu64 ".batch", spool->directory, number);
}

static void enqueue(Spool *spool, uint64_t number)
{
    g_autofree char *path = path_of(spool, number);
    struct stat status;

    if (stat(path, &status) == 0) {
        Entry entry = {number, (uint64_t)MAX(status.st_size, status.st_blocks * 512)};
        g_queue_push_tail(&spool->entries, g_memdup2(&entry, sizeof entry));
        spool->size += entry.size;
    }
    spool->last_number = number;
}

static void adopt_files(Spool *spool)
{
    g_auto(GStrv) names = directory_list("%s", spool->directory);

    for (char **name = names; *name != NULL; name++) {
        char *suffix = NULL;
        uint64_t number = g_ascii_strtoull(*name, &suffix, 10);
        if (number != 0 && strcmp(suffix, ".batch") == 0) {
            enqueue(spool, number);
        } else if (number != 0 && g_str_has_prefix(suffix, ".batch.")) {
            unlinkat(spool->lock_fd, *name, 0); // a draft that a crash interrupted
        }
    }
}

Spool *spool_open(const char *directory, uint64_t size_max, GError **error)
{
    int lock_fd = directory_make(directory, error) ? directory_lock(directory, error) : -1;

    if (lock_fd < 0) {
        return NULL;
    }
    Spool *spool = g_new0(Spool, 1);
    spool->directory = g_strdup(directory);
    spool->lock_fd = lock_fd;
    spool->size_max = size_max;
    g_mutex_init(&spool->mutex);
    adopt_files(spool);
    return spool;
}

void spool_close(Spool *spool)
{
    g_queue_clear_full(&spool->entries, g_free);
    g_mutex_clear(&spool->mutex);
    fd_close(&spool->lock_fd);
    g_free(spool->directory);
    g_free(spool);
}

static bool dequeue(Spool *spool, uint64_t number)
{
    for (GList *link = spool->entries.head; link != NULL; link = link->next) {
        Entry *entry = link->data;
        if (entry->number == number) {
            spool->size -= entry->size;
            g_queue_delete_link(&spool->entries, link);
            g_free(entry);
            return true;
        }
    }
    return false;
}

static GBytes *read_file(const char *path)
{
    char *bytes = NULL;
    size_t size = 0;

    return g_file_get_contents(path, &bytes, &size, NULL) ? g_bytes_new_take(bytes, size) : NULL;
}

// The count that a lost batch carried passes to the next.
static void count_loss(Spool *spool, const char *path)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GBytes) frame = read_file(path);
    const Pfleet__Batch *batch =
        frame == NULL
            ? NULL
            : message_decompress(arena, &pfleet__batch__descriptor, g_bytes_get_data(frame, NULL),
                                 g_bytes_get_size(frame), BATCH_SIZE_MAX, NULL);

    spool->dropped += 1 + (batch != NULL ? batch->dropped_batches : 0);
}

static void make_room(Spool *spool, uint64_t size)
{
    while (spool->entries.length > 0 && spool->size + size > spool->size_max) {
        uint64_t oldest = ((Entry *)spool->entries.head->data)->number;
        g_autofree char *path = path_of(spool, oldest);
        count_loss(spool, path);
        dequeue(spool, oldest);
        unlink(path);
    }
}

static bool write_frame(const char *path, GBytes *frame, GError **error)
{
    size_t size = g_bytes_get_size(frame);

    if (size > FRAME_SIZE_MAX) {
        return fail(error, ERROR_INVALID,
                    "its %zu bytes are past the limit\nhint: shorten --interval", size);
    }
    return file_write_private(path, g_bytes_get_data(frame, NULL), size, error);
}

bool spool_add(Spool *spool, Pfleet__Batch *batch, GError **error)
{
    HOLD_LOCK(spool);
    g_autofree char *path = path_of(spool, spool->last_number + 1);
    g_autoptr(GBytes) frame = NULL;

    do {
        g_clear_pointer(&frame, g_bytes_unref);
        batch->dropped_batches = spool->dropped;
        frame = message_compress(&batch->base);
        make_room(spool, g_bytes_get_size(frame));
    } while (batch->dropped_batches != spool->dropped);

    if (!write_frame(path, frame, error)) {
        spool->dropped++;
        return false;
    }
    spool->dropped = 0;
    enqueue(spool, spool->last_number + 1);
    return true;
}

size_t spool_oldest(Spool *spool, uint64_t *numbers, size_t count_max)
{
    HOLD_LOCK(spool);
    size_t count = 0;

    for (const GList *link = spool->entries.head; link != NULL && count < count_max;
         link = link->next) {
        numbers[count++] = ((const Entry *)link->data)->number;
    }
    return count;
}

GBytes *spool_read(Spool *spool, uint64_t number)
{
    g_autofree char *path = path_of(spool, number);
    g_autoptr(GBytes) frame = read_file(path);

    if (frame == NULL || g_bytes_get_size(frame) > FRAME_SIZE_MAX) {
        spool_set_aside(spool, number);
        return NULL;
    }
    return g_steal_pointer(&frame);
}

void spool_remove(Spool *spool, uint64_t number)
{
    HOLD_LOCK(spool);
    g_autofree char *path = path_of(spool, number);

    if (dequeue(spool, number)) {
        unlink(path);
    }
}

void spool_set_aside(Spool *spool, uint64_t number)
{
    HOLD_LOCK(spool);
    g_autofree char *path = path_of(spool, number);

    if (dequeue(spool, number)) {
        count_loss(spool, path);
        renameat(AT_FDCWD, path, spool->lock_fd, "refused.batch");
    }
}

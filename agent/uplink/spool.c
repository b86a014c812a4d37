#include "agent/uplink/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/uplink/drop_counter.h"
#include "agent/uplink/wall_clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"

#define TEMPORARY_NAME "draft"
#define COLLECTING_NAME "collecting"
#define REFUSED_NAME "refused.batch"

#define HOLD_LOCK(spool)                                                                           \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(spool)->mutex)

typedef struct {
    uint64_t number;
    uint64_t size;            // on disk
    DeliveryStatus *delivery; // may be NULL
    bool may_be_stored;       // it has been sent, and not refused
} SpoolEntry;

struct Spool {
    char *directory;
    int directory_fd; // holds the lock
    uint64_t size_max;
    uint64_t instance;

    GMutex mutex; // for what follows
    GQueue entries;
    uint64_t size;
    uint64_t last_number;
    bool is_overflowing; // since a batch was last acked
    DropCounter drops;
    WallClock clock;
};

static ShortText name_of(uint64_t number)
{
    return short_printf("%016" PRIu64 ".batch", number);
}

static void entry_free(void *pointer)
{
    SpoolEntry *entry = pointer;

    if (entry->delivery != NULL) {
        entry->delivery->waiting--;
        g_atomic_rc_box_release(entry->delivery);
    }
    g_free(entry);
}

static void note_drop(DeliveryStatus *delivery)
{
    if (delivery != NULL) {
        delivery->dropped++;
    }
}

static void enqueue(Spool *spool, uint64_t number, DeliveryStatus *delivery)
{
    struct stat status;

    if (fstatat(spool->directory_fd, name_of(number).text, &status, 0) == 0 &&
        S_ISREG(status.st_mode)) {
        SpoolEntry entry = {number, (uint64_t)MAX(status.st_size, status.st_blocks * 512)};
        if (delivery != NULL) {
            entry.delivery = g_atomic_rc_box_acquire(delivery);
            delivery->waiting++;
        }
        g_queue_push_tail(&spool->entries, g_memdup2(&entry, sizeof entry));
        spool->size += entry.size;
    } else {
        note_drop(delivery);
    }
    spool->last_number = MAX(spool->last_number, number);
}

static void load_directory(Spool *spool)
{
    g_auto(GStrv) names = directory_list("%s", spool->directory);

    for (char **name = names; *name != NULL; name++) {
        uint64_t number = g_ascii_strtoull(*name, NULL, 10);
        if (number != 0 && number <= INT64_MAX && strcmp(*name, name_of(number).text) == 0) {
            enqueue(spool, number, NULL);
        } else {
            drop_counter_load(&spool->drops, *name);
        }
    }
    unlinkat(spool->directory_fd, TEMPORARY_NAME, 0);
}

// A directory that was just made survives a power cut only once its parent is on disk.
static void sync_parent(int directory_fd)
{
    auto_fd parent_fd = openat(directory_fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (parent_fd >= 0) {
        fsync(parent_fd);
    }
}

Spool *spool_open(const char *directory, uint64_t size_max, GError **error)
{
    int directory_fd = directory_make(directory, error) ? directory_lock(directory, error) : -1;

    if (directory_fd < 0) {
        return NULL;
    }
    Spool *spool = g_new0(Spool, 1);
    spool->directory = g_strdup(directory);
    spool->directory_fd = directory_fd;
    spool->size_max = size_max;
    spool->drops = (DropCounter){directory_fd};
    spool->clock = wall_clock_own();
    if (getentropy(&spool->instance, sizeof spool->instance) != 0) {
        g_error("the kernel gives no random numbers");
    }
    g_mutex_init(&spool->mutex);
    sync_parent(directory_fd);
    load_directory(spool);
    return spool;
}

void spool_close(Spool *spool)
{
    g_queue_clear_full(&spool->entries, entry_free);
    g_mutex_clear(&spool->mutex);
    fd_close(&spool->directory_fd);
    g_free(spool->directory);
    g_free(spool);
}

static GList *find_entry(const Spool *spool, uint64_t number)
{
    GList *link = spool->entries.head;

    while (link != NULL && ((const SpoolEntry *)link->data)->number != number) {
        link = link->next;
    }
    return link;
}

static bool dequeue(Spool *spool, uint64_t number, bool is_stored)
{
    GList *link = find_entry(spool, number);

    if (link == NULL) {
        return false;
    }
    SpoolEntry *entry = link->data;
    spool->size -= entry->size;
    g_queue_delete_link(&spool->entries, link);
    note_drop(is_stored ? NULL : entry->delivery);
    entry_free(entry);
    return true;
}

// Prefers a batch that has not been sent. One that has may be stored already, and would then be
// counted as both stored and dropped.
static uint64_t next_to_drop(Spool *spool)
{
    for (const GList *link = spool->entries.head; link != NULL; link = link->next) {
        const SpoolEntry *entry = link->data;
        if (!entry->may_be_stored) {
            return entry->number;
        }
    }
    return ((const SpoolEntry *)g_queue_peek_head(&spool->entries))->number;
}

static void make_room(Spool *spool, uint64_t size)
{
    while (spool->entries.length > 0 && spool->size + size > spool->size_max) {
        uint64_t oldest = next_to_drop(spool);
        if (!spool->is_overflowing) {
            log_line(
                "the spool is full, so its oldest batches are dropped\nhint: raise --spool-max");
        }
        spool->is_overflowing = true;
        dequeue(spool, oldest, false);
        drop_counter_drop_file(&spool->drops, name_of(oldest).text, NULL);
    }
}

static bool write_temporary(const Spool *spool, GBytes *frame)
{
    size_t left = 0;
    const char *at = g_bytes_get_data(frame, &left);
    auto_fd fd =
        openat(spool->directory_fd, TEMPORARY_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    for (ssize_t written; fd >= 0 && left > 0; at += written, left -= (size_t)written) {
        if ((written = write(fd, at, left)) < 0) {
            return false;
        }
    }
    return fd >= 0 && fsync(fd) == 0;
}

static bool write_frame(const Spool *spool, uint64_t number, GBytes *frame, GError **error)
{
    int directory_fd = spool->directory_fd;

    if (g_bytes_get_size(frame) > FRAME_SIZE_MAX) {
        return fail(error, ERROR_INVALID,
                    "its %zu bytes are past the limit\nhint: shorten --interval",
                    g_bytes_get_size(frame));
    }
    if (write_temporary(spool, frame) &&
        renameat(directory_fd, TEMPORARY_NAME, directory_fd, name_of(number).text) == 0 &&
        fsync(directory_fd) == 0) {
        return true;
    }
    error_set_errno(error, "cannot write to %s", spool->directory);
    unlinkat(directory_fd, TEMPORARY_NAME, 0);
    unlinkat(directory_fd, name_of(number).text, 0);
    return false;
}

bool spool_add_tracked(Spool *spool, Pfleet__Batch *batch, DeliveryStatus *delivery, GError **error)
{
    HOLD_LOCK(spool);
    g_autoptr(GBytes) frame = NULL;

    batch->instance = spool->instance;
    wall_clock_stamp(&spool->clock, batch);
    do {
        g_clear_pointer(&frame, g_bytes_unref);
        batch->spool_id = spool->drops.id;
        batch->dropped_batches = spool->drops.total;
        frame = message_compress(&batch->base);
        make_room(spool, g_bytes_get_size(frame));
    } while (batch->dropped_batches != spool->drops.total);

    if (!write_frame(spool, spool->last_number + 1, frame, error)) {
        drop_counter_add(&spool->drops);
        note_drop(delivery);
        return false;
    }
    enqueue(spool, spool->last_number + 1, delivery);
    return true;
}

bool spool_add(Spool *spool, Pfleet__Batch *batch, GError **error)
{
    return spool_add_tracked(spool, batch, NULL, error);
}

void spool_begin_collecting(Spool *spool)
{
    HOLD_LOCK(spool);

    if (faccessat(spool->directory_fd, COLLECTING_NAME, F_OK, 0) == 0) {
        log_line("the last run did not end cleanly, so its open window counts as a dropped batch");
        drop_counter_drop_file(&spool->drops, COLLECTING_NAME, NULL);
    }
    // A failure is ignored: a disk without room for this file has none for batches either, and
    // those are counted as dropped.
    auto_fd fd = openat(spool->directory_fd, COLLECTING_NAME,
                        O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0) {
        fsync(spool->directory_fd);
    }
}

void spool_end_collecting(Spool *spool)
{
    unlinkat(spool->directory_fd, COLLECTING_NAME, 0);
    fsync(spool->directory_fd);
}

uint64_t spool_instance(const Spool *spool)
{
    return spool->instance;
}

size_t spool_oldest(Spool *spool, uint64_t *numbers, size_t count_max)
{
    HOLD_LOCK(spool);
    size_t count = 0;

    for (const GList *link = spool->entries.head; link != NULL && count < count_max;
         link = link->next) {
        numbers[count++] = ((const SpoolEntry *)link->data)->number;
    }
    return count;
}

GBytes *spool_read(Spool *spool, uint64_t number, GError **error)
{
    ShortText name = name_of(number);
    auto_fd fd = openat(spool->directory_fd, name.text, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0) {
        bool may_pass = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
        error_set(error, may_pass ? ERROR_FAILED : ERROR_INVALID, "cannot open %s/%s: %s",
                  spool->directory, name.text, g_strerror(errno));
        return NULL;
    }
    size_t size = (size_t)status.st_size;
    g_autofree void *bytes = size <= FRAME_SIZE_MAX ? g_malloc(size) : NULL;
    if (bytes == NULL || !fd_read_at(fd, bytes, size, 0)) {
        error_set(error, ERROR_INVALID, "%s/%s is damaged", spool->directory, name.text);
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

void spool_await_ack(Spool *spool, uint64_t number, bool is_awaited)
{
    HOLD_LOCK(spool);
    GList *link = find_entry(spool, number);

    if (link != NULL) {
        ((SpoolEntry *)link->data)->may_be_stored = is_awaited;
    }
}

// The removal is not synced. If a power cut brings the batch back, it is sent again and the
// aggregator ignores the copy.
void spool_remove(Spool *spool, uint64_t number)
{
    HOLD_LOCK(spool);

    spool->is_overflowing = false;
    if (dequeue(spool, number, true)) {
        unlinkat(spool->directory_fd, name_of(number).text, 0);
    }
}

bool spool_set_aside(Spool *spool, uint64_t number)
{
    HOLD_LOCK(spool);

    if (!dequeue(spool, number, false)) {
        return false;
    }
    drop_counter_drop_file(&spool->drops, name_of(number).text, REFUSED_NAME);
    return true;
}

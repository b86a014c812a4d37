#include "store/sqlite/write/size_limit.h"

#include <inttypes.h>

#include "store/disk.h"
#include "store/retention.h"
#include "store/sqlite/handle.h"

enum {
    CROWDED_PERCENT = 85,
    FULL_PERCENT = 92,
    REUSABLE_PAGES_MIN = 64, // enough for most batches
    STEP_MIN = 16,
    STEP_MAX = 2000,
};

// `which` is SQLITE_FCNTL_FILE_POINTER for the database, or SQLITE_FCNTL_JOURNAL_POINTER.
static int64_t file_bytes(Sql *sql, int which)
{
    sqlite3_file *file = NULL;
    sqlite3_int64 size = 0;

    sqlite3_file_control(sql->connection, "main", which, (void *)&file);
    if (file != NULL && file->pMethods != NULL) {
        file->pMethods->xFileSize(file, &size);
    }
    return size;
}

Room room_measure(Sql *sql, uint64_t size_max)
{
    Room room = {
        .page_size = SQL_NUMBER(sql, "PRAGMA page_size") ?: 1,
        .pages = SQL_NUMBER(sql, "PRAGMA page_count"),
    };

    room.pages_used = room.pages - SQL_NUMBER(sql, "PRAGMA freelist_count");
    room.size_max =
        (int64_t)CLAMP(size_max ?: UINT64_MAX, RETENTION_SIZE_MIN, (uint64_t)RETENTION_SIZE_MAX);
    room.log_max = MIN(room.size_max / 4, (int64_t)GIB);
    room.pages_max = (room.size_max - room.log_max) / room.page_size;

    int64_t unmoved = room.pages * room.page_size - file_bytes(sql, SQLITE_FCNTL_FILE_POINTER);
    int64_t free_bytes = disk_space(sqlite3_db_filename(sql->connection, "main")).free;
    room.disk_free = MAX(free_bytes - MAX(unmoved, 0), 0);
    return room;
}

StoreSpace store_space(Store *store)
{
    Room room = room_measure(file_store(store)->sql, file_store(store)->size_max);
    int64_t spare_pages = room.pages_max * CROWDED_PERCENT / 100 - room.pages_used;

    return (StoreSpace){.size_max = room.size_max,
                        .used = room.pages_used * room.page_size,
                        .spare = MAX(spare_pages, 0) * room.page_size};
}

bool room_is_crowded(const Room *room)
{
    return room->pages_used * 100 > room->pages_max * CROWDED_PERCENT;
}

bool room_is_full(const Room *room)
{
    return room->pages_used * 100 > room->pages_max * FULL_PERCENT;
}

bool room_disk_is_full(const Room *room)
{
    return disk_is_short(room->disk_free, room->size_max) &&
           room->pages - room->pages_used < REUSABLE_PAGES_MIN;
}

int64_t room_step(const Room *room)
{
    return CLAMP(room->log_max / room->page_size / 8, STEP_MIN, STEP_MAX);
}

int64_t room_spare_bytes(const Room *room)
{
    return (MAX(room->pages_max, room->pages) - room->pages_used) * room->page_size;
}

static int64_t usual_log_pages(const Room *room)
{
    return MIN(room->log_max / room->page_size / 8, 2048);
}

// On a disk that is short, the log has to make do with the space that it has.
int64_t room_checkpoint_pages(const Room *room)
{
    return disk_is_short(room->disk_free, room->size_max) ? 1 : usual_log_pages(room);
}

// Changed pages spill into the log early, so that its size tells how large a transaction is.
void room_enforce(Sql *sql, const Room *room)
{
    int64_t pages = usual_log_pages(room);
    g_autofree char *script =
        g_strdup_printf("PRAGMA wal_autocheckpoint = %" PRId64 ";"
                        "PRAGMA cache_size = %" PRId64 "; PRAGMA journal_size_limit = %" PRId64,
                        room_checkpoint_pages(room), pages, 2 * pages * room->page_size);

    sql_script(sql, script);
}

bool room_log_is_long(Sql *sql, const Room *room)
{
    return file_bytes(sql, SQLITE_FCNTL_JOURNAL_POINTER) > room->log_max / 8 * 3;
}

void room_empty_log(Sql *sql)
{
    SQL_RUN(sql, "PRAGMA wal_checkpoint(TRUNCATE)");
}

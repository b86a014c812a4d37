#include "aggregator/store/sqlite/write/room.h"

#include <inttypes.h>
#include <sys/statvfs.h>

#include "aggregator/store/retention.h"

enum {
    CROWDED_PERCENT = 85,
    FULL_PERCENT = 92,
    FREE_SPACE_PERCENT = 90, // that the store may grow into
    STEP_MIN = 16,
    STEP_MAX = 2000,
};

static int64_t log_bytes(Sql *sql)
{
    sqlite3_file *log = NULL;
    sqlite3_int64 size = 0;

    sqlite3_file_control(sql->connection, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    if (log != NULL && log->pMethods != NULL) {
        log->pMethods->xFileSize(log, &size);
    }
    return size;
}

// What others put on the disk stops the store from growing, but never makes it shrink.
static int64_t size_allowed(Sql *sql, uint64_t size_max, uint64_t own)
{
    struct statvfs disk;

    if (statvfs(sqlite3_db_filename(sql->connection, "main"), &disk) == 0 && disk.f_blocks > 0) {
        uint64_t spare = disk.f_bavail * disk.f_frsize / 100 * FREE_SPACE_PERCENT;
        size_max = size_max ?: disk.f_blocks * disk.f_frsize / 2;
        size_max = MIN(size_max, own + MIN(own / 3, GIB) + spare);
    }
    return (int64_t)CLAMP(size_max ?: UINT64_MAX, RETENTION_SIZE_MIN, UINT64_C(1) << 45);
}

Room room_measure(Sql *sql, uint64_t size_max)
{
    Room room = {
        .page_size = SQL_NUMBER(sql, "PRAGMA page_size") ?: 1,
        .pages = SQL_NUMBER(sql, "PRAGMA page_count"),
    };

    room.pages_used = room.pages - SQL_NUMBER(sql, "PRAGMA freelist_count");
    room.size_max = size_allowed(sql, size_max, (uint64_t)(room.pages * room.page_size));
    room.log_max = MIN(room.size_max / 4, (int64_t)GIB);
    room.pages_max = (room.size_max - room.log_max) / room.page_size;
    return room;
}

bool room_is_crowded(const Room *room)
{
    return room->pages_used * 100 > room->pages_max * CROWDED_PERCENT;
}

bool room_is_full(const Room *room)
{
    return room->pages_used * 100 > room->pages_max * FULL_PERCENT;
}

int64_t room_step(const Room *room)
{
    return CLAMP(room->log_max / room->page_size / 8, STEP_MIN, STEP_MAX);
}

int64_t room_spare_bytes(const Room *room)
{
    return (MAX(room->pages_max, room->pages) - room->pages_used) * room->page_size;
}

// Changed pages spill into the log early, so that its size tells how large a transaction is.
void room_enforce(Sql *sql, const Room *room)
{
    int64_t pages = MIN(room->log_max / room->page_size / 8, 2048);
    g_autofree char *script =
        g_strdup_printf("PRAGMA wal_autocheckpoint = %" PRId64 ";"
                        "PRAGMA cache_size = %" PRId64 "; PRAGMA journal_size_limit = %" PRId64,
                        pages, pages, 2 * pages * room->page_size);

    sql_script(sql, script);
}

bool room_log_is_long(Sql *sql, const Room *room)
{
    return log_bytes(sql) > room->log_max / 8 * 3;
}

void room_empty_log(Sql *sql)
{
    SQL_RUN(sql, "PRAGMA wal_checkpoint(TRUNCATE)");
}

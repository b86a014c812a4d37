#include "store/sqlite/write/file_space.h"

#include <inttypes.h>

#include "store/disk.h"
#include "store/sqlite/handle.h"

enum {
    CROWDED_PERCENT = 85,
    FULL_PERCENT = 92,
    REUSABLE_PAGES_MIN = 64, // enough for most batches
    NAME_OVERHEAD_BYTES = 40,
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

// All but what depends on the disk, which takes system calls.
static FileSpace measure_pages(Sql *sql, uint64_t size_max)
{
    FileSpace space = {
        .page_size = SQL_NUMBER(sql, "PRAGMA page_size") ?: 1,
        .pages = SQL_NUMBER(sql, "PRAGMA page_count"),
    };

    space.pages_used = space.pages - SQL_NUMBER(sql, "PRAGMA freelist_count");
    space.size_max =
        (int64_t)CLAMP(size_max ?: UINT64_MAX, RETENTION_SIZE_MIN, (uint64_t)RETENTION_SIZE_MAX);
    space.log_max = MIN(space.size_max / 4, (int64_t)GIB);
    space.pages_max = (space.size_max - space.log_max) / space.page_size;
    space.is_crowded = space.pages_used * 100 > space.pages_max * CROWDED_PERCENT;
    space.is_full = space.pages_used * 100 > space.pages_max * FULL_PERCENT;
    space.spare_bytes = (MAX(space.pages_max, space.pages) - space.pages_used) * space.page_size;
    space.step = CLAMP(space.log_max / space.page_size / 8, STEP_MIN, STEP_MAX);
    space.usual_log_pages = MIN(space.log_max / space.page_size / 8, 2048);
    return space;
}

FileSpace file_space_measure(Sql *sql, uint64_t size_max)
{
    FileSpace space = measure_pages(sql, size_max);

    // Pages that are still only in the log will need disk space when they move into the database.
    int64_t unmoved = space.pages * space.page_size - file_bytes(sql, SQLITE_FCNTL_FILE_POINTER);
    int64_t free_bytes = disk_space(sqlite3_db_filename(sql->connection, "main")).free;
    bool is_short = disk_is_short(MAX(free_bytes - MAX(unmoved, 0), 0), space.size_max);

    space.is_disk_full = is_short && space.pages - space.pages_used < REUSABLE_PAGES_MIN;
    space.checkpoint_pages = is_short ? 1 : space.usual_log_pages;
    return space;
}

StoreSpace store_space(Store *store)
{
    Sql *sql = file_store(store)->sql;
    FileSpace space = measure_pages(sql, file_store(store)->size_max);
    int64_t spare_pages = space.pages_max * CROWDED_PERCENT / 100 - space.pages_used;

    return (StoreSpace){
        .size_max = space.size_max,
        .used = space.pages_used * space.page_size,
        .spare = MAX(spare_pages, 0) * space.page_size,
        .last_function_id = SQL_NUMBER(sql, "SELECT max(id) FROM functions"),
        .last_name_id = SQL_NUMBER(sql, "SELECT max(id) FROM names"),
    };
}

// Each text is stored twice, in its row and in an index.
int64_t store_name_bytes_since(Store *store, const StoreSpace *before)
{
    return SQL_NUMBER(file_store(store)->sql,
                      "SELECT sum(2 * length(CAST(text AS BLOB)) + ?3) FROM ("
                      "SELECT sym AS text FROM functions WHERE id > ?1 UNION ALL "
                      "SELECT text FROM names WHERE id > ?2 AND lasting)",
                      sql_int(before->last_function_id), sql_int(before->last_name_id),
                      sql_int(NAME_OVERHEAD_BYTES));
}

// Changed pages spill into the log early, so that its size tells how large a transaction is.
void file_space_limit_log(Sql *sql, const FileSpace *space)
{
    int64_t pages = space->usual_log_pages;
    g_autofree char *script =
        g_strdup_printf("PRAGMA wal_autocheckpoint = %" PRId64 ";"
                        "PRAGMA cache_size = %" PRId64 "; PRAGMA journal_size_limit = %" PRId64,
                        space->checkpoint_pages, pages, 2 * pages * space->page_size);

    sql_script(sql, script);
}

bool file_space_log_is_long(Sql *sql, const FileSpace *space)
{
    return file_bytes(sql, SQLITE_FCNTL_JOURNAL_POINTER) > space->log_max / 8 * 3;
}

#include "store/sqlite/write/receipts.h"

#include <xxhash.h>

#include "model/batch_check.h"
#include "store/sqlite/format/levels.h"

static SqlValue fingerprint(const char *host, int64_t original_ns, ProtobufCBinaryData id)
{
    uint64_t hash = XXH3_64bits_withSeed(id.data, id.len, (uint64_t)original_ns);

    return sql_int((int64_t)XXH3_64bits_withSeed(host, strlen(host), hash));
}

bool receipts_contain(Sql *sql, const char *host, int64_t original_ns, ProtobufCBinaryData id)
{
    return SQL_NUMBER(sql, "SELECT 1 FROM receipts WHERE (second, print) = (?, ?)",
                      sql_int(original_ns / NS_PER_SECOND),
                      fingerprint(host, original_ns, id)) != 0;
}

// Copies of a batch may have been corrected differently, so the key has its start as it was before.
bool receipts_add(Sql *sql, const Pfleet__Batch *batch)
{
    int64_t original_ns = batch->start_ns + batch->clock_offset_ns;
    g_autofree char *host = batch_host_name(batch);
    int64_t second = original_ns / NS_PER_SECOND;

    if (receipts_contain(sql, host, original_ns, batch->id)) {
        return false;
    }
    SQL_RUN(sql, "INSERT INTO receipts (second, print, shift) VALUES (?, ?, ?)", sql_int(second),
            fingerprint(host, original_ns, batch->id),
            sql_int(batch->start_ns / NS_PER_SECOND - second));
    mark_set(sql, MARK_RECEIPT_COUNT, marks_read(sql).of[MARK_RECEIPT_COUNT] + 1);
    return true;
}

int64_t receipts_first_ns(Sql *sql)
{
    int64_t second = SQL_NUMBER(
        sql,
        "SELECT min(ifnull((SELECT second FROM receipts WHERE shift = 0 ORDER BY second), ?1), "
        "ifnull((SELECT min(second + shift) FROM receipts WHERE shift != 0), ?1))",
        sql_int(END_OF_TIME_NS / NS_PER_SECOND));

    return CLAMP(second, 0, END_OF_TIME_NS / NS_PER_SECOND) * NS_PER_SECOND;
}

// The cutoff rises only to the last receipt that is removed. So a clock that was once far ahead
// does not make the store refuse the batches of the present.
void receipts_expire(Sql *sql, int64_t before_ns, int64_t limit)
{
    Marks marks = marks_read(sql);
    int64_t cutoff_ns = marks.of[MARK_RECEIPTS];
    int64_t count = marks.of[MARK_RECEIPT_COUNT];
    SqlRows rows = SQL_ROWS(
        sql,
        "DELETE FROM receipts WHERE (second, print) IN ("
        "SELECT second, print FROM receipts WHERE second < ?1 AND shift = 0 UNION ALL "
        "SELECT second, print FROM receipts WHERE second + shift < ?1 AND shift != 0 LIMIT ?2) "
        "RETURNING max(second + shift + 1, 0)",
        sql_int((before_ns + NS_PER_SECOND - 1) / NS_PER_SECOND), sql_int(limit));

    for (; sql_next(&rows); count--) {
        cutoff_ns = MAX(cutoff_ns, sql_column_int(&rows, 0) * NS_PER_SECOND);
    }
    sql_done(&rows);
    mark_set(sql, MARK_RECEIPTS, cutoff_ns);
    mark_set(sql, MARK_RECEIPT_COUNT, count);
}

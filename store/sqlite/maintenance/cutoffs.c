#include "store/sqlite/maintenance/cutoffs.h"

#include "store/disk.h"
#include "store/sqlite/format/levels.h"
#include "store/sqlite/handle.h"
#include "store/sqlite/write/receipts.h"

// A capture expires whole, when its last batch does.
static int64_t find_oldest(const void *context, int kind, int64_t before_ns)
{
    Sql *sql = (Sql *)context;

    if (kind == KIND_CAPTURES) {
        return SQL_NUMBER(sql,
                          "SELECT ifnull(min(last_start_ns), ?) FROM captures WHERE name NOTNULL",
                          sql_int(END_OF_TIME_NS));
    }
    return kind == KIND_RECEIPTS
               ? receipts_first_ns(sql)
               : level_first_start_ns(sql, tiers[kind].level, marks_read(sql).of[kind]);
}

ExpiryInput cutoffs_input(Sql *sql, const Retention *retention, int64_t now_ns)
{
    return (ExpiryInput){retention, now_ns, find_oldest, sql};
}

bool store_is_down_to_reserve(Store *store, const Retention *retention, int64_t now_ns)
{
    ExpiryInput input = cutoffs_input(file_store(store)->sql, retention, now_ns);

    return expiry_is_down_to_reserve(&input);
}

void cutoffs_raise(Sql *sql, Expiry expiry, int64_t receipts_max)
{
    Marks marks = marks_read(sql);

    if (expiry.kind == KIND_RECEIPTS) {
        receipts_expire(sql, expiry.cutoff_ns, receipts_max);
    } else if (expiry.kind == KIND_CAPTURES) {
        SQL_RUN(sql, "UPDATE captures SET name = NULL WHERE last_start_ns < ?",
                sql_int(expiry.cutoff_ns));
    } else {
        // No tier outlasts a coarser one.
        for (int tier = TIER_BATCH; tier <= expiry.kind; tier++) {
            mark_set(sql, tier, MAX(marks.of[tier], expiry.cutoff_ns));
        }
    }
}

#include "store/sqlite/maintenance/expiry_cutoffs.h"

#include "store/sqlite/format/captures.h"
#include "store/sqlite/write/receipts.h"

#define RECEIPT_LIFE_MIN_NS NS_PER_HOUR

enum {
    RECEIPT_BYTES = 24,
    RECEIPTS_SHARE_DIVISOR = 8, // of the store, beyond which they expire early
};

// The finest goes first, and the oldest of it. But each tier at first keeps a little of its life,
// lest a store that is full of last week have nothing exact about the last hour.
static const struct {
    int mark;
    int64_t life_divisor; // 0 if it keeps none
} sacrifices[] = {
    {TIER_BATCH, 16}, {EXPIRY_OF_CAPTURES, 16}, {TIER_5M, 16},
    {TIER_1H, 16},    {TIER_SUMMARY, 16},       {TIER_1H, 128},
    {TIER_BATCH, 0},  {EXPIRY_OF_CAPTURES, 0},  {TIER_5M, 0},
    {TIER_1H, 0},     {TIER_SUMMARY, 0},
};

static int64_t life_ns(const Retention *retention, int mark)
{
    if (mark == EXPIRY_OF_CAPTURES) {
        return retention->capture_life_ns;
    }
    return mark == MARK_RECEIPTS ? receipt_life_ns(retention) : retention->life_ns[mark];
}

// The end of the oldest step that the mark has not passed and that has data, if it is no later than
// `limit_ns`. So a cutoff never passes what there is, whatever the clock says.
static Expiry next_step(Sql *sql, int mark, int64_t limit_ns)
{
    if (mark == EXPIRY_OF_CAPTURES) {
        int64_t start_ns = captures_first_start_ns(sql);
        return (Expiry){mark, start_ns < MIN(limit_ns, END_OF_TIME_NS) ? start_ns + 1 : 0};
    }
    int64_t first_ns = mark == MARK_RECEIPTS
                           ? receipts_first_ns(sql)
                           : level_first_start_ns(sql, tiers[mark].level, marks_read(sql).of[mark]);
    int64_t end_ns =
        round_up(first_ns + 1, mark == MARK_RECEIPTS ? NS_PER_MINUTE : tiers[mark].step_ns);

    return (Expiry){mark, first_ns < END_OF_TIME_NS && end_ns <= limit_ns ? end_ns : 0};
}

Expiry expiry_by_age(Sql *sql, const Retention *retention, int64_t now_ns)
{
    Expiry expiry = next_step(sql, EXPIRY_OF_CAPTURES, now_ns - retention->capture_life_ns);

    for (int mark = TIER_BATCH; mark <= MARK_RECEIPTS && expiry.moment_ns == 0; mark++) {
        expiry = next_step(sql, mark, now_ns - life_ns(retention, mark));
    }
    return expiry;
}

// Today never leaves the last tier, or batches would be acked and thrown away.
Expiry expiry_for_room(Sql *sql, const Retention *retention, int64_t size_max, int64_t now_ns)
{
    Expiry expiry = {0};

    if (marks_read(sql).of[MARK_RECEIPT_COUNT] >
        size_max / RECEIPTS_SHARE_DIVISOR / RECEIPT_BYTES) {
        expiry = next_step(sql, MARK_RECEIPTS, now_ns - RECEIPT_LIFE_MIN_NS);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(sacrifices) && expiry.moment_ns == 0; i++) {
        int mark = sacrifices[i].mark;
        int64_t divisor = sacrifices[i].life_divisor;
        expiry = next_step(
            sql, mark, divisor > 0 ? now_ns - life_ns(retention, mark) / divisor : END_OF_TIME_NS);
    }
    return expiry.moment_ns != 0 ? expiry : next_step(sql, TIER_YEAR, now_ns);
}

void expiry_apply(Sql *sql, Expiry expiry, int64_t step)
{
    Marks marks = marks_read(sql);

    if (expiry.mark == MARK_RECEIPTS) {
        receipts_expire(sql, expiry.moment_ns, 16 * step);
        return;
    }
    if (expiry.mark == EXPIRY_OF_CAPTURES) {
        captures_expire(sql, expiry.moment_ns);
        return;
    }
    for (int tier = TIER_BATCH; tier <= expiry.mark; tier++) {
        mark_set(sql, tier, MAX(marks.of[tier], expiry.moment_ns));
    }
}

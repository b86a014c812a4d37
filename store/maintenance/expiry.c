#include "store/maintenance/expiry.h"

#include "base/clock.h"
#include "base/error.h"

#define RECEIPT_LIFE_MIN_NS NS_PER_HOUR

enum {
    RESERVE_DIVISOR = 16
};

// The order in which data expires early: the finest first, and the oldest of it. But each tier at
// first keeps its reserve, or a store that is full of last week would know nothing exact about the
// last hour.
static const struct {
    int kind;
    int64_t life_divisor; // this part of its life is kept; 0 keeps nothing
} early_order[] = {
    {TIER_BATCH, RESERVE_DIVISOR},
    {KIND_CAPTURES, RESERVE_DIVISOR},
    {TIER_5M, RESERVE_DIVISOR},
    {TIER_1H, RESERVE_DIVISOR},
    {TIER_SUMMARY, RESERVE_DIVISOR},
    {TIER_1H, 128},
    {TIER_BATCH, 0},
    {KIND_CAPTURES, 0},
    {TIER_5M, 0},
    {TIER_1H, 0},
    {TIER_SUMMARY, 0},
};

static int64_t life_ns(const Retention *retention, int kind)
{
    if (kind == KIND_CAPTURES) {
        return retention->capture_life_ns;
    }
    return kind == KIND_RECEIPTS ? receipt_life_ns(retention) : retention->life_ns[kind];
}

// A cutoff is a multiple of this.
static int64_t step_ns(int kind)
{
    if (kind == KIND_CAPTURES) {
        return 1;
    }
    return kind == KIND_RECEIPTS ? NS_PER_MINUTE : tiers[kind].step_ns;
}

static Expiry expire_before(const ExpiryInput *input, int kind, int64_t limit_ns)
{
    int64_t before_ns = round_down(limit_ns, step_ns(kind));
    int64_t found_ns = input->find_data(input->context, kind, before_ns);

    return (Expiry){kind, found_ns < before_ns ? round_up(found_ns + 1, step_ns(kind)) : 0};
}

Expiry expiry_by_age(const ExpiryInput *input, int kind)
{
    return expire_before(input, kind, input->now_ns - life_ns(input->retention, kind));
}

static Expiry first_in_early_order(const ExpiryInput *input, bool may_take_reserve)
{
    Expiry expiry = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(early_order) && expiry.cutoff_ns == 0; i++) {
        int kind = early_order[i].kind;
        int64_t divisor = early_order[i].life_divisor;
        int64_t limit_ns = divisor > 0 ? input->now_ns - life_ns(input->retention, kind) / divisor
                                       : END_OF_TIME_NS;
        if (may_take_reserve || divisor == RESERVE_DIVISOR) {
            expiry = expire_before(input, kind, limit_ns);
        }
    }
    return expiry;
}

// Today never leaves the last tier, or batches would be acked and then thrown away.
Expiry expiry_for_space(const ExpiryInput *input, bool has_many_receipts)
{
    Expiry expiry = {0};

    if (has_many_receipts) {
        expiry = expire_before(input, KIND_RECEIPTS, input->now_ns - RECEIPT_LIFE_MIN_NS);
    }
    if (expiry.cutoff_ns == 0) {
        expiry = first_in_early_order(input, true);
    }
    return expiry.cutoff_ns != 0 ? expiry : expire_before(input, TIER_YEAR, input->now_ns);
}

bool expiry_is_down_to_reserve(const ExpiryInput *input)
{
    return first_in_early_order(input, false).cutoff_ns == 0;
}

char *expiry_describe(Expiry expiry, int64_t size_max)
{
    ShortText size = sum_format_grouped((Sum)size_max);
    ShortText moment = moment_format(expiry.cutoff_ns);

    if (expiry.kind == KIND_RECEIPTS) {
        return g_strdup_printf("to stay under %s bytes, batches from before %s are now refused",
                               size.text, moment.text);
    }
    if (expiry.kind == KIND_CAPTURES) {
        return g_strdup_printf("to stay under %s bytes, the capture of %s is dropped", size.text,
                               moment.text);
    }
    return g_strdup_printf("to stay under %s bytes, tier %s now starts at %s", size.text,
                           tier_name((Tier)expiry.kind), moment.text);
}

static bool check_not_expired(int64_t start_ns, int64_t cutoff_ns, GError **error)
{
    return start_ns >= cutoff_ns ||
           fail(error, ERROR_INVALID,
                "the batch is of %s, too long ago to be kept\n"
                "hint: the aggregator's --retain and --max-size set how far back its data goes",
                moment_format(start_ns).text);
}

bool expiry_check_batch(const ExpiryCutoffs *cutoffs, const Pfleet__Batch *batch, GError **error)
{
    int kind = batch->capture[0] != '\0' ? KIND_CAPTURES : TIER_YEAR;

    return check_not_expired(batch->start_ns, cutoffs->of[kind], error) &&
           (batch->start_ns >= cutoffs->of[KIND_RECEIPTS] ||
            fail(error, ERROR_INVALID,
                 "the batch is of %s, too long ago to tell whether it is stored already\n"
                 "hint: batches are remembered for 30 days, or as long as --retain summary says, "
                 "unless --max-size is tight",
                 moment_format(batch->start_ns).text));
}

bool expiry_check_start(const Retention *retention, int64_t now_ns, bool is_capture,
                        int64_t start_ns, GError **error)
{
    int kind = is_capture ? KIND_CAPTURES : TIER_YEAR;
    int64_t cutoff_ns = round_down(now_ns - life_ns(retention, kind), step_ns(kind));

    return check_not_expired(start_ns, cutoff_ns, error);
}

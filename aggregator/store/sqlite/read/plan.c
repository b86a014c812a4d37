#include "aggregator/store/sqlite/read/plan.h"

#include "aggregator/store/sqlite/format/captures.h"
#include "aggregator/store/sqlite/format/todo.h"
#include "base/clock.h"

#define PROGRAM_KEYS                                                                               \
    (KEY_BIT(KEY_EXE) | KEY_BIT(KEY_BUILD_ID) | KEY_BIT(KEY_CGROUP) | KEY_BIT(KEY_CONTAINER) |     \
     KEY_BIT(KEY_UNIT))

static const struct {
    Level coarsest;
    Tier tier; // the last that has it
    const char *subject;
    const char *instead;
} details[] = {
    [DETAIL_TOTALS] = {LEVEL_DAY, TIER_YEAR, "all data"},
    [DETAIL_FUNCTIONS] = {LEVEL_DAY, TIER_YEAR, "all data"},
    [DETAIL_HOSTS] = {LEVEL_HOUR, TIER_SUMMARY, "which host of a group ran which function",
                      "select and sort whole groups, as --label service=NAME does"},
    [DETAIL_STACKS] = {LEVEL_HOUR, TIER_1H,
                       "stacks, with exe, build_id, cgroup, container and unit,",
                       "use only comm, dso and sym, and both of the last two with --children"},
    [DETAIL_BATCHES] = {LEVEL_BATCH, TIER_BATCH, "pid, tid, srcline, srcfile and address",
                        "leave those keys out"},
};

KeySet keys_of_filter(const Filter *filter)
{
    KeySet keys = 0;

    for (size_t i = 0; i < filter->condition_count; i++) {
        keys |= KEY_BIT(filter->conditions[i].key.id);
    }
    return keys;
}

KeySet keys_of_grouping(const Grouping *grouping)
{
    KeySet keys = 0;

    for (size_t i = 0; i < grouping->key_count; i++) {
        keys |= KEY_BIT(grouping->keys[i].id);
    }
    return keys;
}

bool grouping_has_callers(const Grouping *grouping)
{
    return grouping->children && (keys_of_grouping(grouping) & (FUNCTION_KEYS | SITE_KEYS)) != 0;
}

// A summary knows the children of each function, but not of a dso, whose functions call each other,
// nor of those stacks alone that end in a certain function, nor of two that now share a name.
static bool callers_need_stacks(const Filter *filter, const Grouping *grouping)
{
    return grouping_has_callers(grouping) &&
           (filter->has_twins || (keys_of_grouping(grouping) & FUNCTION_KEYS) != FUNCTION_KEYS ||
            (keys_of_filter(filter) & FUNCTION_KEYS) != 0);
}

Detail detail_needed(const Filter *filter, const Grouping *grouping)
{
    KeySet keys = keys_of_filter(filter) | keys_of_grouping(grouping);

    if ((keys & (THREAD_KEYS | SITE_KEYS)) != 0) {
        return DETAIL_BATCHES;
    }
    if ((keys & PROGRAM_KEYS) != 0 || grouping->stacks || filter->focus.count > 0 ||
        callers_need_stacks(filter, grouping)) {
        return DETAIL_STACKS;
    }
    return (keys & (KEY_BIT(KEY_COMM) | FUNCTION_KEYS)) != 0 ? DETAIL_FUNCTIONS : DETAIL_TOTALS;
}

// The period of the finest level that still has a moment.
static int64_t grain_ns(const Plan *plan, int64_t moment_ns)
{
    Level level = LEVEL_BATCH;

    while (level < LEVEL_DAY && moment_ns < plan->marks.of[levels[level].tier]) {
        level++;
    }
    return levels[level].period_ns;
}

static int64_t horizon_ns(const Plan *plan)
{
    return plan->marks.of[details[plan->detail].tier];
}

Plan plan_settle(Plan asked)
{
    Plan plan = asked;

    plan.since_ns = MAX(plan.since_ns, horizon_ns(&plan));
    if (plan.since_ns < plan.until_ns) {
        int64_t coarsest_ns = grain_ns(&plan, plan.since_ns);
        int64_t last_ns = grain_ns(&plan, plan.until_ns - 1);
        plan.since_ns -= plan.since_ns % coarsest_ns;
        plan.until_ns = last_ns > 1 ? round_up(plan.until_ns, last_ns) : plan.until_ns;
        plan.bucket_ns = round_up(plan.bucket_ns, coarsest_ns);
    }
    return plan;
}

static char *describe_expiry(const Plan *plan)
{
    return g_strdup_printf("%s before %s %s expired (tier %s)", details[plan->detail].subject,
                           moment_format(horizon_ns(plan)).text,
                           plan->detail >= DETAIL_STACKS ? "have" : "has",
                           tier_name(details[plan->detail].tier));
}

void plan_explain(const Plan *plan, const Plan *asked, GPtrArray *caveats)
{
    const char *instead = details[plan->detail].instead;
    Short grain = duration_format(grain_ns(plan, plan->since_ns));

    if (plan->since_ns > asked->since_ns) {
        g_autofree char *expiry = describe_expiry(plan);
        g_ptr_array_add(caveats,
                        g_strdup_printf("%s, so the range starts there%s%s", expiry,
                                        instead != NULL ? "; for all of it, " : "", instead ?: ""));
    }
    if (plan->since_ns < asked->since_ns || plan->until_ns > asked->until_ns) {
        g_ptr_array_add(caveats,
                        g_strdup_printf("the range is widened to %s, since data so old is kept in "
                                        "steps of %s",
                                        moment_format_range(plan->since_ns, plan->until_ns).text,
                                        grain.text));
    }
    if (plan->bucket_ns != asked->bucket_ns) {
        g_ptr_array_add(caveats,
                        g_strdup_printf("the buckets are widened to %s, since data so old "
                                        "is kept in steps of %s",
                                        duration_format(plan->bucket_ns).text, grain.text));
    }
}

char *plan_explain_nothing(const Plan *plan)
{
    g_autofree char *expiry = describe_expiry(plan);
    const char *instead = details[plan->detail].instead;

    return g_strdup_printf("%s\nhint: choose a later range%s%s; the aggregator's --retain and "
                           "--max-size say how long it is kept",
                           expiry, instead != NULL ? ", or " : "", instead ?: "");
}

typedef struct {
    int64_t since_ns;
    int64_t until_ns;
} Span;

static void add_range(Sql *sql, Level level, Span span, GArray *ranges)
{
    if (span.since_ns >= span.until_ns) {
        return;
    }
    WindowRange range = {level, span.since_ns, span.until_ns};
    g_array_append_val(ranges, range);
    for (Level finer = level; finer-- > LEVEL_BATCH;) {
        g_autoptr(GArray) unrolled = todo_unrolled(sql, finer, span.since_ns, span.until_ns);
        g_array_append_vals(ranges, unrolled->data, unrolled->len);
    }
}

GArray *plan_finest_stacks(Sql *sql, const Marks *marks)
{
    GArray *ranges = g_array_new(false, false, sizeof(WindowRange));
    Span span = {END_OF_TIME_NS};

    for (Level level = LEVEL_BATCH; level < LEVEL_DAY; level++) {
        span = (Span){marks->of[levels[level].stacks_tier], span.since_ns};
        add_range(sql, level, span, ranges);
    }
    return ranges;
}

// Each level takes what its periods cover and the next level's do not: an edge on either side.
GArray *plan_ranges(Sql *sql, const Plan *plan)
{
    GArray *ranges = g_array_new(false, false, sizeof(WindowRange));
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(WindowRange));
    Span span = {round_down(plan->since_ns, 1), round_down(plan->until_ns, 1)};
    Level level = LEVEL_BATCH;

    if (plan->capture != 0) {
        WindowRange range = capture_range(sql, plan->capture);
        range.since_ns = MAX(range.since_ns, span.since_ns);
        range.until_ns = MIN(range.until_ns, span.until_ns);
        return g_array_append_val(ranges, range);
    }
    for (; level < details[plan->detail].coarsest; level++) {
        int64_t period_ns = levels[level + 1].period_ns;
        Span inner = {round_up(span.since_ns, period_ns), round_down(span.until_ns, period_ns)};
        if (level == LEVEL_HOUR && plan->prefers_hours) {
            inner.until_ns = MIN(inner.until_ns, plan->marks.of[TIER_SUMMARY]);
        }
        if (inner.since_ns >= inner.until_ns || plan->bucket_ns % period_ns != 0) {
            break;
        }
        add_range(sql, level, (Span){span.since_ns, inner.since_ns}, ranges);
        add_range(sql, level, (Span){inner.until_ns, span.until_ns}, ends);
        span = inner;
    }
    add_range(sql, level, span, ranges);
    for (size_t i = ends->len; i-- > 0;) {
        g_array_append_val(ranges, g_array_index(ends, WindowRange, i));
    }
    return ranges;
}

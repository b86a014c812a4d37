// The sums over a snapshot. An engine adds up the weights, and this file turns them into rates.
#include "store/engine.h"

static bool is_same_subject(RateSubject first, RateSubject second)
{
    return first.event == second.event && first.divisor == second.divisor &&
           first.is_counter == second.is_counter;
}

// A view sums one event several times, so the snapshot keeps the last result.
static const ReportedTime *find_reported_time(Snapshot *snapshot, RateSubject subject,
                                              GError **error)
{
    if (snapshot->time != NULL && is_same_subject(snapshot->time_subject, subject)) {
        return snapshot->time;
    }
    g_autoptr(ReportedTime) time =
        reported_time_new(snapshot->coverage.until_ns, snapshot->coverage.bucket_ns);
    if (!snapshot->engine->add_times(snapshot, subject, time, error)) {
        return NULL;
    }
    reported_time_finish(time);
    g_clear_pointer(&snapshot->time, reported_time_free);
    snapshot->time = g_steal_pointer(&time);
    snapshot->time_subject = subject;
    return snapshot->time;
}

// NULL if the grouping lacks the key.
static const char *cell_of(const Grouping *grouping, const char *const *cells, KeyId key)
{
    for (size_t i = 0; i < grouping->key_count; i++) {
        if (grouping->keys[i].id == key) {
            return cells[i];
        }
    }
    return NULL;
}

static double row_seconds(const ReportedTime *time, const Grouping *grouping,
                          const char *const *cells)
{
    const char *bucket = cell_of(grouping, cells, KEY_TIME);
    const char *host = cell_of(grouping, cells, KEY_HOST);

    return host != NULL && grouping->compares_hosts ? reported_time_of_host(time, bucket, host)
                                                    : reported_time_of_any_host(time, bucket, host);
}

static double rate_of(Sum weight, double seconds)
{
    return seconds > 0 ? (double)weight / seconds : 0;
}

// Where hosts are compared, an amount's rate is the sum of theirs. This sets theirs, and gives the
// divisor that has that effect.
static double set_share_rates(const ReportedTime *time, const GArray *shares)
{
    Sum weight = 0;
    double rate = 0;

    for (size_t i = 0; i < shares->len; i++) {
        Share *share = &g_array_index(shares, Share, i);
        share->amount.rate =
            rate_of(share->amount.weight, reported_time_of_host(time, NULL, share->host));
        weight += share->amount.weight;
        rate += share->amount.rate;
    }
    return rate > 0 ? (double)weight / rate : 0;
}

static double total_seconds(const ReportedTime *time, const SampleTotal *total)
{
    return total->shares != NULL ? set_share_rates(time, total->shares)
                                 : reported_time_of_any_host(time, NULL, NULL);
}

GArray *snapshot_rows(Snapshot *snapshot, const EventCoverage *event, const Grouping *grouping,
                      SampleTotal *total, GError **error)
{
    RateSubject subject = {.event = event};
    g_autoptr(GArray) rows = snapshot->engine->rows(snapshot, event, grouping, total, error);
    const ReportedTime *time = rows != NULL ? find_reported_time(snapshot, subject, error) : NULL;

    if (time == NULL) {
        return NULL;
    }
    double whole_seconds = total_seconds(time, total);
    total->amount.rate = rate_of(total->amount.weight, whole_seconds);
    for (size_t i = 0; i < rows->len; i++) {
        SampleRow *row = &g_array_index(rows, SampleRow, i);
        double seconds = row->shares != NULL     ? set_share_rates(time, row->shares)
                         : total->shares != NULL ? whole_seconds
                                                 : row_seconds(time, grouping, row->cells);
        row->self.rate = rate_of(row->self.weight, seconds);
        row->children.rate = rate_of(row->children.weight, seconds);
    }
    return g_steal_pointer(&rows);
}

MergedTree *snapshot_tree(Snapshot *snapshot, const EventCoverage *event, const Grouping *grouping,
                          SampleTotal *total, GError **error)
{
    RateSubject subject = {.event = event};
    g_autoptr(MergedTree) tree = snapshot->engine->tree(snapshot, event, grouping, total, error);
    const ReportedTime *time = tree != NULL ? find_reported_time(snapshot, subject, error) : NULL;

    if (time == NULL) {
        return NULL;
    }
    total->amount.rate = rate_of(total->amount.weight, total_seconds(time, total));
    return g_steal_pointer(&tree);
}

GArray *snapshot_counters(Snapshot *snapshot, const EventCoverage *event,
                          const EventCoverage *divisor, const Grouping *grouping, GError **error)
{
    RateSubject subject = {event, divisor, .is_counter = true};
    g_autoptr(GArray) sums = snapshot->engine->counters(snapshot, event, divisor, grouping, error);
    const ReportedTime *time = sums != NULL ? find_reported_time(snapshot, subject, error) : NULL;

    if (time == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < sums->len; i++) {
        CounterSum *sum = &g_array_index(sums, CounterSum, i);
        sum->rate = rate_of(sum->value, row_seconds(time, grouping, sum->cells));
    }
    return g_steal_pointer(&sums);
}

GPtrArray *snapshot_untimed_hosts(const Snapshot *snapshot)
{
    return reported_time_untimed_hosts(snapshot->time);
}

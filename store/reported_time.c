#include "store/reported_time.h"

#include "base/clock.h"
#include "base/text.h"

// An agent may round a start by this share of its interval.
#define START_ROUNDING 0.1

// It is longer than the intervals that agents usually have.
#define OVERHANG_MAX_NS NS_PER_MINUTE

// The whole range, or one bucket.
typedef struct {
    int64_t start_ns; // of a bucket
    int64_t until_ns;
    GArray *ranges;
    GHashTable *hosts; // HostTime, by a name of the ReportedTime's
    int64_t reported_ns;
    bool has_untimed_data;
} Period;

struct ReportedTime {
    int64_t bucket_ns;
    GStringChunk *names;
    Period *whole;
    GHashTable *buckets; // Period, by its cell of the key time
    Period *last_bucket; // which the next window is probably in too
};

static Period *period_new(int64_t start_ns, int64_t until_ns)
{
    Period *period = g_new(Period, 1);

    *period = (Period){
        .start_ns = start_ns,
        .until_ns = until_ns,
        .ranges = time_ranges_new(),
        .hosts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
    };
    return period;
}

static void period_free(void *data)
{
    Period *period = data;

    g_hash_table_unref(period->hosts);
    g_array_unref(period->ranges);
    g_free(period);
}

ReportedTime *reported_time_new(int64_t until_ns, int64_t bucket_ns)
{
    ReportedTime *time = g_new(ReportedTime, 1);

    *time = (ReportedTime){
        .bucket_ns = bucket_ns,
        .names = g_string_chunk_new(4 * KIB),
        .whole = period_new(0, until_ns),
        .buckets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, period_free),
    };
    return time;
}

void reported_time_free(ReportedTime *time)
{
    g_hash_table_unref(time->buckets);
    period_free(time->whole);
    g_string_chunk_free(time->names);
    g_free(time);
}

static Period *bucket_at(ReportedTime *time, int64_t moment_ns)
{
    int64_t start_ns = moment_ns / time->bucket_ns * time->bucket_ns;

    if (time->last_bucket != NULL && time->last_bucket->start_ns == start_ns) {
        return time->last_bucket;
    }
    Short cell = moment_format_rfc3339(start_ns);
    Period *bucket = g_hash_table_lookup(time->buckets, cell.text);
    if (bucket == NULL) {
        int64_t length_ns = MIN(time->bucket_ns, time->whole->until_ns - start_ns);
        bucket = period_new(start_ns, start_ns + length_ns);
        g_hash_table_insert(time->buckets, g_strdup(cell.text), bucket);
    }
    time->last_bucket = bucket;
    return bucket;
}

static void add_host_to(ReportedTime *time, Period *period, const char *host, HostTime more)
{
    HostTime *sum = g_hash_table_lookup(period->hosts, host);

    if (sum == NULL) {
        sum = g_new0(HostTime, 1);
        g_hash_table_insert(period->hosts, g_string_chunk_insert_const(time->names, host), sum);
    }
    sum->duration_ns += MIN(more.duration_ns, INT64_MAX - sum->duration_ns);
    sum->last_end_ns = MAX(sum->last_end_ns, more.last_end_ns);
    sum->has_untimed_data |= more.has_untimed_data;
    period->has_untimed_data |= more.has_untimed_data;
}

void reported_time_add_host(ReportedTime *time, int64_t start_ns, const char *host, HostTime more)
{
    add_host_to(time, time->whole, host, more);
    if (time->bucket_ns > 0) {
        add_host_to(time, bucket_at(time, start_ns), host, more);
    }
}

void reported_time_add_range(ReportedTime *time, int64_t start_ns, TimeRange range)
{
    time_ranges_add(time->whole->ranges, range);
    if (time->bucket_ns > 0) {
        time_ranges_add(bucket_at(time, start_ns)->ranges, range);
    }
}

// A batch belongs wholly to its start, so it may end after its period. That time counts until the
// first such batch ends: from then on, some host's samples are in the next period. But one long
// batch must not dilute the hosts that stop within the period.
static int64_t complete_until_ns(const Period *period)
{
    int64_t until_ns = INT64_MAX;
    GHashTableIter hosts;
    void *value = NULL;

    for (g_hash_table_iter_init(&hosts, period->hosts);
         g_hash_table_iter_next(&hosts, NULL, &value);) {
        const HostTime *host = value;
        if (host->last_end_ns >= period->until_ns - TIME_GAP_IGNORED_NS) {
            until_ns = MIN(until_ns, host->last_end_ns);
        } else if (period->until_ns < until_ns - OVERHANG_MAX_NS) {
            until_ns = period->until_ns + OVERHANG_MAX_NS;
        }
    }
    return MAX(until_ns, period->until_ns);
}

// Rounded starts make one host's batches overlap a little, while their durations are exact. A host
// with far more time than the ranges have is several agents or files under one name.
static int64_t corrected_for_rounding_ns(const Period *period, int64_t ranges_ns)
{
    int64_t longest_ns = ranges_ns;
    GHashTableIter hosts;
    void *value = NULL;

    for (g_hash_table_iter_init(&hosts, period->hosts);
         g_hash_table_iter_next(&hosts, NULL, &value);) {
        const HostTime *host = value;
        if ((double)host->duration_ns <= (double)ranges_ns * (1 + START_ROUNDING)) {
            longest_ns = MAX(longest_ns, host->duration_ns);
        }
    }
    return longest_ns;
}

static void finish_period(void *cell, void *data, void *unused)
{
    Period *period = data;
    int64_t until_ns = complete_until_ns(period);
    int64_t ranges_ns = 0;

    time_ranges_merge(period->ranges);
    for (guint i = 0; i < period->ranges->len; i++) {
        TimeRange range = g_array_index(period->ranges, TimeRange, i);
        ranges_ns += MAX(MIN(range.end_ns, until_ns) - range.start_ns, 0);
    }
    period->reported_ns = corrected_for_rounding_ns(period, ranges_ns);
}

void reported_time_finish(ReportedTime *time)
{
    finish_period(NULL, time->whole, NULL);
    g_hash_table_foreach(time->buckets, finish_period, NULL);
}

static const Period *find_period(const ReportedTime *time, const char *bucket)
{
    return bucket != NULL ? g_hash_table_lookup(time->buckets, bucket) : time->whole;
}

static const HostTime *find_host(const Period *period, const char *host)
{
    return period != NULL && host != NULL ? g_hash_table_lookup(period->hosts, host) : NULL;
}

double reported_time_of_any_host(const ReportedTime *time, const char *bucket, const char *host)
{
    const Period *period = find_period(time, bucket);
    const HostTime *own = find_host(period, host);

    if (period == NULL || (own != NULL ? own->has_untimed_data : period->has_untimed_data)) {
        return 0;
    }
    int64_t reported_ns = period->reported_ns;

    // In a timeline by host, a batch that is longer than the others' keeps its own length.
    if (bucket != NULL && own != NULL) {
        reported_ns = MAX(reported_ns, MIN(own->duration_ns, own->last_end_ns - period->start_ns));
    }
    return (double)reported_ns / NS_PER_SECOND;
}

double reported_time_of_host(const ReportedTime *time, const char *bucket, const char *host)
{
    const HostTime *own = find_host(find_period(time, bucket), host);

    return own != NULL && !own->has_untimed_data ? (double)own->duration_ns / NS_PER_SECOND : 0;
}

GPtrArray *reported_time_untimed_hosts(const ReportedTime *time)
{
    GPtrArray *names = g_ptr_array_new();
    GHashTableIter hosts;
    void *name = NULL;
    void *host = NULL;

    g_hash_table_iter_init(&hosts, time->whole->hosts);
    while (time->whole->reported_ns > 0 && g_hash_table_iter_next(&hosts, &name, &host)) {
        if (((const HostTime *)host)->has_untimed_data) {
            g_ptr_array_add(names, name);
        }
    }
    g_ptr_array_sort(names, text_compare);
    return names;
}

// The divisors of rates: for how long a snapshot's hosts reported, in its whole range and in each
// bucket. An engine adds what its windows say, and this module decides what that comes to.
#pragma once

#include "store/snapshot.h"
#include "store/time_ranges.h"

// Which windows count: for samples all of them, and for a counter those in which it counted.
typedef struct {
    const EventCoverage *event;
    const EventCoverage *divisor; // of a ratio of counters; else NULL
    bool is_counter;
} RateSubject;

// One or more windows of one host that start in one bucket.
typedef struct {
    int64_t duration_ns;
    int64_t last_end_ns;
    bool has_untimed_data; // one has samples or counts of the subject, but no duration
} HostTime;

typedef struct ReportedTime ReportedTime;

// `bucket_ns` is 0 if the snapshot has no buckets.
ReportedTime *reported_time_new(int64_t until_ns, int64_t bucket_ns);
void reported_time_free(ReportedTime *time);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReportedTime, reported_time_free)

// `start_ns` is any moment of the bucket in which the windows start.
void reported_time_add_host(ReportedTime *time, int64_t start_ns, const char *host, HostTime more);
void reported_time_add_range(ReportedTime *time, int64_t start_ns, TimeRange range);

// Call this once, after the last addition.
void reported_time_finish(ReportedTime *time);

// The functions below give seconds, or 0 if the time is unknown. `bucket` is a cell of the key
// time, or NULL for the whole range.

// The time in which any host reported. `host` is the one that the row is about, or NULL.
double reported_time_of_any_host(const ReportedTime *time, const char *bucket, const char *host);

// The time that one host's windows cover.
double reported_time_of_host(const ReportedTime *time, const char *bucket, const char *host);

// The sorted names of the hosts whose data without a duration hides the rates of other data.
GPtrArray *reported_time_untimed_hosts(const ReportedTime *time);

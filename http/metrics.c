// Every figure covers a sliding range, and so can fall. All metrics are therefore gauges.
#include "http/metrics.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "client/selection.h"
#include "model/sort_key.h"
#include "query/reply/counters.h"
#include "query/reply/profile.h"
#include "query/reply/wording.h"

#define RANGE_DEFAULT "5m"

// In both kinds of metric, a value of NAN leaves the line out: what is unknown is never 0.
typedef struct {
    const char *name;
    const char *help;
    double (*value)(const Pfleet__HostStatus *host);
} HostMetric;

typedef struct {
    const char *name;
    const char *help;
    double (*value)(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row);
} CounterMetric;

static double is_missing(const Pfleet__HostStatus *host)
{
    return host->missing && !host->retired;
}

static double last_seen_seconds(const Pfleet__HostStatus *host)
{
    return (double)host->last_seen_ns / NS_PER_SECOND;
}

static double lost_samples(const Pfleet__HostStatus *host)
{
    return (double)host->lost_samples;
}

static double dropped_batches(const Pfleet__HostStatus *host)
{
    return (double)host->dropped_batches;
}

static double clock_offset_seconds(const Pfleet__HostStatus *host)
{
    return (double)host->clock_offset_ns / NS_PER_SECOND;
}

static double cpu_count(const Pfleet__HostStatus *host)
{
    return host->cpu_count > 0 ? (double)host->cpu_count : NAN;
}

static double is_supported(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    return row->status != PFLEET__STATUS__NOT_SUPPORTED;
}

static double counted_ratio(const Pfleet__CounterTable *counters, const Pfleet__CounterRow *row)
{
    return counter_has_readings(counters, row) ? counter_counted_percent(row) / 100 : NAN;
}

static const HostMetric host_metrics[] = {
    {"host_missing", "1 if the host did not report in its last three intervals.", is_missing},
    {"host_last_seen_timestamp_seconds", "The end of the host's last batch.", last_seen_seconds},
    {"host_lost_samples", "Samples that the agent could not read in time, in the range.",
     lost_samples},
    {"host_dropped_batches", "Batches that the agent could not deliver, in the range.",
     dropped_batches},
    {"host_clock_offset_seconds", "How far ahead the host's clock was, if that was corrected.",
     clock_offset_seconds},
    {"host_cpus", "The CPUs that the host has.", cpu_count},
};

static const CounterMetric counter_metrics[] = {
    {"event_supported", "1 if the host can count the event.", is_supported},
    {"event_rate", "Events a second, on average over the range; absent unless counted.",
     counter_rate},
    {"event_counted_ratio", "The share of the time for which the counter had the hardware.",
     counted_ratio},
};

static void write_heading(FILE *file, const char *name, const char *help)
{
    fprintf(file, "# HELP pfleet_%s %s\n# TYPE pfleet_%s gauge\n", name, help, name);
}

static void write_label(FILE *file, const char *name, const char *value)
{
    g_autofree char *valid = text_from_bytes(value, strlen(value));

    fprintf(file, "%s=\"", name);
    for (const char *at = valid; *at != '\0'; at++) {
        if (strchr("\\\"\n", *at) != NULL) {
            putc('\\', file);
        }
        putc(*at == '\n' ? 'n' : *at, file);
    }
    putc('"', file);
}

// `labels` holds a name and then its value, and so on up to a NULL name. A label whose value is
// NULL is left out; the first never is.
static void write_line(FILE *file, const char *name, const char *const *labels, double value)
{
    if (!isfinite(value)) {
        return;
    }
    fprintf(file, "pfleet_%s", name);
    for (size_t i = 0; labels[i] != NULL; i += 2) {
        if (labels[i + 1] != NULL) {
            putc(i == 0 ? '{' : ',', file);
            write_label(file, labels[i], labels[i + 1]);
        }
    }
    fprintf(file, "%s %.15g\n", labels[0] != NULL ? "}" : "", value);
}

#define LABELS(...) ((const char *[]){__VA_ARGS__, NULL})

// Counts with different meanings or units are different series, so that PromQL keeps them apart.
static void write_event_line(FILE *file, const char *name, const char *host, const char *event,
                             const char *unit, const Pfleet__EventMeaning *meaning, double value)
{
    const char *cpu_kind = meaning != NULL ? meaning->cpu_kind : NULL;
    bool is_usual_unit = g_strv_contains((const char *[]){"", "count", "ns", NULL}, unit);
    const char *unit_label = is_usual_unit ? NULL : unit;

    write_line(file, name,
               LABELS("host", host, "event", event, "cpu_kind", cpu_kind, "unit", unit_label),
               value);
}

static const char *service_label(const Pfleet__HostStatus *host)
{
    for (size_t i = 0; i < host->n_labels; i++) {
        if (strcmp(host->labels[i]->key, "service") == 0) {
            return host->labels[i]->value;
        }
    }
    return "";
}

static void write_host_count(FILE *file, const char *name, const char *help,
                             const Pfleet__Reply *reply, const char *status)
{
    double count = 0;

    for (size_t i = 0; i < reply->n_statuses; i++) {
        count += strcmp(host_status_name(reply->statuses[i]), status) == 0;
    }
    write_heading(file, name, help);
    write_line(file, name, LABELS(NULL), count);
}

static void write_hosts(FILE *file, const Pfleet__Reply *reply)
{
    write_host_count(file, "hosts", "Hosts that report.", reply, "ok");
    write_host_count(file, "hosts_missing", "Hosts that have fallen silent, and are not retired.",
                     reply, "silent");
    write_heading(file, "host_info", "What the host runs, and its service label; always 1.");
    for (size_t i = 0; i < reply->n_statuses; i++) {
        const Pfleet__HostStatus *host = reply->statuses[i];
        write_line(file, "host_info",
                   LABELS("host", host->name, "version", host->version, "kernel", host->kernel,
                          "cpu_model", host->cpu_model, "service", service_label(host)),
                   1);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(host_metrics); i++) {
        const HostMetric *metric = &host_metrics[i];

        write_heading(file, metric->name, metric->help);
        for (size_t j = 0; j < reply->n_statuses; j++) {
            const Pfleet__HostStatus *host = reply->statuses[j];
            write_line(file, metric->name, LABELS("host", host->name), metric->value(host));
        }
    }
}

static void write_cores(FILE *file, const Pfleet__Reply *reply)
{
    write_heading(file, "cores",
                  "CPUs kept busy, on average over the range, by the samples of a clock.");
    for (size_t i = 0; i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        bool counts_cores = strcmp(load_name(profile->event), "cores") == 0;

        for (size_t j = 0; counts_cores && j < profile->n_rows; j++) {
            const Pfleet__Row *row = profile->rows[j];
            write_event_line(file, "cores", row->cells[0], profile->event, profile->unit,
                             profile->meaning, profile_row_cores(profile, row, &(ProfileStyle){0}));
        }
    }
}

static void write_counter_metric(FILE *file, const CounterMetric *metric,
                                 const Pfleet__Reply *reply)
{
    write_heading(file, metric->name, metric->help);
    for (size_t i = 0; i < reply->n_counters; i++) {
        const Pfleet__CounterTable *counters = reply->counters[i];

        for (size_t j = 0; j < counters->n_rows; j++) {
            const Pfleet__CounterRow *row = counters->rows[j];
            write_event_line(file, metric->name, row->cells[0], counters->event, counters->unit,
                             counters->meaning, metric->value(counters, row));
        }
    }
}

static void write_counters(FILE *file, const Pfleet__Reply *reply)
{
    for (size_t i = 0; i < G_N_ELEMENTS(counter_metrics); i++) {
        write_counter_metric(file, &counter_metrics[i], reply);
    }
    write_heading(file, "event_info", "What the event counts on a kind of CPU; always 1.");
    for (size_t i = 0; i < reply->n_counters; i++) {
        const Pfleet__EventMeaning *meaning = reply->counters[i]->meaning;

        if (meaning != NULL) {
            write_line(file, "event_info",
                       LABELS("event", reply->counters[i]->event, "cpu_kind", meaning->cpu_kind,
                              "meaning", meaning->text),
                       1);
        }
    }
}

static bool selects_hosts_or_time(const char *flag_name)
{
    for (const SortKey *key = sort_keys; key->name != NULL; key++) {
        g_autofree char *name = selector_flag_name(key->name);
        if (strcmp(name, flag_name) == 0) {
            return key->scope == SCOPE_BATCH;
        }
    }
    return strcmp(flag_name, "since") == 0 || strcmp(flag_name, "until") == 0;
}

static bool select_hosts(const QueryCall *call, Selection *selection, GError **error)
{
    g_autoptr(GArray) flags = g_array_new(true, true, sizeof(struct argp_option));
    OptionGroup groups[] = {selection_options(selection), {0}};

    for (const struct argp_option *flag = groups[0].flags; flag->name != NULL; flag++) {
        if (selects_hosts_or_time(flag->name)) {
            g_array_append_vals(flags, flag, 1);
        }
    }
    groups[0].flags = (const void *)flags->data;
    return options_apply(groups, "since", RANGE_DEFAULT, error) &&
           query_call_apply_parameters(call, groups, error);
}

// Runs the selection in one view, by host if the view has rows. With no data the reply is empty.
static const Pfleet__Reply *query_view(Source *source, const Selection *selection,
                                       Pfleet__View view, GError **error)
{
    Pfleet__Query query = *selection->query;
    g_autoptr(GError) failure = NULL;

    query.view = view;
    query.keys = (char *[]){"host"};
    query.n_keys = view != PFLEET__VIEW__HOSTS;

    const Pfleet__Reply *reply = source_query(source, &query, selection->arena, &failure);
    if (error_is(failure, ERROR_NO_DATA)) {
        return MESSAGE_NEW(selection->arena, reply);
    }
    if (reply == NULL) {
        g_propagate_error(error, g_steal_pointer(&failure));
    } else if (reply->n_keys < query.n_keys) {
        error_set(error, ERROR_INVALID, "the reply is not by host");
        return NULL;
    }
    return reply;
}

bool metrics_write(const QueryCall *call, GError **error)
{
    Selection selection = selection_start(call->arena, PFLEET__VIEW__HOSTS);
    g_autoptr(Source) source = select_hosts(call, &selection, error)
                                   ? call->open_source(call->opener_context, error)
                                   : NULL;
    const Pfleet__Reply *hosts =
        source != NULL ? query_view(source, &selection, PFLEET__VIEW__HOSTS, error) : NULL;
    const Pfleet__Reply *samples =
        hosts != NULL ? query_view(source, &selection, PFLEET__VIEW__ROWS, error) : NULL;
    const Pfleet__Reply *counters =
        samples != NULL ? query_view(source, &selection, PFLEET__VIEW__COUNTERS, error) : NULL;

    if (counters == NULL) {
        return false;
    }
    write_hosts(call->body, hosts);
    write_cores(call->body, samples);
    write_counters(call->body, counters);
    return true;
}

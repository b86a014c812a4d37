// Every figure is of a range that slides, and can fall. So all are gauges, and none is a counter.
#include "http/metrics.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

// A gauge with a value for each row of an answer. NAN leaves the row out: unknown is never 0.
typedef struct {
    const char *name;
    const char *help;
    double (*value)(const json_t *row, const char *member);
    const char *member;
} Gauge;

static const char *text_of(const json_t *object, const char *member)
{
    return json_string_value(json_object_get(object, member)) ?: "";
}

static double number_of(const json_t *row, const char *member)
{
    const json_t *value = json_object_get(row, member);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

static double seconds_of(const json_t *row, const char *member)
{
    return number_of(row, member) / NS_PER_SECOND;
}

static double moment_of(const json_t *row, const char *member)
{
    int64_t moment_ns = 0;

    return moment_parse(text_of(row, member), 0, &moment_ns, NULL)
               ? (double)moment_ns / NS_PER_SECOND
               : NAN;
}

static double has_status(const json_t *row, const char *status)
{
    return strcmp(text_of(row, "status"), status) == 0;
}

static double lacks_status(const json_t *row, const char *status)
{
    return 1 - has_status(row, status);
}

static double share_running(const json_t *row, const char *member)
{
    return number_of(row, member) / number_of(row, "enabled_ns");
}

static const Gauge host_gauges[] = {
    {"host_missing", "1 if the host did not report in its last three intervals.", has_status,
     "silent"},
    {"host_last_seen_timestamp_seconds", "The end of the host's last batch.", moment_of,
     "last_seen"},
    {"host_lost_samples", "Samples that the agent could not read in time, in the range.", number_of,
     "lost_samples"},
    {"host_dropped_batches", "Batches that the agent could not deliver, in the range.", number_of,
     "dropped_batches"},
    {"host_clock_offset_seconds", "How far ahead the host's clock was, if that was corrected.",
     seconds_of, "clock_offset_ns"},
    {"host_cpus", "The CPUs that the host has.", number_of, "cpu_count"},
    {0},
};

static const Gauge sample_gauges[] = {
    {"cores", "CPUs kept busy, on average over the range, by the samples of a clock.", number_of,
     "cores"},
    {0},
};

static const Gauge counter_gauges[] = {
    {"event_supported", "1 if the host can count the event.", lacks_status, "not supported"},
    {"event_rate", "Events a second, on average over the range; absent unless counted.", number_of,
     "per_second"},
    {"event_counted_ratio", "The share of the time for which the counter had the hardware.",
     share_running, "running_ns"},
    {0},
};

static void write_heading(GString *text, const char *name, const char *help)
{
    g_string_append_printf(text, "# HELP pfleet_%s %s\n# TYPE pfleet_%s gauge\n", name, help, name);
}

static void write_label(GString *text, char before, const char *name, const char *value)
{
    g_string_append_printf(text, "%c%s=\"", before, name);
    for (; *value != '\0'; value++) {
        if (strchr("\\\"\n", *value) != NULL) {
            g_string_append_c(text, '\\');
        }
        g_string_append_c(text, *value == '\n' ? 'n' : *value);
    }
    g_string_append_c(text, '"');
}

static void write_total(GString *text, const char *name, const char *help, double value)
{
    write_heading(text, name, help);
    g_string_append_printf(text, "pfleet_%s %.15g\n", name, value);
}

// Counts of unlike meanings or units are unlike series, so that a query can keep them apart.
static void write_event_labels(GString *text, const json_t *event)
{
    const char *unit = text_of(event, "unit");

    write_label(text, ',', "event", text_of(event, "event"));
    if (text_of(event, "cpu_kind")[0] != '\0') {
        write_label(text, ',', "cpu_kind", text_of(event, "cpu_kind"));
    }
    if (!g_strv_contains((const char *[]){"", "count", "ns", NULL}, unit)) {
        write_label(text, ',', "unit", unit);
    }
}

// `event` is the table that the rows are of, or NULL.
static void write_rows(GString *text, const Gauge *gauge, const json_t *event, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double value = gauge->value(row, gauge->member);
        if (!isfinite(value)) {
            continue;
        }
        g_string_append_printf(text, "pfleet_%s", gauge->name);
        write_label(text, '{', "host", text_of(row, "host"));
        if (event != NULL) {
            write_event_labels(text, event);
        }
        g_string_append_printf(text, "} %.15g\n", value);
    }
}

static void write_events(GString *text, const Gauge *gauges, const json_t *answer)
{
    const json_t *events = json_object_get(answer, "events");

    for (const Gauge *gauge = gauges; gauge->name != NULL; gauge++) {
        write_heading(text, gauge->name, gauge->help);
        for (size_t i = 0; i < json_array_size(events); i++) {
            const json_t *event = json_array_get(events, i);
            write_rows(text, gauge, event, json_object_get(event, "rows"));
        }
    }
}

// Starts a line whose labels are these members of the object.
static void write_info(GString *text, const char *name, const json_t *object,
                       const char *const *members, size_t count)
{
    g_string_append_printf(text, "pfleet_%s", name);
    for (size_t i = 0; i < count; i++) {
        write_label(text, i == 0 ? '{' : ',', members[i], text_of(object, members[i]));
    }
}

static void write_meanings(GString *text, const json_t *answer)
{
    static const char *const facts[] = {"event", "cpu_kind", "meaning"};
    const json_t *events = json_object_get(answer, "events");

    write_heading(text, "event_info", "What the event counts on a kind of CPU; always 1.");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (text_of(event, "meaning")[0] != '\0') {
            write_info(text, "event_info", event, facts, G_N_ELEMENTS(facts));
            g_string_append(text, "} 1\n");
        }
    }
}

static void write_host_facts(GString *text, const json_t *hosts)
{
    static const char *const facts[] = {"host", "version", "kernel", "cpu_model"};

    write_heading(text, "host_info", "What the host runs, and its service label; always 1.");
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i);
        write_info(text, "host_info", host, facts, G_N_ELEMENTS(facts));
        write_label(text, ',', "service", text_of(json_object_get(host, "labels"), "service"));
        g_string_append(text, "} 1\n");
    }
}

static double count_hosts(const json_t *hosts, const char *status)
{
    double count = 0;

    for (size_t i = 0; i < json_array_size(hosts); i++) {
        count += has_status(json_array_get(hosts, i), status);
    }
    return count;
}

static void write_hosts(GString *text, const json_t *answer)
{
    const json_t *hosts = json_object_get(answer, "hosts");

    write_total(text, "hosts", "Hosts that report.", count_hosts(hosts, "ok"));
    write_total(text, "hosts_missing", "Hosts that have fallen silent, and are not retired.",
                count_hosts(hosts, "silent"));
    write_host_facts(text, hosts);
    for (const Gauge *gauge = host_gauges; gauge->name != NULL; gauge++) {
        write_heading(text, gauge->name, gauge->help);
        write_rows(text, gauge, NULL, hosts);
    }
}

typedef struct {
    Subqueries *subqueries;
    char *const *flags;
    int client_fd;
} Scrape;

static json_t *parse(GBytes *output, GError **error)
{
    json_error_t cause;
    json_t *answer =
        json_loadb(g_bytes_get_data(output, NULL), g_bytes_get_size(output), 0, &cause);

    if (answer == NULL) {
        error_set(error, ERROR_INVALID, "cannot read a query's answer: %s", cause.text);
    }
    return answer;
}

// An empty object if there is no data. `sort` may be NULL.
static json_t *ask(const Scrape *scrape, const char *verb, const char *sort, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(GError) failure = NULL;

    g_strv_builder_add_many(builder, "--since=5m", sort, NULL);
    g_strv_builder_addv(builder, (const char **)scrape->flags);

    g_auto(GStrv) flags = g_strv_builder_end(builder);
    g_autoptr(GBytes) output =
        subquery_run(scrape->subqueries, verb, flags, scrape->client_fd, &failure);
    if (output != NULL) {
        return parse(output, error);
    }
    if (error_is(failure, ERROR_NO_DATA)) {
        return json_object();
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

GBytes *metrics_gather(Subqueries *subqueries, char *const *flags, int client_fd, GError **error)
{
    Scrape scrape = {subqueries, flags, client_fd};
    g_autoptr(json_t) hosts = ask(&scrape, "hosts", NULL, error);
    g_autoptr(json_t) samples = hosts ? ask(&scrape, "report", "--sort=host", error) : NULL;
    g_autoptr(json_t) counters = samples ? ask(&scrape, "stat", "--sort=host", error) : NULL;

    if (counters == NULL) {
        return NULL;
    }
    GString *text = g_string_new(NULL);
    write_hosts(text, hosts);
    write_events(text, sample_gauges, samples);
    write_events(text, counter_gauges, counters);
    write_meanings(text, counters);
    return g_string_free_to_bytes(text);
}

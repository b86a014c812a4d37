// The view COUNTERS: a table for each counter or ratio, and estimates where counters cannot tell.
#include <string.h>

#include "base/error.h"
#include "query/cpu_kinds.h"
#include "query/events.h"
#include "query/gauge.h"

// What one table shows: a counter, a ratio of two, or an estimate from samples.
typedef struct {
    const char *name;
    const EventCoverage *event;
    const EventCoverage *divisor; // NULL unless it is a ratio
    double scale;                 // of a ratio
    bool estimated;
} CounterSpec;

static void add_spec(GArray *specs, CounterSpec spec)
{
    for (size_t i = 0; i < specs->len; i++) {
        const CounterSpec *other = &g_array_index(specs, CounterSpec, i);
        if (other->event == spec.event && other->divisor == spec.divisor) {
            return;
        }
    }
    g_array_append_val(specs, spec);
}

static const EventCoverage *find_divisor(ReplyBuilder *builder, const Ratio *ratio,
                                         const char *modifiers)
{
    const GArray *events = builder->coverage->events;

    for (size_t i = 0; i < events->len; i++) {
        const EventCoverage *event = &g_array_index(events, EventCoverage, i);
        for (size_t j = 0; j < G_N_ELEMENTS(ratio->divisors) && ratio->divisors[j] != NULL; j++) {
            if (event->counted && events_match(ratio->divisors[j], event->name) &&
                strcmp(event_name_modifiers(event->name), modifiers) == 0) {
                return event;
            }
        }
    }
    return NULL;
}

static bool choose_ratio(ReplyBuilder *builder, const char *glob, GArray *specs, GError **error)
{
    const Ratio *ratio = events_ratio(glob);
    g_autoptr(GPtrArray) dividends = events_matching(builder, ratio->dividend);
    bool found = false;

    for (size_t i = 0; i < dividends->len; i++) {
        const EventCoverage *event = dividends->pdata[i];
        const char *modifiers = event_name_modifiers(event->name);
        const char *name = arena_printf(builder->arena, "%s%s", ratio->name, modifiers);
        const EventCoverage *divisor = find_divisor(builder, ratio, modifiers);
        if (event->counted && divisor != NULL && events_match(glob, name)) {
            add_spec(specs, (CounterSpec){name, event, divisor, ratio->scale});
            found = true;
        }
    }
    return found ||
           fail(error, ERROR_NO_DATA,
                "'%s' needs counts of both %s and %s, which these hosts do not have\n"
                "hint: run pfleet-agent with --counter '{%s,%s}'",
                glob, ratio->dividend, ratio->divisors[0], ratio->dividend, ratio->divisors[0]);
}

static bool choose_specs(ReplyBuilder *builder, const char *glob, void *specs, GError **error)
{
    if (events_ratio(glob) != NULL) {
        return choose_ratio(builder, glob, specs, error);
    }
    g_autoptr(GPtrArray) events = events_matching(builder, glob);
    bool needs_samples = parsed_query_needs_samples(builder->parsed);
    bool named = builder->parsed->query->n_events > 0;
    bool found = false;

    for (size_t i = 0; i < events->len; i++) {
        const EventCoverage *event = events->pdata[i];
        bool exact = event->counted && !needs_samples;
        bool estimated = !exact && event->sampled && (needs_samples || named);
        if (exact || estimated || (named && events_unsupported_everywhere(builder, event))) {
            add_spec(specs, (CounterSpec){event->name, event, .estimated = estimated});
            found = true;
        }
    }
    if (!found && !needs_samples && events->len > 0) {
        return fail(error, ERROR_NO_DATA,
                    "there are samples here, but no counters\n"
                    "hint: see `pfleet report`, or estimate a count with -e %s",
                    ((const EventCoverage *)events->pdata[0])->name);
    }
    return found || events_fail_unsampled(builder, glob, error);
}

static CounterSum estimate_from(const char **cells, const Amount *amount)
{
    return (CounterSum){cells, .value = amount->weight, .raw = amount->weight,
                        .rate = amount->rate};
}

// `gauge` is NULL unless the event is one.
static GArray *estimate_sums(ReplyBuilder *builder, const CounterSpec *spec, GaugeAverage *gauge,
                             CounterSum *total, GError **error)
{
    SampleTotal sampled;
    g_autoptr(GArray) rows = gauge != NULL
                                 ? gauge_rows(gauge, &sampled, error)
                                 : snapshot_rows(builder->snapshot, spec->event,
                                                 &builder->parsed->grouping, &sampled, error);

    if (rows == NULL) {
        return NULL;
    }
    GArray *sums = g_array_sized_new(false, false, sizeof(CounterSum), rows->len);
    for (size_t i = 0; i < rows->len; i++) {
        const SampleRow *row = &g_array_index(rows, SampleRow, i);
        CounterSum sum = estimate_from(row->cells, &row->self);
        g_array_append_val(sums, sum);
    }
    *total = estimate_from(NULL, &sampled.amount);
    return sums;
}

static GArray *exact_sums(ReplyBuilder *builder, const CounterSpec *spec, CounterSum *total,
                          GError **error)
{
    g_autoptr(GArray) all =
        snapshot_counters(builder->snapshot, spec->event, spec->divisor, &(Grouping){0}, error);

    if (all == NULL) {
        return NULL;
    }
    *total = all->len > 0 ? g_array_index(all, CounterSum, 0)
                          : (CounterSum){.status = PFLEET__STATUS__NOT_COUNTED};
    if (parsed_query_needs_samples(builder->parsed)) {
        return g_array_new(false, false, sizeof(CounterSum)); // no host supports it
    }
    return snapshot_counters(builder->snapshot, spec->event, spec->divisor,
                             &builder->parsed->grouping, error);
}

// A ratio whose divisor is 0 has no value.
static Pfleet__Status status_of(const CounterSpec *spec, const CounterSum *sum)
{
    bool undefined = spec->divisor != NULL && sum->divisor == 0;

    return undefined ? MAX(sum->status, PFLEET__STATUS__NOT_COUNTED) : sum->status;
}

static double ratio_of(const CounterSpec *spec, const CounterSum *sum)
{
    return sum->divisor > 0 ? spec->scale * (double)sum->value / (double)sum->divisor : 0;
}

typedef struct {
    const ReplyBuilder *builder;
    const CounterSpec *spec;
} CounterOrder;

static int compare_sums(const void *a, const void *b, void *context)
{
    const CounterOrder *order = context;
    const CounterSpec *spec = order->spec;
    const CounterSum *first = a;
    const CounterSum *second = b;

    if (status_of(spec, first) != status_of(spec, second)) {
        return (int)status_of(spec, first) - (int)status_of(spec, second);
    }
    if (ratio_of(spec, first) != ratio_of(spec, second)) {
        return ratio_of(spec, first) > ratio_of(spec, second) ? -1 : 1;
    }
    if (spec->divisor == NULL && first->value != second->value) {
        return first->value > second->value ? -1 : 1;
    }
    return reply_compare_cells(order->builder, first->cells, second->cells);
}

static Pfleet__CounterRow *row_message(Arena *arena, const CounterSpec *spec, const CounterSum *sum)
{
    Pfleet__CounterRow *row = MESSAGE_NEW(arena, counter_row);

    row->status = status_of(spec, sum);
    row->value = wide_new(arena, sum->value);
    row->raw = wide_new(arena, sum->raw);
    row->enabled_ns = wide_new(arena, sum->enabled_ns);
    row->running_ns = wide_new(arena, sum->running_ns);
    row->rate = sum->rate;
    row->ratio = ratio_of(spec, sum);
    return row;
}

static void fill_rows(ReplyBuilder *builder, const CounterSpec *spec, GArray *sums,
                      Pfleet__CounterTable *table)
{
    g_array_sort_with_data(sums, compare_sums, &(CounterOrder){builder, spec});
    for (size_t i = 0; i < reply_row_count(builder, sums->len); i++) {
        const CounterSum *sum = &g_array_index(sums, CounterSum, i);
        Pfleet__CounterRow *row = row_message(builder->arena, spec, sum);
        row->cells = reply_cells(builder, sum->cells, &row->n_cells);
        REPLY_APPEND(builder, table, rows, row);
    }
}

static bool add_table(ReplyBuilder *builder, const CounterSpec *spec, GError **error)
{
    Arena *arena = builder->arena;
    CounterSum total;
    g_autoptr(GaugeAverage) gauge = gauge_new(builder, spec->event);
    g_autoptr(GArray) sums = spec->estimated ? estimate_sums(builder, spec, gauge, &total, error)
                                             : exact_sums(builder, spec, &total, error);

    if (sums == NULL || (spec->estimated && sums->len == 0)) {
        return sums != NULL;
    }
    g_autoptr(GPtrArray) unsupported =
        events_unsupported_hosts(builder, spec->event, spec->divisor, error);
    if (unsupported == NULL) {
        return false;
    }
    Pfleet__CounterTable *table = MESSAGE_NEW(arena, counter_table);
    table->event = arena_strdup(arena, spec->name);
    table->is_ratio = spec->divisor != NULL;
    table->unit = arena_strdup(arena, table->is_ratio ? "" : spec->event->unit);
    table->estimated = spec->estimated;
    table->total = row_message(arena, spec, &total);
    for (size_t i = 0; i < unsupported->len; i++) {
        REPLY_APPEND(builder, table, unsupported_hosts, arena_strdup(arena, unsupported->pdata[i]));
    }
    fill_rows(builder, spec, sums, table);
    REPLY_APPEND(builder, builder->reply, counters, table);
    if (gauge != NULL) {
        reply_notice(builder, "'%s' is a gauge, so its measurements are averaged", spec->name);
    }
    return true;
}

static bool add_table_of_kind(ReplyBuilder *builder, const EventCoverage *event, const void *whole,
                              GError **error)
{
    CounterSpec spec = *(const CounterSpec *)whole;

    spec.event = event;
    return !(spec.estimated || event->counted) || add_table(builder, &spec, error);
}

bool reply_counters(ReplyBuilder *builder, GError **error)
{
    g_autoptr(GArray) specs = g_array_new(false, false, sizeof(CounterSpec));

    if (!events_choose(builder, choose_specs, specs, error)) {
        return false;
    }
    for (size_t i = 0; i < specs->len; i++) {
        const CounterSpec *spec = &g_array_index(specs, CounterSpec, i);
        if (!cpu_kinds_make_tables(builder, spec->event, add_table_of_kind, spec, error)) {
            return false;
        }
    }
    return builder->reply->n_counters > 0 || reply_fail_no_samples(builder, error);
}

#include "cli/local/counts.h"

#include <math.h>

#include "base/clock.h"

static double exact_mean(const RunStatistic *statistic)
{
    return statistic->runs > 0 ? (double)statistic->sum / (double)statistic->runs : 0;
}

// Welford's method, which does not cancel when the values are large and close.
void run_statistic_add(RunStatistic *statistic, uint64_t value)
{
    double before = exact_mean(statistic);

    statistic->sum += value;
    statistic->runs++;
    statistic->squares += ((double)value - before) * ((double)value - exact_mean(statistic));
}

uint64_t run_statistic_mean(const RunStatistic *statistic)
{
    return statistic->runs > 0
               ? (uint64_t)((statistic->sum + statistic->runs / 2) / statistic->runs)
               : 0;
}

double run_statistic_error(const RunStatistic *statistic)
{
    double runs = (double)statistic->runs;

    return runs > 1 ? sqrt(fabs(statistic->squares) / (runs - 1) / runs) : NAN;
}

static void clear_row(void *row)
{
    g_free(((CountsRow *)row)->event);
}

Counts counts_start(bool by_cpu)
{
    Counts counts = {g_array_new(false, true, sizeof(CountsRow)), by_cpu, clock_wall_ns()};

    g_array_set_clear_func(counts.rows, clear_row);
    return counts;
}

void counts_clear(Counts *counts)
{
    g_array_unref(counts->rows);
}

static void add_reading(Counts *counts, guint index, const OpenEvent *event, int cpu,
                        const EventReading *reading)
{
    Pfleet__Status status = open_event_status(event, reading);

    if (index == counts->rows->len) {
        CountsRow fresh = {g_strdup(event->name), event_unit(&event->event), cpu, status,
                           .pmu_unit = event->event.unit};
        g_array_append_val(counts->rows, fresh);
    }
    CountsRow *row = &g_array_index(counts->rows, CountsRow, index);
    row->status = MIN(row->status, status);
    if (status == PFLEET__STATUS__COUNTED) {
        run_statistic_add(&row->value, reading->value);
    }
    run_statistic_add(&row->raw, reading->raw);
    run_statistic_add(&row->enabled_ns, reading->enabled_ns);
    run_statistic_add(&row->running_ns, reading->running_ns);
}

// Some PMUs exist only on some CPUs.
static bool is_open_at(const OpenEvent *event, guint place)
{
    for (guint i = 0; i < event->descriptors->len; i++) {
        if (g_array_index(event->descriptors, EventDescriptor, i).place == place) {
            return true;
        }
    }
    return event->descriptors->len == 0;
}

void counts_read(Counts *counts, const EventSet *set, const GPtrArray *events, int64_t elapsed_ns)
{
    const GArray *places = event_set_places(set);
    g_autofree EventReading *by_place = g_new(EventReading, places->len);
    guint index = 0;

    for (guint i = 0; i < events->len; i++) {
        OpenEvent *event = events->pdata[i];
        EventReading total = event_set_read(set, event, by_place);
        if (!counts->by_cpu) {
            add_reading(counts, index++, event, -1, &total);
        }
        for (guint j = 0; counts->by_cpu && j < places->len; j++) {
            if (is_open_at(event, j)) {
                add_reading(counts, index++, event, g_array_index(places, TargetPlace, j).cpu,
                            &by_place[j]);
            }
        }
    }
    run_statistic_add(&counts->elapsed_ns, (uint64_t)elapsed_ns);
}

static const struct {
    const char *event;
    const char *per;
    bool is_percent;
    const char *unit;
} ratios[] = {
    {"instructions", "cycles", false, "insn per cycle"},
    {"stalled-cycles-frontend", "cycles", true, "frontend cycles idle"},
    {"stalled-cycles-backend", "cycles", true, "backend cycles idle"},
    {"branch-misses", "branches", true, "of all branches"},
    {"cache-misses", "cache-references", true, "of all cache refs"},
    {"L1-dcache-load-misses", "L1-dcache-loads", true, "of all L1-dcache accesses"},
    {"L1-icache-load-misses", "L1-icache-loads", true, "of all L1-icache accesses"},
    {"LLC-load-misses", "LLC-loads", true, "of all LL-cache accesses"},
    {"dTLB-load-misses", "dTLB-loads", true, "of all dTLB cache accesses"},
    {"iTLB-load-misses", "iTLB-loads", true, "of all iTLB cache accesses"},
};

// The mean of an event on the row's CPU, or of any clock if `event` is NULL; 0 if there is none.
static double mean_on_same_cpu(const Counts *counts, const CountsRow *row, const char *event)
{
    for (guint i = 0; i < counts->rows->len; i++) {
        const CountsRow *other = &g_array_index(counts->rows, CountsRow, i);
        if (other->cpu == row->cpu && other->pmu_unit.kept == NULL &&
            strcmp(event != NULL ? other->event : other->unit, event != NULL ? event : "ns") == 0) {
            return exact_mean(&other->value);
        }
    }
    return 0;
}

static DerivedMetric rate_metric(double per_second)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    size_t magnitude = 0;

    for (; per_second >= 1000 && magnitude + 1 < G_N_ELEMENTS(units); magnitude++) {
        per_second /= 1000;
    }
    return (DerivedMetric){per_second, 3, false, units[magnitude]};
}

DerivedMetric counts_metric(const Counts *counts, const CountsRow *row)
{
    const char *modifiers = strchrnul(row->event, ':');
    g_autofree char *event = g_strndup(row->event, (size_t)(modifiers - row->event));
    double value = exact_mean(&row->value);
    double clock_ns = mean_on_same_cpu(counts, row, NULL);

    if (row->status != PFLEET__STATUS__COUNTED) {
        return (DerivedMetric){NAN};
    }
    if (row->pmu_unit.kept != NULL) {
        return (DerivedMetric){NAN};
    }
    if (strcmp(row->unit, "ns") == 0) {
        return (DerivedMetric){value / exact_mean(&counts->elapsed_ns), 3, false, "CPUs utilized"};
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++) {
        g_autofree char *per = g_strconcat(ratios[i].per, modifiers, NULL);
        double divisor =
            strcmp(event, ratios[i].event) == 0 ? mean_on_same_cpu(counts, row, per) : 0;
        if (divisor > 0) {
            return (DerivedMetric){value / divisor * (ratios[i].is_percent ? 100 : 1), 2,
                                   ratios[i].is_percent, ratios[i].unit};
        }
    }
    if (clock_ns == 0) {
        return (DerivedMetric){NAN};
    }
    return strcmp(event, "cycles") == 0 ? (DerivedMetric){value / clock_ns, 3, false, "GHz"}
                                        : rate_metric(value / clock_ns * 1e9);
}

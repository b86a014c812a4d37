#include "cli/local/counts.h"

#include <math.h>

#include "base/clock.h"

static double exact_mean(const Measure *measure)
{
    return measure->runs > 0 ? (double)measure->sum / (double)measure->runs : 0;
}

// Welford's method, which does not cancel when the values are large and close.
void measure_add(Measure *measure, uint64_t value)
{
    double before = exact_mean(measure);

    measure->sum += value;
    measure->runs++;
    measure->squares += ((double)value - before) * ((double)value - exact_mean(measure));
}

uint64_t measure_mean(const Measure *measure)
{
    return measure->runs > 0 ? (uint64_t)((measure->sum + measure->runs / 2) / measure->runs) : 0;
}

double measure_error(const Measure *measure)
{
    double runs = (double)measure->runs;

    return runs > 1 ? sqrt(fabs(measure->squares) / (runs - 1) / runs) : NAN;
}

static void clear_row(void *row)
{
    g_free(((TallyRow *)row)->event);
}

Tally tally_start(bool by_cpu)
{
    Tally tally = {g_array_new(false, true, sizeof(TallyRow)), by_cpu, clock_wall_ns()};

    g_array_set_clear_func(tally.rows, clear_row);
    return tally;
}

void tally_clear(Tally *tally)
{
    g_array_unref(tally->rows);
}

static void add_reading(Tally *tally, guint index, const OpenEvent *event, int cpu,
                        const Reading *reading)
{
    Pfleet__Status status = open_event_status(event, reading);

    if (index == tally->rows->len) {
        TallyRow fresh = {g_strdup(event->name), event_unit(&event->event), cpu, status,
                          .pmu_unit = event->event.unit};
        g_array_append_val(tally->rows, fresh);
    }
    TallyRow *row = &g_array_index(tally->rows, TallyRow, index);
    row->status = MIN(row->status, status);
    if (status == PFLEET__STATUS__COUNTED) {
        measure_add(&row->value, reading->value);
    }
    measure_add(&row->raw, reading->raw);
    measure_add(&row->enabled_ns, reading->enabled_ns);
    measure_add(&row->running_ns, reading->running_ns);
}

// Some PMUs exist only on some CPUs.
static bool is_open_at(const OpenEvent *event, guint place)
{
    for (guint i = 0; i < event->descriptors->len; i++) {
        if (g_array_index(event->descriptors, Descriptor, i).place == place) {
            return true;
        }
    }
    return event->descriptors->len == 0;
}

void tally_read(Tally *tally, const EventSet *set, const GPtrArray *events, int64_t elapsed_ns)
{
    const GArray *places = event_set_places(set);
    g_autofree Reading *by_place = g_new(Reading, places->len);
    guint index = 0;

    for (guint i = 0; i < events->len; i++) {
        OpenEvent *event = events->pdata[i];
        Reading total = event_set_read(set, event, by_place);
        if (!tally->by_cpu) {
            add_reading(tally, index++, event, -1, &total);
        }
        for (guint j = 0; tally->by_cpu && j < places->len; j++) {
            if (is_open_at(event, j)) {
                add_reading(tally, index++, event, g_array_index(places, Place, j).cpu,
                            &by_place[j]);
            }
        }
    }
    measure_add(&tally->elapsed_ns, (uint64_t)elapsed_ns);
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
static double neighbour(const Tally *tally, const TallyRow *row, const char *event)
{
    for (guint i = 0; i < tally->rows->len; i++) {
        const TallyRow *other = &g_array_index(tally->rows, TallyRow, i);
        if (other->cpu == row->cpu && other->pmu_unit.kept == NULL &&
            strcmp(event != NULL ? other->event : other->unit, event != NULL ? event : "ns") == 0) {
            return exact_mean(&other->value);
        }
    }
    return 0;
}

static Metric rate_metric(double per_second)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    size_t magnitude = 0;

    for (; per_second >= 1000 && magnitude + 1 < G_N_ELEMENTS(units); magnitude++) {
        per_second /= 1000;
    }
    return (Metric){per_second, 3, false, units[magnitude]};
}

Metric tally_metric(const Tally *tally, const TallyRow *row)
{
    const char *modifiers = strchrnul(row->event, ':');
    g_autofree char *event = g_strndup(row->event, (size_t)(modifiers - row->event));
    double value = exact_mean(&row->value);
    double clock_ns = neighbour(tally, row, NULL);

    if (row->status != PFLEET__STATUS__COUNTED) {
        return (Metric){NAN};
    }
    if (row->pmu_unit.kept != NULL) {
        return (Metric){NAN};
    }
    if (strcmp(row->unit, "ns") == 0) {
        return (Metric){value / exact_mean(&tally->elapsed_ns), 3, false, "CPUs utilized"};
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++) {
        g_autofree char *per = g_strconcat(ratios[i].per, modifiers, NULL);
        double divisor = strcmp(event, ratios[i].event) == 0 ? neighbour(tally, row, per) : 0;
        if (divisor > 0) {
            return (Metric){value / divisor * (ratios[i].is_percent ? 100 : 1), 2,
                            ratios[i].is_percent, ratios[i].unit};
        }
    }
    if (clock_ns == 0) {
        return (Metric){NAN};
    }
    return strcmp(event, "cycles") == 0 ? (Metric){value / clock_ns, 3, false, "GHz"}
                                        : rate_metric(value / clock_ns * 1e9);
}

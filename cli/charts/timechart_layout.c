#include "cli/charts/timechart_layout.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/string_table.h"
#include "query/reply/figures.h"

enum {
    CELL_HOST,
    CELL_TIME,
    CELL_COMM,
};

typedef struct {
    const char *name;
    double weight;
} CommandTotal;

typedef struct {
    const Pfleet__Row *row;
    int64_t moment_ns;
} DatedRow;

static int compare_commands(const void *a, const void *b)
{
    const CommandTotal *first = a;
    const CommandTotal *second = b;

    return (first->weight < second->weight) - (first->weight > second->weight)
               ?: g_strcmp0(first->name, second->name);
}

static void choose_commands(Timechart *chart, const Pfleet__Profile *profile)
{
    g_autoptr(StringTable) names = string_table_new();
    g_autoptr(GArray) totals = g_array_new(false, true, sizeof(CommandTotal));

    for (size_t i = 0; i < profile->n_rows; i++) {
        const Pfleet__Row *row = profile->rows[i];
        uint32_t number = string_table_intern(names, row->cells[CELL_COMM]);
        g_array_set_size(totals, MAX(totals->len, number + 1));
        CommandTotal *total = &g_array_index(totals, CommandTotal, number);
        total->name = row->cells[CELL_COMM];
        total->weight += (double)wide_value(row->self->weight);
    }
    g_array_sort(totals, compare_commands);
    for (guint i = 0, band = 0; i < totals->len && band < BANDS_MAX; i++) {
        const char *name = g_array_index(totals, CommandTotal, i).name;
        if (name != NULL) {
            chart->commands[band] = band == BAND_OTHERS ? "[others]" : name;
            band++;
        }
    }
}

static size_t band_of(const Timechart *chart, const char *command)
{
    size_t band = 0;

    while (band < BAND_OTHERS && g_strcmp0(chart->commands[band], command) != 0) {
        band++;
    }
    return band;
}

static int compare_lanes(const void *a, const void *b)
{
    return strverscmp(((const ChartLane *)a)->host, ((const ChartLane *)b)->host);
}

static void add_lane(GArray *lanes, const char *host)
{
    ChartLane lane = {host, g_array_new(false, true, sizeof(ChartColumn))};

    g_array_append_val(lanes, lane);
}

// A host that was silent throughout gets an empty lane.
static void add_lanes(GArray *lanes, const Pfleet__Reply *reply)
{
    for (size_t i = 0; i < reply->n_hosts; i++) {
        add_lane(lanes, reply->hosts[i]);
    }
    for (size_t i = 0; i < reply->n_missing_hosts; i++) {
        const char *host = reply->missing_hosts[i]->name;
        size_t at = 0;
        while (at < reply->n_hosts && strcmp(reply->hosts[at], host) != 0) {
            at++;
        }
        if (at == reply->n_hosts) {
            add_lane(lanes, host);
        }
    }
    g_array_sort(lanes, compare_lanes);
}

static int compare_dates(const void *a, const void *b)
{
    int64_t first = ((const DatedRow *)a)->moment_ns;
    int64_t second = ((const DatedRow *)b)->moment_ns;

    return (first > second) - (first < second);
}

static GArray *sort_by_time(const Pfleet__Profile *profile)
{
    GArray *rows = g_array_new(false, false, sizeof(DatedRow));

    for (size_t i = 0; i < profile->n_rows; i++) {
        DatedRow dated = {profile->rows[i]};
        if (dated.row->self->rate > 0 &&
            moment_parse(dated.row->cells[CELL_TIME], 0, &dated.moment_ns, NULL)) {
            g_array_append_val(rows, dated);
        }
    }
    g_array_sort(rows, compare_dates);
    return rows;
}

// A batch counts wholly in the bucket where it starts, so a longer batch gets a wider column.
static ChartColumn *column_of(GArray *columns, const DatedRow *dated, uint64_t bucket_ns)
{
    const Pfleet__Amount *amount = dated->row->self;
    ChartColumn *last =
        columns->len > 0 ? &g_array_index(columns, ChartColumn, columns->len - 1) : NULL;

    if (last != NULL && last->since_ns == dated->moment_ns) {
        return last;
    }
    if (last != NULL) {
        last->until_ns = MIN(last->until_ns, dated->moment_ns);
    }
    double covered_ns = (double)wide_value(amount->weight) / amount->rate * NS_PER_SECOND;
    double length = fmin(fmax(round(covered_ns / (double)bucket_ns), 1) * (double)bucket_ns,
                         (double)(INT64_MAX - dated->moment_ns) / 2);
    ChartColumn column = {dated->moment_ns, dated->moment_ns + (int64_t)length};

    g_array_append_val(columns, column);
    return &g_array_index(columns, ChartColumn, columns->len - 1);
}

Timechart timechart_lay_out(const Pfleet__Reply *reply, const Pfleet__Profile *profile)
{
    Timechart chart = {.lanes = g_array_new(false, false, sizeof(ChartLane))};
    g_autoptr(GArray) rows = sort_by_time(profile);

    choose_commands(&chart, profile);
    add_lanes(chart.lanes, reply);
    for (guint i = 0, lane = 0; i < rows->len; i++) {
        const DatedRow *dated = &g_array_index(rows, DatedRow, i);
        const Pfleet__Row *row = dated->row;
        if (!g_array_binary_search(chart.lanes, &(ChartLane){row->cells[CELL_HOST]}, compare_lanes,
                                   &lane)) {
            continue;
        }
        ChartColumn *column =
            column_of(g_array_index(chart.lanes, ChartLane, lane).columns, dated, reply->bucket_ns);
        double cores = cores_of(profile->unit, row->self->rate);
        double value = isnan(cores) ? row->self->rate : cores;
        column->values[band_of(&chart, row->cells[CELL_COMM])] += value;
        column->total += value;
        chart.peak = fmax(chart.peak, column->total);
    }
    return chart;
}

void timechart_clear(Timechart *chart)
{
    for (guint i = 0; i < chart->lanes->len; i++) {
        g_array_unref(g_array_index(chart->lanes, ChartLane, i).columns);
    }
    g_array_unref(chart->lanes);
}

#include "cli/local/counts_text.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/text/counters.h"
#include "formats/json/json.h"
#include "query/reply/figures.h"

static const CountsRow *row_at(const Counts *counts, guint index)
{
    return &g_array_index(counts->rows, CountsRow, index);
}

// The unit that perf shows the row in.
static PmuUnit unit_of(const CountsRow *row)
{
    if (row->pmu_unit.kept != NULL) {
        return row->pmu_unit;
    }
    return strcmp(row->unit, "ns") == 0 ? (PmuUnit){"ns", "msec", 1e6} : (PmuUnit){"count", "", 1};
}

static ShortText format_value(const CountsRow *row, bool grouped)
{
    uint64_t value = run_statistic_mean(&row->value);
    Sum per_shown = (Sum)unit_of(row).kept_per_shown;
    Sum hundredths = ((Sum)value * 100 + per_shown / 2) / per_shown;
    ShortText (*digits)(Sum) = grouped ? sum_format_grouped : sum_format;

    if (row->status != PFLEET__STATUS__COUNTED) {
        return short_printf("<%s>", counter_status_name(row->status));
    }
    return per_shown > 1
               ? short_printf("%s.%02d", digits(hundredths / 100).text, (int)(hundredths % 100))
               : digits(value);
}

static double error_percent(const RunStatistic *statistic)
{
    return 100 * run_statistic_error(statistic) / (double)MAX(run_statistic_mean(statistic), 1);
}

static double counted_percent(const CountsRow *row)
{
    return row->enabled_ns.sum > 0 ? percent_of(row->running_ns.sum, row->enabled_ns.sum) : 100;
}

static void print_row(FILE *file, const Counts *counts, const CountsRow *row,
                      const CountsStyle *style)
{
    g_autoptr(GString) line = g_string_new(NULL);
    DerivedMetric metric = counts_metric(counts, row);

    if (!isnan(style->interval_end_s)) {
        g_string_append_printf(line, "%16.9f ", style->interval_end_s);
    }
    if (row->cpu >= 0) {
        g_string_append_printf(line, "CPU%-5d", row->cpu);
    }
    g_string_append_printf(line, "%18s %-4s %-32s ", format_value(row, true).text,
                           unit_of(row).shown, row->event);
    if (isnan(metric.value)) {
        g_string_append_printf(line, "%37s", "");
    } else {
        g_string_append_printf(line, "# %*.*f%s %-26s", metric.is_percent ? 7 : 8, metric.decimals,
                               metric.value, metric.is_percent ? "%" : "", metric.unit);
    }
    if (row->value.runs > 1) {
        g_string_append_printf(line, " ( +-%6.2f%% )", error_percent(&row->value));
    }
    if (counted_percent(row) < 100) {
        g_string_append_printf(line, "  (%.2f%%)", counted_percent(row));
    }
    fprintf(file, "%s\n", g_strchomp(line->str));
}

static void print_readings(const Printer *printer, const Counts *counts)
{
    for (guint i = 0; i < counts->rows->len; i++) {
        const CountsRow *row = row_at(counts, i);
        if (row->status != PFLEET__STATUS__NOT_SUPPORTED) {
            fprintf(printer->file, "%s: %s%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", row->event,
                    row->cpu >= 0 ? short_printf("%d: ", row->cpu).text : "",
                    run_statistic_mean(&row->raw), run_statistic_mean(&row->enabled_ns),
                    run_statistic_mean(&row->running_ns));
        }
    }
    if (!printer->has_table) {
        printer_comment(printer, "Each line is EVENT: %sRAW ENABLED RUNNING",
                        counts->by_cpu ? "CPU: " : "");
        counter_print_legend(printer);
    }
}

static double seconds_of(const RunStatistic *statistic)
{
    return statistic->runs > 0 ? (double)run_statistic_mean(statistic) / 1e9 : NAN;
}

static void print_times(FILE *file, const Counts *counts)
{
    const RunStatistic *elapsed = &counts->elapsed_ns;

    if (elapsed->runs > 1) {
        fprintf(file, "\n%18.6f +- %.6f seconds time elapsed  ( +-%6.2f%% )\n\n",
                seconds_of(elapsed), run_statistic_error(elapsed) / 1e9, error_percent(elapsed));
    } else {
        fprintf(file, "\n%18.9f seconds time elapsed\n\n", seconds_of(elapsed));
    }
    if (counts->user_ns.runs > 0) {
        fprintf(file, "%18.9f seconds user\n%18.9f seconds sys\n\n", seconds_of(&counts->user_ns),
                seconds_of(&counts->system_ns));
    }
}

static void print_text(const Printer *printer, const Counts *counts, const CountsStyle *style)
{
    g_autofree char *subject = text_printable(style->subject);
    uint64_t runs = counts->elapsed_ns.runs;
    bool is_interval = !isnan(style->interval_end_s);

    if (style->verbose) {
        print_readings(printer, counts);
    }
    if (!is_interval) {
        fprintf(printer->file, "\n Performance counter stats for %s%s:\n\n", subject,
                runs > 1 ? short_printf(" (%" PRIu64 " runs)", runs).text : "");
    } else if (!printer->has_table) {
        fprintf(printer->file, "#           time %s%18s unit events\n",
                counts->by_cpu ? "CPU     " : "", "counts");
    }
    for (guint i = 0; i < counts->rows->len; i++) {
        print_row(printer->file, counts, row_at(counts, i), style);
    }
    if (!is_interval) {
        print_times(printer->file, counts);
    }
}

// [time] [CPU] value, unit, event, [deviation], time running, percent counted, metric, its unit
static void print_fields(FILE *file, const Counts *counts, const CountsRow *row,
                         const CountsStyle *style)
{
    const char *next = style->separator;
    const char *quote = strstr(row->event, next) != NULL && next[0] == ',' ? "\"" : "";
    DerivedMetric metric = counts_metric(counts, row);

    if (!isnan(style->interval_end_s)) {
        fprintf(file, "%.9f%s", style->interval_end_s, next);
    }
    if (row->cpu >= 0) {
        fprintf(file, "CPU%d%s", row->cpu, next);
    }
    fprintf(file, "%s%s%s%s%s%s%s%s", format_value(row, false).text, next, unit_of(row).shown, next,
            quote, row->event, quote, next);
    if (counts->elapsed_ns.runs > 1) {
        fprintf(file, "%.2f%%%s", row->value.runs > 1 ? error_percent(&row->value) : 0, next);
    }
    fprintf(file, "%" PRIu64 "%s%.2f%s%s%s%s\n", run_statistic_mean(&row->running_ns), next,
            counted_percent(row), next,
            isnan(metric.value) ? "" : short_printf("%.*f", metric.decimals, metric.value).text,
            next, isnan(metric.value) ? "" : metric.unit);
}

static json_t *mean_to_json(const RunStatistic *statistic, bool is_known)
{
    return is_known ? json_sum(run_statistic_mean(statistic)) : json_null();
}

static json_t *row_to_json(const Counts *counts, const CountsRow *row)
{
    json_t *object = json_object();
    bool was_read = row->status != PFLEET__STATUS__NOT_SUPPORTED;
    DerivedMetric metric = counts_metric(counts, row);

    json_put(object, "host", json_name(g_get_host_name()));
    json_put(object, "cpu", row->cpu >= 0 ? json_integer(row->cpu) : json_null());
    json_put(object, "status", json_string(counter_status_name(row->status)));
    json_put(object, "value", mean_to_json(&row->value, row->value.runs > 0));
    json_put(object, "raw", mean_to_json(&row->raw, was_read));
    json_put(object, "enabled_ns", mean_to_json(&row->enabled_ns, was_read));
    json_put(object, "running_ns", mean_to_json(&row->running_ns, was_read));
    json_put(object, "standard_error", json_number(run_statistic_error(&row->value)));
    json_put(object, "metric", json_number(metric.value));
    json_put(object, "metric_unit", isnan(metric.value) ? json_null() : json_name(metric.unit));
    return object;
}

// Takes the rows of one event, which stand together, from *index on.
static json_t *event_to_json(const Counts *counts, guint *index)
{
    const CountsRow *first = row_at(counts, *index);
    json_t *object = json_object();
    json_t *rows = json_array();
    bool was_counted = false;
    Sum total = 0;

    do {
        const CountsRow *row = row_at(counts, *index);
        json_array_append_new(rows, row_to_json(counts, row));
        total += run_statistic_mean(&row->value);
        was_counted |= row->value.runs > 0;
    } while (++*index < counts->rows->len &&
             row_at(counts, *index)->cpu > row_at(counts, *index - 1)->cpu &&
             strcmp(row_at(counts, *index)->event, first->event) == 0);
    json_put(object, "event", json_name(first->event));
    json_put(object, "unit", json_name(first->unit));
    json_put(object, "total", was_counted ? json_sum(total) : json_null());
    json_put(object, "rows", rows);
    return object;
}

static void print_json(const Printer *printer, const Counts *counts, const CountsStyle *style)
{
    json_t *object = json_local_members(style->subject, counts->since_ns);
    json_t *events = json_array();
    for (guint i = 0; i < counts->rows->len;) {
        json_array_append_new(events, event_to_json(counts, &i));
    }

    json_put(object, "runs", json_sum(counts->elapsed_ns.runs));
    json_put(object, "elapsed_seconds", json_number(seconds_of(&counts->elapsed_ns)));
    json_put(object, "user_seconds", json_number(seconds_of(&counts->user_ns)));
    json_put(object, "system_seconds", json_number(seconds_of(&counts->system_ns)));
    json_put(object, "events", events);
    json_print(printer->file, object);
}

void counts_text_print(Printer *printer, const Counts *counts, const CountsStyle *style)
{
    if (printer->format == FORMAT_JSON) {
        print_json(printer, counts, style);
    } else if (printer->format == FORMAT_TEXT) {
        print_text(printer, counts, style);
    }
    for (guint i = 0; printer->format == FORMAT_CSV && i < counts->rows->len; i++) {
        print_fields(printer->file, counts, row_at(counts, i), style);
    }
    printer->has_table = true;
}

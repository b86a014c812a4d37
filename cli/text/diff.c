#include "cli/text/diff.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/text/columns.h"
#include "query/reply/diff_result.h"
#include "query/reply/figures.h"
#include "query/reply/wording.h"

enum {
    FAILURES_NAMED_MAX = 3
};

// How an event's values are written.
typedef struct {
    DiffUnit csv;
    DiffUnit text;
    int places; // in text
} DiffNumberFormat;

static DiffNumberFormat choose_format(const Pfleet__Diff *diff, const Pfleet__EventDiff *event)
{
    DiffUnit unit = diff_unit(diff, event);
    DiffNumberFormat format = {.csv = unit, .text = unit};

    if (g_str_equal(unit.name.text, "ns")) {
        format.text = (DiffUnit){{"ms"}, 1.0 / NS_PER_MS};
    }
    if (event->is_per_host) {
        format.text.name = short_printf("%s per host", format.text.name.text);
    }
    // Five digits of the total leave two for a row of 0.1%.
    double total = fmax(event->total->base_value, event->total->new_value);
    format.places = (int)fmax(0, fmin(4 - floor(log10(total * format.text.factor)), 9));
    return format;
}

static ShortText format_value(const DiffNumberFormat *format, double value)
{
    return decimal_format(value * format->text.factor, format->places);
}

ShortText growth_format(double ratio)
{
    return isnan(ratio) ? (ShortText){"nothing"}
           : ratio >= 2 ? short_printf("%.*fx", ratio < 10 ? 2 : 0, ratio)
                        : short_printf("%+.1f%%", 100 * (ratio - 1));
}

static ShortText format_ratio(const Pfleet__Change *change)
{
    double ratio = change_ratio(change);

    if (!change_has_both_sides(change)) {
        return change->base_hosts > 0 ? (ShortText){"base only"} : (ShortText){"new only"};
    }
    return isnan(ratio)   ? (ShortText){""}
           : isinf(ratio) ? (ShortText){"new"}
           : ratio == 0   ? (ShortText){"gone"}
                          : growth_format(ratio);
}

// "1.204 to 1.310 cores per host, +8.8%"
static char *describe_change(const Pfleet__Change *change, const DiffNumberFormat *format)
{
    return g_strdup_printf("%s to %s %s, %s", format_value(format, change->base_value).text,
                           format_value(format, change->new_value).text, format->text.name.text,
                           format_ratio(change).text);
}

static void print_side(const Printer *printer, const char *title, const QueryResult *side)
{
    g_autofree char *hosts = reply_describe_hosts(side->reply, NULL);

    printer_comment(printer, "%s %s, %s; hosts: %s", title, side->source,
                    moment_format_range(side->reply->since_ns, side->reply->until_ns).text, hosts);
}

static char *describe_noise(const Pfleet__EventDiff *event)
{
    uint32_t base = event->total->base_hosts;
    uint32_t next = event->total->new_hosts;

    switch (event->noise) {
    case PFLEET__NOISE__PAIRED_HOSTS:
        return g_strdup_printf("and the spread of %u paired hosts", MIN(base, next));
    case PFLEET__NOISE__HOST_SPREAD:
        return g_strdup_printf("and the spread of %u and %u hosts", base, next);
    case PFLEET__NOISE__MEASURED_DRIFT:
        return g_strdup("and the drift between each side's batches");
    case PFLEET__NOISE__ASSUMED_DRIFT:
        return g_strdup("and an assumed drift, as each side is one host with few batches");
    default:
        return g_strdup("only, as each side is one total");
    }
}

static void print_sensitivity(const Printer *printer, const Pfleet__EventDiff *event)
{
    ShortText total = growth_format(event->total->detectable_ratio);

    if (isnan(event->typical_detectable_ratio)) {
        printer_comment(printer, "Could have shown: %s in the total", total.text);
        return;
    }
    printer_comment(printer,
                    "Could have shown: %s in the total, %s in a typical row of 1%% or more",
                    total.text, growth_format(event->typical_detectable_ratio).text);
}

static void print_summary(const Printer *printer, const Pfleet__EventDiff *event,
                          const DiffNumberFormat *format)
{
    g_autofree char *base = profile_describe(event->base_profile);
    g_autofree char *next = profile_describe(event->new_profile);
    g_autofree char *total = describe_change(event->total, format);
    g_autofree char *noise = describe_noise(event);

    printer_next_section(printer);
    printer_comment(printer, "Base samples: %s", base);
    printer_comment(printer, "New samples:  %s", next);
    printer_comment(printer, "Noise: sampling %s", noise);
    print_sensitivity(printer, event);
    printer_blank_comment(printer);
    printer_comment(printer, "Total: %s, %s", total,
                    event->total->is_significant ? "significant" : "within the noise");
    printer_comment(printer, "Rows: %s of %s changed significantly",
                    sum_format(event->significant_count).text, sum_format(event->row_count).text);
    printer_blank_comment(printer);
}

static void add_value(Table *table, const DiffNumberFormat *format, double value, uint32_t hosts)
{
    table_add_number(table, value * format->csv.factor,
                     hosts > 0 ? format_value(format, value).text : "-");
}

// Adds the cells from the verdict to the ratio.
static void add_change(Table *table, const Pfleet__Change *change, const DiffNumberFormat *format)
{
    double difference = (change->new_value - change->base_value) * format->text.factor;
    double ratio = change_ratio(change);
    const char *direction = difference > 0 ? "grew" : "shrank";

    table_add(table, change->is_significant ? direction : "",
              change->is_significant ? "true" : "false");
    add_value(table, format, change->base_value, change->base_hosts);
    add_value(table, format, change->new_value, change->new_hosts);
    table_add_word(table, change_has_both_sides(change)
                              ? short_printf("%+.*f", format->places, difference).text
                              : "-");
    table_add(table, format_ratio(change).text,
              isfinite(ratio) ? short_printf("%.6g", ratio).text : "");
}

static void print_event(Printer *printer, const Pfleet__Reply *reply,
                        const Pfleet__EventDiff *event)
{
    static const Column columns[] = {
        {"event"},           {"unit"},       {"significant", "Verdict", COLUMN_WORD},
        {"base", "Base"},    {"new", "New"}, {NULL, "Delta"},
        {"ratio", "Change"},
    };
    g_autoptr(Table) table = table_new(printer, TABLE_RULED);
    DiffNumberFormat format = choose_format(reply->diff, event);

    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        table_add_column(table, columns[i]);
    }
    table_add_key_columns(table, reply);
    for (size_t i = 0; i < event->n_rows; i++) {
        const Pfleet__Change *change = event->rows[i];
        table_set_text_style(table, !change->is_significant                  ? TEXT_PLAIN
                                    : change->new_value > change->base_value ? TEXT_RED
                                                                             : TEXT_GREEN);
        table_add_name(table, event->new_profile->event);
        table_add_word(table, format.csv.name.text);
        add_change(table, change, &format);
        table_add_key_cells(table, reply, change->cells, &change->kind);
    }
    print_summary(printer, event, &format);
    table_print(table);
}

void diff_print(Printer *printer, const QueryResult *result, const QueryResult *base)
{
    static const char *const bases[] = {
        [PFLEET__BASIS__RATES] = "per host and second",
        [PFLEET__BASIS__COMMAND_TOTALS] = "totals of two recordings of a command",
        [PFLEET__BASIS__HOST_TOTALS] = "totals per host, as the data has no duration",
    };
    const Pfleet__Diff *diff = result->reply->diff;

    print_side(printer, "Base:", base);
    print_side(printer, "New: ", result);
    printer_comment(printer, "Compared: %s%s", bases[diff->basis],
                    diff->children ? "; functions with their callees" : "");
    for (size_t i = 0; i < diff->n_events; i++) {
        print_event(printer, result->reply, diff->events[i]);
    }
}

static char *describe_growth(const Pfleet__Diff *diff, const Pfleet__EventDiff *event,
                             const Pfleet__Change *change)
{
    g_autoptr(GString) name = g_string_new(change == event->total ? "the total " : NULL);
    DiffNumberFormat format = choose_format(diff, event);
    g_autofree char *figures = describe_change(change, &format);

    for (size_t i = 0; i < change->n_cells; i++) {
        g_string_append_printf(name, "%s ", *change->cells[i] ? change->cells[i] : UNKNOWN_NAME);
    }
    return g_strdup_printf("%s(%s: %s)", name->str, event->new_profile->event, figures);
}

char *diff_describe_failure(const Pfleet__Reply *reply)
{
    const Pfleet__Diff *diff = reply->diff;
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < diff->n_events; i++) {
        const Pfleet__EventDiff *event = diff->events[i];
        if (event->total->fails_gate) {
            g_ptr_array_add(reasons, describe_growth(diff, event, event->total));
        }
        for (size_t j = 0; j < event->n_failing_rows; j++) {
            g_ptr_array_add(reasons, describe_growth(diff, event, event->failing_rows[j]));
        }
    }
    g_autofree char *list = text_summary((char **)reasons->pdata, reasons->len, FAILURES_NAMED_MAX);
    return g_strdup_printf("the gate fails, for significant growth above %g%% in %s",
                           diff->gate->percent, list);
}

#include "cli/text/diff.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/text/meaning.h"
#include "formats/json/json.h"

enum {
    FAILURES_NAMED_MAX = 3
};

// What an event's values are given in.
typedef struct {
    Short unit; // for programs
    double factor;
    Short words; // for people
    double text_factor;
    int places;
} Scale;

static Scale scale_of(const EventDiff *event)
{
    const char *unit = event->pair.profiles[SIDE_NEW]->unit;
    bool is_time = !isnan(cores_of(unit, 1));
    Scale scale = {.words = short_printf("%s", is_time ? "ms" : unit),
                   .text_factor = is_time ? 1.0 / NS_PER_MS : 1};

    scale.unit = pair_unit(&event->pair, &scale.factor);
    if (sides_basis(event->pair.sides) == BASIS_RATE) {
        scale.text_factor = scale.factor;
        scale.words = scale.unit;
    }
    if (pair_is_per_host(&event->pair)) {
        scale.words = short_printf("%s per host", scale.words.text);
    }
    // Five digits of the total leave two for a row of 0.1%.
    double total = fmax(event->total.values[SIDE_BASE], event->total.values[SIDE_NEW]);
    scale.places = (int)fmax(0, fmin(4 - floor(log10(total * scale.text_factor)), 9));
    return scale;
}

static Short format_value(const Scale *scale, double value)
{
    return decimal_format(value * scale->text_factor, scale->places);
}

Short growth_format(double ratio)
{
    return isnan(ratio) ? (Short){"nothing"}
           : ratio >= 2 ? short_printf("%.*fx", ratio < 10 ? 2 : 0, ratio)
                        : short_printf("%+.1f%%", 100 * (ratio - 1));
}

static Short format_ratio(const Change *change)
{
    double ratio = change_ratio(change);

    if (!change_has_both_sides(change)) {
        return change->host_counts[SIDE_BASE] > 0 ? (Short){"base only"} : (Short){"new only"};
    }
    return isnan(ratio)   ? (Short){""}
           : isinf(ratio) ? (Short){"new"}
           : ratio == 0   ? (Short){"gone"}
                          : growth_format(ratio);
}

// "1.204 to 1.310 cores per host, +8.8%"
static char *describe_change(const Change *change, const Scale *scale)
{
    return g_strdup_printf("%s to %s %s, %s", format_value(scale, change->values[SIDE_BASE]).text,
                           format_value(scale, change->values[SIDE_NEW]).text, scale->words.text,
                           format_ratio(change).text);
}

static size_t count_shown(const EventDiff *event, uint32_t top)
{
    return top > 0 ? MIN(top, event->rows->len) : event->rows->len;
}

static void print_side(const Canvas *canvas, const char *title, const Answer *answer)
{
    g_autofree char *hosts = answer_describe_hosts(answer, NULL);

    canvas_comment(canvas, "%s %s, %s; hosts: %s", title, answer->source,
                   moment_format_range(answer->reply->since_ns, answer->reply->until_ns).text,
                   hosts);
}

static const char *const noise_names[] = {
    [NOISE_SAMPLING] = "sampling", [NOISE_GUESSED_DRIFT] = "assumed_drift", [NOISE_DRIFT] = "drift",
    [NOISE_HOSTS] = "hosts",       [NOISE_PAIRED_HOSTS] = "hosts",
};

static char *describe_noise(const EventDiff *event)
{
    size_t base = event->total.host_counts[SIDE_BASE];
    size_t next = event->total.host_counts[SIDE_NEW];

    switch (event->noise) {
    case NOISE_PAIRED_HOSTS:
        return g_strdup_printf("and the spread of %zu paired hosts", MIN(base, next));
    case NOISE_HOSTS:
        return g_strdup_printf("and the spread of %zu and %zu hosts", base, next);
    case NOISE_DRIFT:
        return g_strdup("and the drift between each side's batches");
    case NOISE_GUESSED_DRIFT:
        return g_strdup("and an assumed drift, as each side is one host with few batches");
    default:
        return g_strdup("only, as each side is one total");
    }
}

static void print_sensitivity(const Canvas *canvas, const EventDiff *event)
{
    Short total = growth_format(event->total.detectable_ratio);

    if (isnan(event->typical_detectable_ratio)) {
        canvas_comment(canvas, "Could have shown: %s in the total", total.text);
        return;
    }
    canvas_comment(canvas, "Could have shown: %s in the total, %s in a typical row of 1%% or more",
                   total.text, growth_format(event->typical_detectable_ratio).text);
}

static void print_summary(const Canvas *canvas, const EventDiff *event, const Scale *scale)
{
    g_autofree char *base = profile_describe(event->pair.profiles[SIDE_BASE]);
    g_autofree char *next = profile_describe(event->pair.profiles[SIDE_NEW]);
    g_autofree char *total = describe_change(&event->total, scale);
    g_autofree char *noise = describe_noise(event);
    size_t count = 0;

    while (count < event->rows->len && g_array_index(event->rows, Change, count).is_significant) {
        count++;
    }
    canvas_next_section(canvas);
    canvas_comment(canvas, "Base samples: %s", base);
    canvas_comment(canvas, "New samples:  %s", next);
    canvas_comment(canvas, "Noise: sampling %s", noise);
    print_sensitivity(canvas, event);
    canvas_blank_comment(canvas);
    canvas_comment(canvas, "Total: %s, %s", total,
                   event->total.is_significant ? "significant" : "within the noise");
    canvas_comment(canvas, "Rows: %zu of %u changed significantly", count, event->rows->len);
    canvas_blank_comment(canvas);
}

static void add_row(Table *table, const EventDiff *event, const Change *change, const Scale *scale)
{
    double difference = change->values[SIDE_NEW] - change->values[SIDE_BASE];
    double ratio = change_ratio(change);
    const char *verdict = !change->is_significant ? "" : difference > 0 ? "grew" : "shrank";

    table_set_ink(table, !change->is_significant ? INK_PLAIN
                         : difference > 0        ? INK_RED
                                                 : INK_GREEN);
    table_add_name(table, event->pair.profiles[SIDE_NEW]->event);
    table_add_word(table, scale->unit.text);
    table_add(table, verdict, change->is_significant ? "true" : "false");
    for (Side side = 0; side < SIDE_COUNT; side++) {
        table_add_number(
            table, change->values[side] * scale->factor,
            change->host_counts[side] > 0 ? format_value(scale, change->values[side]).text : "-");
    }
    table_add_word(table,
                   change_has_both_sides(change)
                       ? short_printf("%+.*f", scale->places, difference * scale->text_factor).text
                       : "-");
    table_add(table, format_ratio(change).text,
              isfinite(ratio) ? short_printf("%.6g", ratio).text : "");
    table_add_key_cells(table, event->pair.sides->answers[SIDE_NEW].reply, change->cells,
                        &change->kind);
}

static void print_event(Canvas *canvas, const EventDiff *event, uint32_t top)
{
    static const Column columns[] = {
        {"event"},           {"unit"},       {"significant", "Verdict", COLUMN_WORD},
        {"base", "Base"},    {"new", "New"}, {NULL, "Delta"},
        {"ratio", "Change"},
    };
    g_autoptr(Table) table = table_new(canvas, TABLE_RULED);
    Scale scale = scale_of(event);

    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        table_add_column(table, columns[i]);
    }
    table_add_key_columns(table, event->pair.sides->answers[SIDE_NEW].reply);
    for (size_t i = 0; i < count_shown(event, top); i++) {
        add_row(table, event, &g_array_index(event->rows, Change, i), &scale);
    }
    print_summary(canvas, event, &scale);
    table_print(table);
}

static json_t *put_change(json_t *object, const Change *change, const Scale *scale)
{
    json_put(object, "base", json_number(change->values[SIDE_BASE] * scale->factor));
    json_put(object, "new", json_number(change->values[SIDE_NEW] * scale->factor));
    json_put(object, "ratio", json_number(change_ratio(change)));
    json_put(object, "significant", json_boolean(change->is_significant));
    json_put(object, "base_samples", json_sum(change->samples[SIDE_BASE]));
    json_put(object, "new_samples", json_sum(change->samples[SIDE_NEW]));
    json_put(object, "base_hosts", json_sum(change->host_counts[SIDE_BASE]));
    json_put(object, "new_hosts", json_sum(change->host_counts[SIDE_NEW]));
    json_put(object, "detectable_ratio", json_number(change->detectable_ratio));
    json_put(object, "fails_gate", json_boolean(change->fails_gate));
    return object;
}

static void stream_event(JsonStream *stream, const EventDiff *event, uint32_t top)
{
    const Pfleet__Reply *reply = event->pair.sides->answers[SIDE_NEW].reply;
    Scale scale = scale_of(event);
    json_t *object = json_object();

    json_put(object, "event", json_name(event->pair.profiles[SIDE_NEW]->event));
    json_put_meaning(object, event->pair.profiles[SIDE_NEW]->meaning);
    json_put(object, "unit", json_name(scale.unit.text));
    json_put(object, "base_hosts", json_sum(event->total.host_counts[SIDE_BASE]));
    json_put(object, "new_hosts", json_sum(event->total.host_counts[SIDE_NEW]));
    json_put(object, "paired", json_boolean(event->noise == NOISE_PAIRED_HOSTS));
    json_put(object, "noise", json_string(noise_names[event->noise]));
    json_put(object, "typical_detectable_ratio", json_number(event->typical_detectable_ratio));
    json_put(object, "total", put_change(json_object(), &event->total, &scale));
    json_stream_open(stream, object, "rows");
    for (size_t i = 0; i < count_shown(event, top) && !ferror(stream->file); i++) {
        const Change *row = &g_array_index(event->rows, Change, i);
        json_stream_add(stream, put_change(json_key_cells(reply, row->cells), row, &scale));
    }
    json_stream_close(stream);
}

static void print_json(const Canvas *canvas, const Diff *diff, uint32_t top)
{
    json_t *object = json_outer_members(&diff->sides->answers[SIDE_NEW]);
    JsonStream stream = {canvas->file};

    for (size_t i = 0; i < diff->notices->len; i++) {
        json_array_append_new(json_object_get(object, "notices"),
                              json_name(diff->notices->pdata[i]));
    }
    json_put(object, "base", json_outer_members(&diff->sides->answers[SIDE_BASE]));
    json_put(object, "basis",
             json_string(sides_basis(diff->sides) == BASIS_RATE ? "rate" : "total"));
    json_put(object, "gate_failed",
             isnan(diff->options.gate_percent) ? json_null() : json_boolean(diff->failure_count));
    json_stream_open(&stream, object, "events");
    for (size_t i = 0; i < diff->events->len; i++) {
        stream_event(&stream, &g_array_index(diff->events, EventDiff, i), top);
    }
    json_stream_close(&stream);
}

void render_diff(Canvas *canvas, const Diff *diff, uint32_t top)
{
    if (canvas->format == FORMAT_JSON) {
        print_json(canvas, diff, top);
        return;
    }
    print_side(canvas, "Base:", &diff->sides->answers[SIDE_BASE]);
    print_side(canvas, "New: ", &diff->sides->answers[SIDE_NEW]);
    canvas_comment(canvas, "Compared: %s%s", sides_describe_basis(diff->sides),
                   diff->options.children ? "; functions with their callees" : "");
    for (size_t i = 0; i < diff->events->len; i++) {
        print_event(canvas, &g_array_index(diff->events, EventDiff, i), top);
    }
}

static char *describe_growth(const EventDiff *event, const Change *change)
{
    size_t key_count = event->pair.sides->answers[SIDE_NEW].reply->n_keys;
    g_autoptr(GString) name = g_string_new(change->cells != NULL ? NULL : "the total ");
    Scale scale = scale_of(event);
    g_autofree char *figures = describe_change(change, &scale);

    for (size_t i = 0; change->cells != NULL && i < key_count; i++) {
        g_string_append_printf(name, "%s ", *change->cells[i] ? change->cells[i] : UNKNOWN_NAME);
    }
    return g_strdup_printf("%s(%s: %s)", name->str, event->pair.profiles[SIDE_NEW]->event, figures);
}

char *diff_describe_failure(const Diff *diff)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < diff->events->len; i++) {
        const EventDiff *event = &g_array_index(diff->events, EventDiff, i);
        for (size_t j = 0; j <= event->rows->len; j++) {
            const Change *change =
                j > 0 ? &g_array_index(event->rows, Change, j - 1) : &event->total;
            if (change->fails_gate) {
                g_ptr_array_add(reasons, describe_growth(event, change));
            }
        }
    }
    g_autofree char *list = text_summary((char **)reasons->pdata, reasons->len, FAILURES_NAMED_MAX);
    return g_strdup_printf("the gate fails, for significant growth above %g%% in %s",
                           diff->options.gate_percent, list);
}

#include "cli/text/profile.h"

#include <math.h>

#include "cli/text/meaning.h"
#include "formats/json/json.h"

void profile_print_summary(const Canvas *canvas, const Pfleet__Profile *profile)
{
    g_autofree char *summary = profile_describe(profile);

    canvas_next_section(canvas);
    canvas_comment(canvas, "Samples: %s", summary);
}

void profile_print_table(Canvas *canvas, Table *table, const ProfileStyle *style)
{
    canvas_blank_comment(canvas);
    table_print(table);
    if (table_is_empty(table) && style->percent_limit > 0) {
        canvas_comment(canvas, "No row reaches %g%%; lower --percent-limit to see some.",
                       style->percent_limit);
    }
}

double profile_percent(const Pfleet__Profile *profile, const Pfleet__Amount *amount)
{
    return percent_of(wide_value(amount->weight), wide_value(profile->total->weight));
}

static const Pfleet__Amount *ranked_amount(const Pfleet__Row *row, const ProfileStyle *style)
{
    return style->children ? row->children : row->self;
}

bool profile_shows(const Pfleet__Profile *profile, const Pfleet__Row *row,
                   const ProfileStyle *style)
{
    return profile_percent(profile, ranked_amount(row, style)) >= style->percent_limit;
}

static bool has_cores(const Pfleet__Profile *profile)
{
    return cores_of(profile->unit, profile->total->rate) > 0;
}

static double row_cores(const Pfleet__Profile *profile, const Pfleet__Row *row,
                        const ProfileStyle *style)
{
    return has_cores(profile) ? cores_of(profile->unit, ranked_amount(row, style)->rate) : NAN;
}

static void add_columns(Table *table, const Pfleet__Reply *reply, const Pfleet__Profile *profile,
                        const ProfileStyle *style)
{
    table_add_column(table, (Column){"event"});
    if (style->children) {
        table_add_column(table, (Column){"children_percent", "Children", COLUMN_HEAT});
    }
    table_add_column(table,
                     (Column){"percent", style->children ? "Self" : "Overhead", COLUMN_HEAT, 8});
    table_add_column(table,
                     (Column){"cores", has_cores(profile) ? load_heading(profile->event) : NULL,
                              COLUMN_NUMBER, 6});
    table_add_column(table, (Column){"samples", style->samples ? "Samples" : NULL});
    table_add_column(table, (Column){"period"});
    table_add_key_columns(table, reply);
    table_add_meaning_column(table, reply);
}

static void add_row(Table *table, const Pfleet__Reply *reply, const Pfleet__Profile *profile,
                    const Pfleet__Row *row, const ProfileStyle *style)
{
    table_add_name(table, profile->event);
    if (style->children) {
        table_add_percent(table, profile_percent(profile, row->children));
    }
    table_add_percent(table, profile_percent(profile, row->self));
    table_add_cores(table, row_cores(profile, row, style));
    table_add_word(table, sum_format(row->self->samples).text);
    table_add_count(table, wide_value(row->self->weight));
    table_add_key_cells(table, reply, row->cells, &row->kind);
    table_add_meaning_cell(table, profile->meaning);
}

// Rows come heaviest first, so those that are shown are the first.
static size_t count_shown(const Pfleet__Profile *profile, const ProfileStyle *style)
{
    size_t count = 0;

    while (count < profile->n_rows && profile_shows(profile, profile->rows[count], style)) {
        count++;
    }
    return count;
}

static void print_profile(Canvas *canvas, const Pfleet__Reply *reply,
                          const Pfleet__Profile *profile, const ProfileStyle *style)
{
    g_autoptr(Table) table = table_new(canvas, TABLE_RULED);
    size_t count = count_shown(profile, style);

    add_columns(table, reply, profile, style);
    for (size_t i = 0; i < count; i++) {
        add_row(table, reply, profile, profile->rows[i], style);
    }
    profile_print_summary(canvas, profile);
    profile_print_table(canvas, table, style);
}

static json_t *row_to_json(const Pfleet__Reply *reply, const Pfleet__Profile *profile,
                           const Pfleet__Row *row, const ProfileStyle *style)
{
    json_t *object = json_key_cells(reply, row->cells);

    json_put(object, "samples", json_sum(row->self->samples));
    json_put(object, "period", json_sum(wide_value(row->self->weight)));
    json_put(object, "percent", json_percent(profile_percent(profile, row->self)));
    if (style->children) {
        json_put(object, "children_percent", json_percent(profile_percent(profile, row->children)));
    }
    json_put_load(object, "", profile, row_cores(profile, row, style));
    return object;
}

static void print_json(const Canvas *canvas, const Answer *answer, const ProfileStyle *style)
{
    const Pfleet__Reply *reply = answer->reply;
    JsonStream stream = json_open_answer(canvas, answer, "events");

    for (size_t i = 0; i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        size_t count = count_shown(profile, style);

        json_open_profile(&stream, profile);
        for (size_t j = 0; j < count && !ferror(canvas->file); j++) {
            json_stream_add(&stream, row_to_json(reply, profile, profile->rows[j], style));
        }
        json_stream_close(&stream);
    }
    json_stream_close(&stream);
}

void render_profiles(Canvas *canvas, const Answer *answer, const ProfileStyle *style)
{
    const Pfleet__Reply *reply = answer->reply;

    if (canvas->format == FORMAT_JSON) {
        print_json(canvas, answer, style);
        return;
    }
    answer_print_source(canvas, answer);
    answer_print_hosts(canvas, answer, NULL);
    for (size_t i = 0; i < reply->n_profiles; i++) {
        print_profile(canvas, reply, reply->profiles[i], style);
    }
}

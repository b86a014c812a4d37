#include "cli/text/outliers.h"

#include <math.h>

#include "base/text.h"
#include "cli/text/diff.h"
#include "cli/text/profile.h"
#include "formats/json/json.h"

enum {
    GROUPS_NAMED_MAX = 6,
    CAUSES_SHOWN_MAX = 5, // in text
};

static bool is_judged(const PeerGroup *group)
{
    return group->hosts->len >= OUTLIER_GROUP_MIN;
}

char *peers_describe(const Peers *peers, bool are_judged)
{
    const GPtrArray *groups = peers_groups(peers);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < groups->len; i++) {
        const PeerGroup *group = groups->pdata[i];
        if (is_judged(group) == are_judged) {
            g_ptr_array_add(names, g_strdup_printf("%s (%u)", group->name, group->hosts->len));
        }
    }
    return names->len > 0 ? text_summary((char **)names->pdata, names->len, GROUPS_NAMED_MAX)
                          : NULL;
}

static size_t count_shown(const OutlierReport *report)
{
    return MIN(report->top ?: SIZE_MAX, report->outliers->len);
}

static Short format_load(const Pfleet__Profile *profile, double rate)
{
    double cores = cores_of(profile->unit, rate);

    return isnan(cores) ? rate_format(rate)
                        : short_printf("%.2f %s", cores, load_name(profile->event));
}

static void print_heading(const Canvas *canvas, const Pfleet__Reply *reply, const Outlier *outlier)
{
    const Pfleet__Profile *profile = reply->profiles[0];

    canvas_next_section(canvas);
    canvas_comment(canvas, "%s: score %.1f among %s", reply->hosts[outlier->host], outlier->score,
                   outlier->group->name);
    if (outlier->rate > 0) {
        canvas_comment(canvas, "  load%s: %s; peers %s", outlier->has_odd_load ? " (unusual)" : "",
                       format_load(profile, outlier->rate).text,
                       format_load(profile, outlier->peer_rate).text);
    }
    for (size_t i = 0; i < outlier->differences->len; i++) {
        const Difference *difference = &g_array_index(outlier->differences, Difference, i);
        canvas_comment(canvas, "  %s%s%s: %s; peers %s", difference->key,
                       *difference->exe != '\0' ? " of " : "", difference->exe, difference->value,
                       difference->peer_value);
    }
    canvas_blank_comment(canvas);
}

static Table *new_table(Canvas *canvas, const Pfleet__Reply *reply)
{
    Table *table = table_new(canvas, TABLE_PLAIN);

    table_add_column(table, (Column){"host"});
    table_add_column(table, (Column){"score"});
    table_add_column(table, (Column){"percent", "Here", COLUMN_HEAT, 8});
    table_add_column(table, (Column){"peer_percent", "Peers", COLUMN_NUMBER, 7});
    table_add_key_columns(table, reply);
    return table;
}

static void print_outlier(Canvas *canvas, const Pfleet__Reply *reply, const Outlier *outlier)
{
    g_autoptr(Table) table = new_table(canvas, reply);
    size_t count =
        MIN(outlier->causes->len, canvas->format == FORMAT_TEXT ? CAUSES_SHOWN_MAX : ~0U);

    for (size_t i = 0; i < count; i++) {
        const Cause *cause = &g_array_index(outlier->causes, Cause, i);
        table_add_name(table, reply->hosts[outlier->host]);
        table_add_word(table, decimal_format(outlier->score, 1).text);
        table_add_percent(table, cause->percent);
        table_add_percent(table, cause->peer_percent);
        table_add_key_cells(table, reply, cause->row->cells, &cause->row->kind);
    }
    print_heading(canvas, reply, outlier);
    table_print(table);
    if (count < outlier->causes->len) {
        canvas_comment(canvas, "and %zu more; --json has them all", outlier->causes->len - count);
    }
}

static json_t *causes_to_json(const Pfleet__Reply *reply, const GArray *causes)
{
    json_t *array = json_array();

    for (size_t i = 0; i < causes->len; i++) {
        const Cause *cause = &g_array_index(causes, Cause, i);
        json_t *object = json_key_cells(reply, cause->row->cells);
        json_put(object, "percent", json_percent(cause->percent));
        json_put(object, "peer_percent", json_percent(cause->peer_percent));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *differences_to_json(const GArray *differences)
{
    json_t *array = json_array();

    for (size_t i = 0; i < differences->len; i++) {
        const Difference *difference = &g_array_index(differences, Difference, i);
        json_t *object = json_object();
        json_put(object, "key", json_name(difference->key));
        json_put(object, "exe", json_name(difference->exe));
        json_put(object, "value", json_name(difference->value));
        json_put(object, "peer_value", json_name(difference->peer_value));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *outlier_to_json(const Pfleet__Reply *reply, const Outlier *outlier)
{
    const char *unit = reply->profiles[0]->unit;
    json_t *object = json_object();

    json_put(object, "host", json_name(reply->hosts[outlier->host]));
    json_put(object, "score", json_number(round(outlier->score * 10) / 10));
    json_put(object, "group", json_name(outlier->group->name));
    json_put_load(object, "", reply->profiles[0], cores_of(unit, outlier->rate ?: NAN));
    json_put_load(object, "peer_", reply->profiles[0], cores_of(unit, outlier->peer_rate ?: NAN));
    json_put(object, "unusual_load", json_boolean(outlier->has_odd_load));
    json_put(object, "differences", differences_to_json(outlier->differences));
    json_put(object, "rows", causes_to_json(reply, outlier->causes));
    return object;
}

static json_t *groups_to_json(const OutlierReport *report)
{
    const GPtrArray *groups = peers_groups(report->peers);
    json_t *array = json_array();

    for (size_t i = 0; i < groups->len; i++) {
        const PeerGroup *group = groups->pdata[i];
        const Sensitivity *sensitivity = &g_array_index(report->sensitivities, Sensitivity, i);
        json_t *object = json_object();
        json_put(object, "group", json_name(group->name));
        json_put(object, "size", json_sum(group->hosts->len));
        json_put(object, "judged", json_boolean(is_judged(group)));
        json_put(object, "detectable_load_ratio", json_number(sensitivity->load_ratio));
        json_put(object, "detectable_row_ratio", json_number(sensitivity->row_ratio));
        json_put(object, "heavy_tails", json_boolean(sensitivity->has_heavy_tails));
        json_array_append_new(array, object);
    }
    return array;
}

static void print_json(const Canvas *canvas, const OutlierReport *report)
{
    const Pfleet__Reply *reply = report->answer->reply;
    json_t *object = json_outer_members(report->answer);
    json_t *outliers = json_array();

    for (size_t i = 0; i < count_shown(report); i++) {
        json_array_append_new(outliers,
                              outlier_to_json(reply, &g_array_index(report->outliers, Outlier, i)));
    }
    json_put(object, "event", json_name(reply->profiles[0]->event));
    json_put(object, "groups", groups_to_json(report));
    json_put(object, "outliers", outliers);
    json_print(canvas->file, object);
}

static void print_sensitivities(const Canvas *canvas, const OutlierReport *report)
{
    const GPtrArray *groups = peers_groups(report->peers);
    size_t count = 0;

    for (size_t i = 0; i < groups->len && count < GROUPS_NAMED_MAX; i++) {
        const PeerGroup *group = groups->pdata[i];
        const Sensitivity *sensitivity = &g_array_index(report->sensitivities, Sensitivity, i);
        if (is_judged(group)) {
            canvas_comment(canvas, "Could have shown in %s: %s in load, %s in a row of %g%%%s",
                           group->name, growth_format(sensitivity->load_ratio).text,
                           growth_format(sensitivity->row_ratio).text, 100 * OUTLIER_EXAMPLE_PART,
                           sensitivity->has_heavy_tails ? "; its spread has heavy tails" : "");
            count++;
        }
    }
}

void render_outliers(Canvas *canvas, const OutlierReport *report)
{
    const Pfleet__Reply *reply = report->answer->reply;
    g_autofree char *groups = peers_describe(report->peers, true);

    if (canvas->format == FORMAT_JSON) {
        print_json(canvas, report);
        return;
    }
    answer_print_source(canvas, report->answer);
    answer_print_hosts(canvas, report->answer, NULL);
    profile_print_summary(canvas, reply->profiles[0]);
    canvas_comment(canvas, "Peers: %s", groups ?: "too few to judge");
    print_sensitivities(canvas, report);
    if (groups != NULL) {
        canvas_comment(canvas, "Outliers: %s",
                       report->outliers->len > 0 ? sum_format(report->outliers->len).text : "none");
    }
    if (canvas->format == FORMAT_CSV) {
        g_autoptr(Table) headings = new_table(canvas, reply);
        table_print(headings);
    }
    canvas->has_table = true;
    for (size_t i = 0; i < count_shown(report); i++) {
        print_outlier(canvas, reply, &g_array_index(report->outliers, Outlier, i));
    }
}

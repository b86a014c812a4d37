#include "formats/json/outliers.h"

#include <math.h>

#include "formats/json/json.h"
#include "query/reply/figures.h"

static json_t *rows_to_json(const Pfleet__Reply *reply, const Pfleet__Outlier *outlier)
{
    json_t *array = json_array();

    for (size_t i = 0; i < outlier->n_rows; i++) {
        const Pfleet__OutlierRow *row = outlier->rows[i];
        json_t *object = json_key_cells(reply, row->cells);
        json_put(object, "percent", json_percent(row->percent));
        json_put(object, "peer_percent", json_percent(row->peer_percent));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *differences_to_json(const Pfleet__Outlier *outlier)
{
    json_t *array = json_array();

    for (size_t i = 0; i < outlier->n_differences; i++) {
        const Pfleet__HostDifference *difference = outlier->differences[i];
        json_t *object = json_object();
        json_put(object, "key", json_name(difference->key));
        json_put(object, "exe", json_name(difference->exe));
        json_put(object, "value", json_name(difference->value));
        json_put(object, "peer_value", json_name(difference->peer_value));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *outlier_to_json(const Pfleet__Reply *reply, const Pfleet__Outlier *outlier)
{
    const Pfleet__Profile *profile = reply->outliers->profile;
    json_t *object = json_object();

    json_put(object, "host", json_name(outlier->host));
    json_put(object, "score", json_number(round(outlier->score * 10) / 10));
    json_put(object, "group", json_name(outlier->group));
    json_put_load(object, "", profile, cores_of(profile->unit, outlier->rate ?: NAN));
    json_put_load(object, "peer_", profile, cores_of(profile->unit, outlier->peer_rate ?: NAN));
    json_put(object, "unusual_load", json_boolean(outlier->has_unusual_load));
    json_put(object, "differences", differences_to_json(outlier));
    json_put(object, "rows", rows_to_json(reply, outlier));
    return object;
}

static json_t *groups_to_json(const Pfleet__Outliers *outliers)
{
    json_t *array = json_array();

    for (size_t i = 0; i < outliers->n_groups; i++) {
        const Pfleet__PeerGroup *group = outliers->groups[i];
        json_t *object = json_object();
        json_put(object, "group", json_name(group->name));
        json_put(object, "size", json_sum(group->size));
        json_put(object, "judged", json_boolean(group->is_judged));
        json_put(object, "detectable_load_ratio", json_number(group->detectable_load_ratio));
        json_put(object, "detectable_row_ratio", json_number(group->detectable_row_ratio));
        json_put(object, "heavy_tails", json_boolean(group->has_heavy_tails));
        json_array_append_new(array, object);
    }
    return array;
}

void json_write_outliers(FILE *file, const QueryResult *result)
{
    const Pfleet__Outliers *outliers = result->reply->outliers;
    json_t *object = json_outer_members(result);
    json_t *hosts = json_array();

    for (size_t i = 0; i < outliers->n_hosts; i++) {
        json_array_append_new(hosts, outlier_to_json(result->reply, outliers->hosts[i]));
    }
    json_put(object, "event", json_name(outliers->profile->event));
    json_put(object, "groups", groups_to_json(outliers));
    json_put(object, "outliers", hosts);
    json_print(file, object);
}

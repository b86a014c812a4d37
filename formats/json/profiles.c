#include "formats/json/profiles.h"

#include "formats/json/json.h"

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
    json_put_load(object, "", profile, profile_row_cores(profile, row, style));
    return object;
}

void json_write_profiles(FILE *file, const QueryResult *result, const ProfileStyle *style)
{
    const Pfleet__Reply *reply = result->reply;
    JsonStream stream = json_open_result(file, result, "events");

    for (size_t i = 0; i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        size_t count = profile_count_shown(profile, style);

        json_open_profile(&stream, profile);
        for (size_t j = 0; j < count && !ferror(file); j++) {
            json_stream_add(&stream, row_to_json(reply, profile, profile->rows[j], style));
        }
        json_stream_close(&stream);
    }
    json_stream_close(&stream);
}

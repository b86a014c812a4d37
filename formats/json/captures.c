#include "formats/json/captures.h"

#include "formats/json/json.h"

static json_t *capture_to_json(const Pfleet__CaptureStatus *capture)
{
    json_t *object = json_object();

    json_put(object, "capture", json_name(capture->name));
    json_put(object, "since", json_moment(capture->since_ns));
    json_put(object, "until", json_moment(capture->until_ns));
    json_put(object, "samples", json_sum(capture->samples));
    json_put(object, "lost", json_sum(capture->lost));
    json_put(object, "events", json_names(capture->events, capture->n_events));
    json_put(object, "hosts", json_names(capture->hosts, capture->n_hosts));
    return object;
}

void json_write_captures(FILE *file, const QueryResult *result)
{
    json_t *captures = json_array();

    for (size_t i = 0; i < result->reply->n_captures; i++) {
        json_array_append_new(captures, capture_to_json(result->reply->captures[i]));
    }
    json_print_result(file, result, "captures", captures);
}

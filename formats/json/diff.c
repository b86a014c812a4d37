#include "formats/json/diff.h"

#include "formats/json/json.h"
#include "query/reply/diff_result.h"

static const char *const noise_names[] = {
    [PFLEET__NOISE__SAMPLING_ONLY] = "sampling", [PFLEET__NOISE__ASSUMED_DRIFT] = "assumed_drift",
    [PFLEET__NOISE__MEASURED_DRIFT] = "drift",   [PFLEET__NOISE__HOST_SPREAD] = "hosts",
    [PFLEET__NOISE__PAIRED_HOSTS] = "hosts",
};

static json_t *put_change(json_t *object, const Pfleet__Change *change, const DiffUnit *unit)
{
    json_put(object, "base", json_number(change->base_value * unit->factor));
    json_put(object, "new", json_number(change->new_value * unit->factor));
    json_put(object, "ratio", json_number(change_ratio(change)));
    json_put(object, "significant", json_boolean(change->is_significant));
    json_put(object, "base_samples", json_sum(change->base_samples));
    json_put(object, "new_samples", json_sum(change->new_samples));
    json_put(object, "base_hosts", json_sum(change->base_hosts));
    json_put(object, "new_hosts", json_sum(change->new_hosts));
    json_put(object, "detectable_ratio", json_number(change->detectable_ratio));
    json_put(object, "fails_gate", json_boolean(change->fails_gate));
    return object;
}

static void stream_event(JsonStream *stream, const Pfleet__Reply *reply,
                         const Pfleet__EventDiff *event)
{
    DiffUnit unit = diff_unit(reply->diff, event);
    json_t *object = json_object();

    json_put(object, "event", json_name(event->new_profile->event));
    json_put_meaning(object, event->new_profile->meaning);
    json_put(object, "unit", json_name(unit.name.text));
    json_put(object, "base_hosts", json_sum(event->total->base_hosts));
    json_put(object, "new_hosts", json_sum(event->total->new_hosts));
    json_put(object, "paired", json_boolean(event->noise == PFLEET__NOISE__PAIRED_HOSTS));
    json_put(object, "noise", json_string(noise_names[event->noise]));
    json_put(object, "typical_detectable_ratio", json_number(event->typical_detectable_ratio));
    json_put(object, "total", put_change(json_object(), event->total, &unit));
    json_stream_open(stream, object, "rows");
    for (size_t i = 0; i < event->n_rows && !ferror(stream->file); i++) {
        const Pfleet__Change *row = event->rows[i];
        json_stream_add(stream, put_change(json_key_cells(reply, row->cells), row, &unit));
    }
    json_stream_close(stream);
}

void json_write_diff(FILE *file, const QueryResult *result, const char *base_source)
{
    const Pfleet__Diff *diff = result->reply->diff;
    Pfleet__Reply base = diff_base_as_reply(result->reply);
    json_t *object = json_outer_members(result);
    JsonStream stream = {file};

    json_put(object, "base", json_outer_members(&(QueryResult){base_source, &base}));
    json_put(object, "basis", json_string(diff->basis == PFLEET__BASIS__RATES ? "rate" : "total"));
    json_put(object, "gate_failed",
             diff->gate != NULL ? json_boolean(diff->gate_failed) : json_null());
    json_stream_open(&stream, object, "events");
    for (size_t i = 0; i < diff->n_events; i++) {
        stream_event(&stream, result->reply, diff->events[i]);
    }
    json_stream_close(&stream);
}

#include "formats/json/events.h"

#include "formats/json/json.h"
#include "query/reply/event_support.h"

static json_t *event_to_json(const EventSupport *support)
{
    json_t *object = json_object();

    json_put(object, "event", json_name(support->event));
    for (size_t kind = 0; kind < SUPPORT_KIND_COUNT; kind++) {
        json_put(object, support_kind_names[kind],
                 json_names((char **)support->hosts[kind]->pdata, support->hosts[kind]->len));
    }
    return object;
}

void json_write_events(FILE *file, const QueryResult *result, const GPtrArray *events)
{
    json_t *array = json_array();

    for (size_t i = 0; i < events->len; i++) {
        json_array_append_new(array, event_to_json(events->pdata[i]));
    }
    json_print_result(file, result, "events", array);
}

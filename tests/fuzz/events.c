// A list of events, as a user types it.
#include "collect/events/event.h"
#include "tests/fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *list = g_strndup(size > 0 ? (const char *)data : "", size);
    g_autoptr(GArray) events = events_new();
    g_autoptr(GArray) again = events_new();
    g_autoptr(GError) error = NULL;

    if (!events_parse(events, list, NULL, &error)) {
        g_assert(error != NULL);
        return 0;
    }
    // An event's name is itself a way to ask for it.
    g_autofree char *name = event_full_name(&g_array_index(events, Event, 0));
    g_assert(events_parse(again, name, NULL, NULL) && again->len == 1);
    g_autofree char *same = event_full_name(&g_array_index(again, Event, 0));
    g_assert_cmpstr(same, ==, name);
    return 0;
}

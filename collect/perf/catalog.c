#include "collect/perf/catalog.h"

#include "base/files.h"
#include "base/text.h"
#include "collect/events/pmu.h"
#include "collect/events/tracepoints.h"
#include "collect/events/vendor_events.h"
#include "collect/perf/open_event.h"

// Tries the event on this thread, and then on a CPU, since an uncore PMU accepts only that. Returns
// 0 or an errno.
static int try_open(Event *event, const Sampling *sampling)
{
    struct perf_event_attr attr = open_event_attr(event, sampling, &(Target){0}, &(uint64_t){0});
    struct perf_event_attr untouched = attr;
    CpuSet online = cpus_online();
    int cause = open_event_negotiate(&attr, event, (PerfScope){0, -1, -1});

    if (open_event_is_unsupported(cause) && event->encodings[0].cpus != NULL) {
        return open_event_negotiate(&untouched, event, (PerfScope){-1, cpus_next(&online, -1), -1});
    }
    return cause;
}

CatalogEntry catalog_probe(const char *name)
{
    g_autoptr(GArray) events = events_new();
    CatalogEntry entry = {.ability = ABILITY_NONE};

    if (!events_parse(events, name, NULL, NULL)) {
        return entry;
    }
    Event *event = &g_array_index(events, Event, 0);
    int cause = try_open(event, NULL);
    entry.is_user_only = event->levels == LEVEL_USER;
    if (cause != 0 || (entry.is_user_only && event_is_kernel_only(event))) {
        entry.ability = open_event_is_unsupported(cause) ? ABILITY_NONE : ABILITY_DENIED;
    } else {
        Sampling sampling = {.frequency = 99, .call_graph = CALL_GRAPH_NONE};
        entry.ability = try_open(event, &sampling) == 0 ? ABILITY_SAMPLE : ABILITY_COUNT;
    }
    return entry;
}

static const char *generic_kind(const char *name)
{
    GenericEvent event = {0};

    generic_event_find(name, &event);
    return event.type == PERF_TYPE_SOFTWARE   ? "software"
           : event.type == PERF_TYPE_HARDWARE ? "hardware"
                                              : "cache";
}

static GStrv sysfs_event_names(void)
{
    g_auto(GStrv) pmus = directory_list(PMU_ROOT);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();

    for (char **pmu = pmus; *pmu != NULL; pmu++) {
        g_auto(GStrv) names = pmu_event_names(PMU_ROOT, *pmu);
        for (char **name = names; *name != NULL; name++) {
            g_autofree char *whole = g_strdup_printf("%s/%s/", *pmu, *name);
            g_strv_builder_add(all, whole);
        }
    }
    return g_strv_builder_end(all);
}

// Takes `owned_names`, which may be NULL. `kind` is NULL for generic events.
static void add_entries(GArray *entries, GStrv owned_names, const char *kind, const char *glob)
{
    g_auto(GStrv) names = owned_names;
    bool are_tracepoints = g_strcmp0(kind, "tracepoint") == 0;
    CatalogEntry entry = {0};

    for (char **name = names; name != NULL && *name != NULL; name++) {
        const char *own_kind = kind != NULL ? kind : generic_kind(*name);
        if (!text_matches(glob, *name) && !text_matches(glob, own_kind)) {
            continue;
        }
        // Closing a tracepoint takes the kernel tens of milliseconds, so one stands for all.
        if (!are_tracepoints || entry.name == NULL) {
            entry = catalog_probe(*name);
        }
        entry.name = g_strdup(*name);
        entry.kind = own_kind;
        g_array_append_val(entries, entry);
    }
}

static void clear_entry(void *entry)
{
    g_free(((CatalogEntry *)entry)->name);
}

GArray *catalog_list(const char *glob)
{
    GArray *entries = g_array_new(false, false, sizeof(CatalogEntry));

    g_array_set_clear_func(entries, clear_entry);
    add_entries(entries, generic_event_names(), NULL, glob);
    add_entries(entries, sysfs_event_names(), "pmu", glob);
    add_entries(entries, vendor_event_names(), "vendor", glob);
    add_entries(entries, tracepoints_list("*", NULL), "tracepoint", glob);
    return entries;
}

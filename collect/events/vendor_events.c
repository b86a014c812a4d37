#include "collect/events/vendor_events.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

// libpfm4 is loaded only when a name needs it: its tables dirty 2 MB in every process that links
// it.
#define PFM(function) ((__typeof__(&pfm_##function))dlsym(library(), "pfm_" #function))

static void *load_library(void *unused)
{
    return dlopen("libpfm.so.4", RTLD_NOW);
}

static void *library(void)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, load_library, NULL);
}

static bool initialize(void)
{
    return library() != NULL && PFM(initialize)() == PFM_SUCCESS;
}

bool vendor_event_find(const char *name, Event *event)
{
    struct perf_event_attr attr = {0};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof argument};

    if (!initialize() ||
        PFM(get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
                                   &argument) != PFM_SUCCESS ||
        attr.type < PERF_TYPE_RAW) { // libpfm4 has its own spellings of the generic events
        return false;
    }
    // Where debugfs is mounted, libpfm4 takes "sched" of "sched:sched_switch" for an event.
    if (attr.type == PERF_TYPE_TRACEPOINT) {
        return false;
    }
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_strlcpy(event->name, lower, sizeof event->name);
    event->encodings[0] = (EventEncoding){attr.type, {attr.config, attr.config1, attr.config2}};
    event->encoding_count = 1;
    return true;
}

static void add_name(GStrvBuilder *names, const char *event, const char *mask)
{
    g_autofree char *name = g_strjoin(".", event, mask, NULL);
    g_autofree char *lower = g_ascii_strdown(name, -1);

    g_strv_builder_add(names, lower);
}

static void add_variants(GStrvBuilder *names, int index)
{
    pfm_event_info_t event = {.size = sizeof event};
    bool has_masks = false;

    if (PFM(get_event_info)(index, PFM_OS_NONE, &event) != PFM_SUCCESS) {
        return;
    }
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t attribute = {.size = sizeof attribute};
        if (PFM(get_event_attr_info)(index, i, PFM_OS_NONE, &attribute) == PFM_SUCCESS &&
            attribute.type == PFM_ATTR_UMASK) {
            add_name(names, event.name, attribute.name);
            has_masks = true;
        }
    }
    if (!has_masks) {
        add_name(names, event.name, NULL);
    }
}

GStrv vendor_event_names(void)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (pfm_pmu_t pmu = initialize() ? PFM_PMU_NONE : PFM_PMU_MAX; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = {.size = sizeof info};
        if (PFM(get_pmu_info)(pmu, &info) == PFM_SUCCESS && info.is_present &&
            info.type == PFM_PMU_TYPE_CORE) {
            for (int index = info.first_event; index >= 0; index = PFM(get_event_next)(index)) {
                add_variants(names, index);
            }
        }
    }
    return g_strv_builder_end(names);
}

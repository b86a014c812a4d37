#include "collect/perf/idle.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"

enum {
    IDLE_DEPTH_MAX = 24,  // no idle loop is this deep
    ENTRY_FRAMES_MIN = 3, // from an interrupt's entry to the function that runs softirqs
    HITS_RATIO_MAX = 16,
    SLOT_BITS = 12,
};

typedef struct {
    uint64_t address;
    uint64_t hits;
} AddressHits;

struct IdleFilter {
    // The function that runs softirqs. `end` is 0 if the kernel hides its addresses.
    uint64_t start;
    uint64_t end;

    AddressHits slots[1 << SLOT_BITS]; // the addresses that are sampled most often
};

void idle_include(struct perf_event_attr *attr, const Target *target)
{
    // In a pid namespace the idle task has the same id, 0, as every task outside it.
    if (target_follows_tasks(target) || attr->exclude_kernel || !pid_namespace_is_hosts()) {
        return;
    }
    attr->exclude_idle = 0;
    if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN)) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->exclude_callchain_user = 1;
    }
}

bool idle_added_stacks(const struct perf_event_attr *attr)
{
    return attr->exclude_callchain_user && !(attr->sample_type & PERF_SAMPLE_STACK_USER);
}

// `text` is what follows the address in a line of kallsyms. Compilers add suffixes such as .isra.0.
static bool names_function(const char *text, const char *name)
{
    const size_t type_length = strlen(" T ");

    return strlen(text) > type_length && g_str_has_prefix(text + type_length, name) &&
           strchr(".\n", text[type_length + strlen(name)]) != NULL && strstr(text, ".cold") == NULL;
}

// Where a kernel has handle_softirqs, __do_softirq is only one of its callers.
static void find_softirq_function(IdleFilter *filter, const char *kallsyms_path)
{
    g_autoptr(FILE) file = fopen(kallsyms_path, "re");
    char line[1024];
    bool is_final = false;

    while (file != NULL && !(is_final && filter->end != 0) &&
           fgets(line, sizeof line, file) != NULL) {
        char *rest = NULL;
        uint64_t address = strtoull(line, &rest, 16);
        bool is_newer = names_function(rest, "handle_softirqs");
        if (is_newer || names_function(rest, "__do_softirq")) {
            filter->start = address;
            filter->end = 0;
            is_final = is_newer;
        } else if (filter->start != 0 && filter->end == 0 && address > filter->start) {
            filter->end = address;
        }
    }
}

IdleFilter *idle_filter_new(const char *kallsyms_path)
{
    IdleFilter *filter = g_new0(IdleFilter, 1);

    find_softirq_function(filter, kallsyms_path);
    return filter;
}

void idle_filter_free(IdleFilter *filter)
{
    g_free(filter);
}

static bool is_in_softirq(const IdleFilter *filter, const SampleRecord *sample)
{
    for (size_t i = 0; i < sample->chain_length; i++) {
        if (sample->chain[i] >= filter->start && sample->chain[i] < filter->end) {
            return true;
        }
    }
    return false;
}

static AddressHits *slot_of(IdleFilter *filter, uint64_t address)
{
    return &filter->slots[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];
}

// Returns the address's hits. Of two addresses that share a slot, the commoner one keeps it.
static uint64_t count_hit(IdleFilter *filter, uint64_t address)
{
    AddressHits *slot = slot_of(filter, address);

    if (slot->address != address && slot->hits > 0) {
        slot->hits--;
        return 1;
    }
    slot->address = address;
    return ++slot->hits;
}

// A waiting CPU takes every interrupt at the same few instructions, and so also the clock's. A
// stack that has such an instruction among its callers is therefore that of an interrupt. A return
// address in the idle loop is sampled too, but far more rarely than the wait that it leads to.
static bool has_interrupted_a_wait(IdleFilter *filter, const SampleRecord *sample)
{
    uint64_t hits = count_hit(filter, sample->address);

    // The chain begins with a marker.
    for (size_t i = 1 + ENTRY_FRAMES_MIN; i < sample->chain_length; i++) {
        const AddressHits *slot = slot_of(filter, sample->chain[i]);
        if (slot->address == sample->chain[i] && slot->hits * HITS_RATIO_MAX >= hits) {
            return true;
        }
    }
    return false;
}

bool idle_filter_keeps(IdleFilter *filter, const SampleRecord *sample)
{
    // The kernel cuts a deep stack off at its outer end, where the evidence is.
    if (sample->chain_length > IDLE_DEPTH_MAX) {
        return true;
    }
    return filter->end != 0 ? is_in_softirq(filter, sample)
                            : has_interrupted_a_wait(filter, sample);
}

#include "model/event_name.h"

#include <linux/perf_event.h>
#include <string.h>

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct {
    uint32_t type;
    uint64_t config;
    const char *name;
    const char *alias;
} plain_events[] = {
    {HARDWARE(CPU_CYCLES), "cycles", "cpu-cycles"},
    {HARDWARE(INSTRUCTIONS), "instructions"},
    {HARDWARE(CACHE_REFERENCES), "cache-references"},
    {HARDWARE(CACHE_MISSES), "cache-misses"},
    {HARDWARE(BRANCH_INSTRUCTIONS), "branches", "branch-instructions"},
    {HARDWARE(BRANCH_MISSES), "branch-misses"},
    {HARDWARE(BUS_CYCLES), "bus-cycles"},
    {HARDWARE(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", "idle-cycles-frontend"},
    {HARDWARE(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", "idle-cycles-backend"},
    {HARDWARE(REF_CPU_CYCLES), "ref-cycles"},
    {SOFTWARE(CPU_CLOCK), "cpu-clock"},
    {SOFTWARE(TASK_CLOCK), "task-clock"},
    {SOFTWARE(PAGE_FAULTS), "page-faults", "faults"},
    {SOFTWARE(CONTEXT_SWITCHES), "context-switches", "cs"},
    {SOFTWARE(CPU_MIGRATIONS), "cpu-migrations", "migrations"},
    {SOFTWARE(PAGE_FAULTS_MIN), "minor-faults"},
    {SOFTWARE(PAGE_FAULTS_MAJ), "major-faults"},
    {SOFTWARE(ALIGNMENT_FAULTS), "alignment-faults"},
    {SOFTWARE(EMULATION_FAULTS), "emulation-faults"},
    {PERF_TYPE_SOFTWARE, 11, "cgroup-switches"},
    {SOFTWARE(CONTEXT_SWITCHES), "off-cpu"},
};

// A cache event is CACHE[-OPERATION][-RESULT]. Each table is in the kernel's order, and each row
// holds the canonical word and then the others that perf takes.
typedef const char *const Words[7];

static Words caches[] = {
    {"L1-dcache", "l1-data", "l1-d", "l1d"},
    {"L1-icache", "l1-instruction", "l1-i", "l1i"},
    {"LLC", "L2"},
    {"dTLB", "d-tlb", "data-tlb"},
    {"iTLB", "i-tlb", "instruction-tlb"},
    {"branch", "bpu", "btb", "bpc"},
    {"node"},
};
static Words operations[] = {
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches", "speculative-read", "speculative-load"},
};
static Words results[] = {
    {"refs", "reference", "ops", "access"},
    {"misses", "miss"},
};

// Steps over one word of the table and the dash after it. Gives the word's row, or `otherwise`.
static int take_word(const char **at, const Words *table, size_t rows, int otherwise)
{
    for (size_t row = 0; row < rows; row++) {
        for (const char *const *word = table[row]; *word != NULL; word++) {
            size_t length = strlen(*word);
            if (g_ascii_strncasecmp(*at, *word, length) == 0 &&
                ((*at)[length] == '\0' || (*at)[length] == '-')) {
                *at += length + ((*at)[length] == '-');
                return (int)row;
            }
        }
    }
    return otherwise;
}

static void name_cache_event(GenericEvent *event, size_t cache, size_t operation, bool misses)
{
    g_snprintf(event->name, sizeof event->name, "%s-%s%s", caches[cache][0],
               operations[operation][misses ? 0 : 1], misses ? "-misses" : "");
}

static bool find_cache_event(const char *name, GenericEvent *event)
{
    const char *at = name;
    int cache = take_word(&at, caches, G_N_ELEMENTS(caches), -1);
    int operation = take_word(&at, operations, G_N_ELEMENTS(operations), 0);
    int result = take_word(&at, results, G_N_ELEMENTS(results), 0);

    if (cache < 0 || *at != '\0' || g_str_has_suffix(name, "-")) {
        return false;
    }
    name_cache_event(event, cache, operation, result != 0);
    event->type = PERF_TYPE_HW_CACHE;
    event->config = cache | operation << 8 | result << 16;
    return true;
}

bool generic_event_find(const char *name, GenericEvent *event)
{
    for (size_t i = 0; i < G_N_ELEMENTS(plain_events); i++) {
        if (strcmp(name, plain_events[i].name) == 0 ||
            g_strcmp0(name, plain_events[i].alias) == 0) {
            g_strlcpy(event->name, plain_events[i].name, sizeof event->name);
            event->type = plain_events[i].type;
            event->config = plain_events[i].config;
            return true;
        }
    }
    return find_cache_event(name, event);
}

GStrv generic_event_names(void)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (size_t i = 0; i < G_N_ELEMENTS(plain_events); i++) {
        g_strv_builder_add(names, plain_events[i].name);
    }
    for (size_t cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
        for (size_t variant = 0; variant < 2 * G_N_ELEMENTS(operations); variant++) {
            GenericEvent event;
            name_cache_event(&event, cache, variant / 2, variant % 2 != 0);
            g_strv_builder_add(names, event.name);
        }
    }
    return g_strv_builder_end(names);
}

char *event_name_with_levels(const char *name, unsigned levels)
{
    if (levels == 0 || levels == LEVELS_ALL) {
        return g_strdup(name);
    }
    return g_strconcat(name, g_str_has_suffix(name, "/") ? "" : ":", levels & LEVEL_USER ? "u" : "",
                       levels & LEVEL_KERNEL ? "k" : "", levels & LEVEL_HYPERVISOR ? "h" : "",
                       NULL);
}

const char *event_name_modifiers(const char *name)
{
    const char *end = name + strlen(name);
    const char *letters = end;

    while (letters > name && strchr("ukh", letters[-1]) != NULL) {
        letters--;
    }
    if (letters == end || letters == name) {
        return end;
    }
    return letters[-1] == ':' ? letters - 1 : letters[-1] == '/' ? letters : end;
}

#include "query/cpu_kinds.h"

#include <string.h>

#include "base/text.h"
#include "query/events.h"

typedef enum {
    CPU_INTEL,
    CPU_AMD,
    CPU_ARM64,
    CPU_UNKNOWN,
    CPU_KIND_COUNT,
} CpuKind;

static const struct {
    const char *name;
    const char *models; // a regular expression
} cpu_kinds[CPU_KIND_COUNT] = {
    [CPU_INTEL] = {"Intel", "Intel|Xeon"},
    [CPU_AMD] = {"AMD", "AMD|EPYC|Ryzen|Hygon"},
    [CPU_ARM64] = {"arm64", "^ARM|Neoverse|Cortex"},
    [CPU_UNKNOWN] = {"unknown", ""},
};

typedef struct {
    const char *events;              // a regular expression for names without their modifiers
    const char *counts[CPU_UNKNOWN]; // NULL where that depends on the model too
    bool is_alike_on_x86;
} EventDefinition;

// By the kernel's maps of generic events. The first that matches applies.
static const EventDefinition definitions[] = {
    {"^cache-misses$", {"last-level cache misses", "L2 cache misses", "L1 data cache refills"}},
    {"^cache-references$",
     {"last-level cache references", "L2 cache requests", "L1 data cache accesses"}},
    {"^(branches|branch-instructions)$",
     {"retired branches", "retired branches", "retired branches, or only those taken"},
     .is_alike_on_x86 = true},
    {"^branch-misses$",
     {"retired mispredicted branches", "retired mispredicted branches",
      "mispredicted branches, retired or not"},
     .is_alike_on_x86 = true},
    {"^(L1-[di]cache|LLC|[di]TLB|branch|node)-(load|store|prefetch)[a-z-]*$"},
    {"^(stalled-cycles-(front|back)end|bus-cycles|r[0-9a-f]{1,16}|cpu/.*)$"},
};

// The hosts that have one kind of CPU.
typedef struct {
    GPtrArray *globs; // one for each of their CPU models
    bool may_have_data;
} CpuKindHosts;

typedef struct {
    ReplyBuilder *builder;
    const EventCoverage *event;
    const EventDefinition *definition;
    GHashTable *models; // the CPU models that have been assigned a kind
    CpuKindHosts kinds[CPU_KIND_COUNT];
    TableMaker make;
    const void *context;
} CpuKindSplit;

static void split_clear(CpuKindSplit *split)
{
    for (CpuKind kind = 0; kind < CPU_KIND_COUNT; kind++) {
        g_clear_pointer(&split->kinds[kind].globs, g_ptr_array_unref);
    }
    g_hash_table_unref(split->models);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CpuKindSplit, split_clear)

static const EventDefinition *find_definition(const char *event)
{
    g_autofree char *name = g_strndup(event, (size_t)(event_name_modifiers(event) - event));

    for (size_t i = 0; i < G_N_ELEMENTS(definitions); i++) {
        if (g_regex_match_simple(definitions[i].events, name, G_REGEX_RAW, 0)) {
            return &definitions[i];
        }
    }
    return NULL;
}

static CpuKind kind_of(const EventDefinition *definition, const char *model)
{
    CpuKind kind = 0;

    while (kind < CPU_UNKNOWN && !g_regex_match_simple(cpu_kinds[kind].models, model,
                                                       G_REGEX_RAW | G_REGEX_CASELESS, 0)) {
        kind++;
    }
    return kind == CPU_AMD && definition->is_alike_on_x86 ? CPU_INTEL : kind;
}

static void add_model(CpuKindSplit *split, const char *model, bool may_have_data)
{
    if (g_hash_table_add(split->models, (char *)model)) {
        CpuKindHosts *hosts = &split->kinds[kind_of(split->definition, model)];
        hosts->globs = hosts->globs ?: g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(hosts->globs, text_escape_glob(model));
        hosts->may_have_data |= may_have_data;
    }
}

static const Grouping by_model = {&(const SortKey){KEY_CPU_MODEL, SCOPE_BATCH}, 1};

static bool add_counting_models(CpuKindSplit *split, GError **error)
{
    g_autoptr(GArray) sums =
        snapshot_counters(split->builder->snapshot, split->event, NULL, &by_model, error);

    for (size_t i = 0; sums != NULL && i < sums->len; i++) {
        const CounterSum *sum = &g_array_index(sums, CounterSum, i);
        add_model(split, sum->cells[0], sum->status != PFLEET__STATUS__NOT_SUPPORTED);
    }
    return sums != NULL;
}

static bool add_sampling_models(CpuKindSplit *split, GError **error)
{
    g_autoptr(GArray) rows =
        snapshot_rows(split->builder->snapshot, split->event, &by_model, &(SampleTotal){0}, error);

    for (size_t i = 0; rows != NULL && i < rows->len; i++) {
        add_model(split, g_array_index(rows, SampleRow, i).cells[0], true);
    }
    return rows != NULL;
}

// Neither source of CPU models is complete. The coverage has only each host's last model, though a
// name may have moved to another machine, and imported samples come without counters.
static bool find_kinds(CpuKindSplit *split, GError **error)
{
    const GArray *hosts = split->builder->coverage->hosts;

    if (!(split->event->counted ? add_counting_models : add_sampling_models)(split, error)) {
        return false;
    }
    for (size_t i = 0; i < hosts->len; i++) {
        const HostCoverage *host = &g_array_index(hosts, HostCoverage, i);
        add_model(split, host->host_info->cpu_model,
                  host->batches > 0 && split->event->samples > 0);
    }
    return true;
}

static Pfleet__EventMeaning *meaning_new(const CpuKindSplit *split, CpuKind kind)
{
    Arena *arena = split->builder->arena;
    const char *counts = kind != CPU_UNKNOWN ? split->definition->counts[kind] : NULL;
    bool is_x86 = kind == CPU_INTEL && split->definition->is_alike_on_x86;
    Pfleet__EventMeaning *meaning = MESSAGE_NEW(arena, event_meaning);

    meaning->cpu_kind = arena_strdup(arena, is_x86 ? "x86" : cpu_kinds[kind].name);
    meaning->text = counts != NULL ? arena_printf(arena, "%s on %s CPUs", counts, meaning->cpu_kind)
                                   : arena_printf(arena, "%s as %s CPUs define it",
                                                  split->event->name, meaning->cpu_kind);
    return meaning;
}

static bool make_with_meaning(const CpuKindSplit *split, ReplyBuilder *builder,
                              const EventCoverage *event, Pfleet__EventMeaning *meaning,
                              GError **error)
{
    Pfleet__Reply *reply = builder->reply;
    size_t profile = reply->n_profiles;
    size_t table = reply->n_counters;

    if (!split->make(builder, event, split->context, error)) {
        return false;
    }
    for (; profile < reply->n_profiles; profile++) {
        reply->profiles[profile]->meaning = meaning;
    }
    for (; table < reply->n_counters; table++) {
        reply->counters[table]->meaning = meaning;
    }
    return true;
}

static bool make_from_narrowed(const CpuKindSplit *split, ReplyBuilder *narrowed,
                               Pfleet__EventMeaning *meaning, GError **error)
{
    const Coverage *coverage = narrowed->coverage;

    for (size_t i = 0; i < coverage->hosts->len; i++) {
        const char *host = g_array_index(coverage->hosts, HostCoverage, i).host_info->host;
        REPLY_APPEND(narrowed, meaning, hosts, arena_strdup(narrowed->arena, host));
    }
    for (size_t i = 0; i < coverage->events->len; i++) {
        const EventCoverage *event = &g_array_index(coverage->events, EventCoverage, i);
        if (event->id == split->event->id) {
            return make_with_meaning(split, narrowed, event, meaning, error);
        }
    }
    return true;
}

static bool make_for_kind(const CpuKindSplit *split, CpuKind kind, GError **error)
{
    const ParsedQuery *parsed = split->builder->parsed;
    const GPtrArray *globs = split->kinds[kind].globs;
    Condition conditions[CONDITIONS_MAX + 1] = {
        {by_model.keys[0], {(char *const *)globs->pdata, globs->len}}};
    Filter filter = parsed->filter;
    ReplyBuilder narrowed = *split->builder;
    Pfleet__EventMeaning *meaning = meaning_new(split, kind);
    g_autoptr(Snapshot) snapshot = NULL;

    for (size_t i = 0; i < globs->len; i++) {
        REPLY_APPEND(&narrowed, meaning, cpu_model_globs,
                     arena_strdup(narrowed.arena, globs->pdata[i]));
    }
    memcpy(conditions + 1, filter.conditions, filter.condition_count++ * sizeof *conditions);
    filter.conditions = conditions;
    if (!reply_open_snapshot(split->builder, &filter, &parsed->grouping, meaning->text, &snapshot,
                             error)) {
        return false;
    }
    // Old days may be kept only for a whole group, whose hosts had different CPUs.
    if (snapshot == NULL) {
        return true;
    }
    narrowed.snapshot = snapshot;
    narrowed.coverage = snapshot_coverage(snapshot);
    return make_from_narrowed(split, &narrowed, meaning, error);
}

static bool make_for_each_kind(const CpuKindSplit *split, GError **error)
{
    const Pfleet__Reply *reply = split->builder->reply;
    size_t count_before = reply->n_profiles + reply->n_counters;

    if (!split->builder->parsed->query->by_cpu_kind) {
        reply_notice(split->builder,
                     "%s means something else on each kind of CPU, and this answer mixes them; "
                     "upgrade pfleet, or select one kind with --cpu-model",
                     split->event->name);
        return split->make(split->builder, split->event, split->context, error);
    }
    for (CpuKind kind = 0; kind < CPU_KIND_COUNT; kind++) {
        if (split->kinds[kind].globs != NULL && !make_for_kind(split, kind, error)) {
            return false;
        }
    }
    if (reply->n_profiles + reply->n_counters > count_before + 1) {
        reply_notice(split->builder,
                     "%s means something else on each kind of CPU, so the kinds are never ranked "
                     "or added together; --cpu-model selects one",
                     split->event->name);
    }
    return true;
}

bool cpu_kinds_make_tables(ReplyBuilder *builder, const EventCoverage *event, TableMaker make,
                           const void *context, GError **error)
{
    const EventDefinition *definition = find_definition(event->name);

    if (definition == NULL) {
        return make(builder, event, context, error);
    }
    g_auto(CpuKindSplit) split = {
        .builder = builder,
        .event = event,
        .definition = definition,
        .models = g_hash_table_new(g_str_hash, g_str_equal),
        .make = make,
        .context = context,
    };
    Pfleet__EventMeaning *meaning = NULL;

    if (!find_kinds(&split, error)) {
        return false;
    }
    for (CpuKind kind = 0; kind < CPU_KIND_COUNT; kind++) {
        if (split.kinds[kind].may_have_data && meaning != NULL) {
            return make_for_each_kind(&split, error);
        }
        meaning = split.kinds[kind].may_have_data ? meaning_new(&split, kind) : meaning;
    }
    return make_with_meaning(&split, builder, event, meaning, error);
}

void cpu_kinds_keep_first_profile(ReplyBuilder *builder)
{
    Pfleet__Reply *reply = builder->reply;

    if (reply->n_profiles > 1) {
        reply->n_profiles = 1;
        reply_notice(builder, "these stacks are only of %s, which have the most samples",
                     reply->profiles[0]->meaning->text);
    }
}

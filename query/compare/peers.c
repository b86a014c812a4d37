#include "query/compare/peers.h"

#include <string.h>

typedef enum {
    FACT_HOST,
    FACT_SERVICE,
    FACT_KERNEL,
    FACT_CPU_MODEL,
    FACT_EXE,
    FACT_BUILD_ID,
    FACT_UNIT,
} Fact;

// The build of a program with less of a host's samples than this explains nothing.
#define PROGRAM_PART_MIN 0.01

// A host runs a group's program if it spends this part of what the group's hosts do on it.
#define WORKLOAD_PART_MIN 0.25

// Names that clouds and tools give to any host: an address, a number, or a generated id.
#define GENERIC_WORD                                                                               \
    "(ip|ec2|host|node|vm|server|srv|instance|machine|compute|localhost|linux|ubuntu|debian)"
#define GENERIC_NAME                                                                               \
    "^(" GENERIC_WORD "|[-_0-9])+(\\.|$)|^(gke|aks)-|"                                             \
    "^(i-)?(?=[-a-f]*[0-9])[0-9a-f]{8}[-0-9a-f]*(\\.|$)"

struct Peers {
    Arena *arena;
    char *const *hosts;
    GHashTable *rows; // by host's name: a GPtrArray of its rows, the heaviest first
    GPtrArray *groups;
};

// "web*.eu*" for web12.eu1
static const char *name_stem(Arena *arena, const char *host)
{
    char *stem = arena_strdup(arena, host);
    char *end = stem;

    for (const char *at = host; *at != '\0'; at++) {
        if (!g_ascii_isdigit(*at)) {
            *end++ = *at;
        } else if (!g_ascii_isdigit(at[1])) {
            *end++ = '*';
        }
    }
    *end = '\0';
    return stem;
}

// The hosts that spend most on one program.
typedef struct {
    size_t host_count;
    double weight; // of the program, on all of them
} Workload;

// What tells the hosts' groups.
typedef struct {
    Arena *arena;
    GRegex *generic_name;
    GHashTable *workloads; // by a program's name
} Sorter;

// A program on one host.
typedef struct {
    const char *name;
    double weight;
} Program;

// "unit=shop.service exe=java". A scope is named after one container or session, so it tells
// nothing.
static const char *program_name(Arena *arena, const Pfleet__Row *row)
{
    const char *exe = row->cells[FACT_EXE];
    const char *unit = row->cells[FACT_UNIT];
    const char *instance = strchr(unit, '@');

    if (!g_str_has_suffix(unit, ".service")) {
        return arena_printf(arena, "exe=%s", exe);
    }
    return instance != NULL ? arena_printf(arena, "unit=%.*s@*.service exe=%s",
                                           (int)(instance - unit), unit, exe)
                            : arena_printf(arena, "unit=%s exe=%s", unit, exe);
}

static int compare_programs(const void *a, const void *b)
{
    const Program *first = a;
    const Program *second = b;

    return (first->weight < second->weight) - (first->weight > second->weight)
               ?: strcmp(first->name, second->name);
}

// An array of Program, the heaviest first. It is empty if the host's label or name tells its group.
static GArray *list_programs(const Sorter *sorter, const GPtrArray *rows)
{
    char *const *facts = ((const Pfleet__Row *)rows->pdata[0])->cells;
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    GArray *programs = g_array_new(false, false, sizeof(Program));

    if (*facts[FACT_SERVICE] != '\0' ||
        !g_regex_match(sorter->generic_name, facts[FACT_HOST], 0, NULL)) {
        return programs;
    }
    for (size_t i = 0; i < rows->len; i++) {
        const Pfleet__Row *row = rows->pdata[i];
        // Kernel threads, which have no executable, and the agent are on every host.
        if (*row->cells[FACT_EXE] == '\0' || strcmp(row->cells[FACT_EXE], "pfleet-agent") == 0) {
            continue;
        }
        Program program = {program_name(sorter->arena, row)};
        size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, program.name))
                           ?: g_array_append_val(programs, program)->len;
        g_hash_table_insert(places, (char *)program.name, GSIZE_TO_POINTER(place));
        g_array_index(programs, Program, place - 1).weight += (double)wide_value(row->self->weight);
    }
    g_array_sort(programs, compare_programs);
    return programs;
}

static void add_to_workload(void *host, void *rows, void *context)
{
    const Sorter *sorter = context;
    g_autoptr(GArray) programs = list_programs(sorter, rows);

    if (programs->len == 0) {
        return;
    }
    const Program *heaviest = &g_array_index(programs, Program, 0);
    Workload *workload = g_hash_table_lookup(sorter->workloads, heaviest->name);
    if (workload == NULL) {
        workload = g_new0(Workload, 1);
        g_hash_table_insert(sorter->workloads, (char *)heaviest->name, workload);
    }
    workload->host_count++;
    workload->weight += heaviest->weight;
}

// A host that a runaway process has taken over must stay with the peers whose program it still
// runs, or it would be alone in its group, and never judged.
static const char *workload_name(const Sorter *sorter, const GArray *programs)
{
    for (size_t i = 0; i < programs->len; i++) {
        const Program *program = &g_array_index(programs, Program, i);
        const Workload *workload = g_hash_table_lookup(sorter->workloads, program->name);
        if (workload != NULL && workload->host_count + (i > 0) >= OUTLIER_GROUP_MIN &&
            (i == 0 || program->weight * (double)workload->host_count >=
                           WORKLOAD_PART_MIN * workload->weight)) {
            return program->name;
        }
    }
    return g_array_index(programs, Program, 0).name;
}

static const char *group_name(const Sorter *sorter, const GPtrArray *rows)
{
    char *const *facts = ((const Pfleet__Row *)rows->pdata[0])->cells;
    g_autoptr(GArray) programs = list_programs(sorter, rows);

    if (*facts[FACT_SERVICE] != '\0') {
        return arena_printf(sorter->arena, "service=%s", facts[FACT_SERVICE]);
    }
    return programs->len > 0 ? workload_name(sorter, programs)
                             : name_stem(sorter->arena, facts[FACT_HOST]);
}

static void free_group(void *group)
{
    g_array_unref(((PeerGroup *)group)->hosts);
    g_free(group);
}

static int compare_groups(const void *a, const void *b)
{
    return strcmp((*(PeerGroup *const *)a)->name, (*(PeerGroup *const *)b)->name);
}

static void form_groups(Peers *peers, size_t host_count, bool as_one)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) workloads = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GRegex) generic_name =
        g_regex_new(GENERIC_NAME, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    Sorter sorter = {peers->arena, generic_name, workloads};

    g_hash_table_foreach(peers->rows, add_to_workload, &sorter);
    for (uint32_t host = 0; host < host_count; host++) {
        const GPtrArray *rows = g_hash_table_lookup(peers->rows, peers->hosts[host]);
        if (rows == NULL) {
            continue;
        }
        const char *name = as_one ? "the selection" : group_name(&sorter, rows);
        PeerGroup *group = g_hash_table_lookup(by_name, name);
        if (group == NULL) {
            group = g_new(PeerGroup, 1);
            *group = (PeerGroup){name, g_array_new(false, false, sizeof host)};
            g_hash_table_insert(by_name, (char *)name, group);
            g_ptr_array_add(peers->groups, group);
        }
        g_array_append_val(group->hosts, host);
    }
    g_ptr_array_sort(peers->groups, compare_groups);
}

Peers *peers_new(const Pfleet__Profile *facts, char *const *hosts, size_t host_count, bool as_one)
{
    Peers *peers = g_new(Peers, 1);

    *peers = (Peers){
        arena_new(), hosts,
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
        g_ptr_array_new_with_free_func(free_group)};
    for (size_t i = 0; i < facts->n_rows; i++) {
        char *host = facts->rows[i]->cells[FACT_HOST];
        if (!g_hash_table_contains(peers->rows, host)) {
            g_hash_table_insert(peers->rows, host, g_ptr_array_new());
        }
        g_ptr_array_add(g_hash_table_lookup(peers->rows, host), facts->rows[i]);
    }
    form_groups(peers, host_count, as_one);
    return peers;
}

void peers_free(Peers *peers)
{
    g_ptr_array_unref(peers->groups);
    g_hash_table_unref(peers->rows);
    arena_free(peers->arena);
    g_free(peers);
}

const GPtrArray *peers_groups(const Peers *peers)
{
    return peers->groups;
}

// The host's heaviest row, or that of `exe` if it is not "". May be NULL.
static const Pfleet__Row *main_row(const Peers *peers, uint32_t host, const char *exe)
{
    const GPtrArray *rows = g_hash_table_lookup(peers->rows, peers->hosts[host]);

    for (size_t i = 0; i < rows->len; i++) {
        const Pfleet__Row *row = rows->pdata[i];
        if (*exe == '\0' || strcmp(row->cells[FACT_EXE], exe) == 0) {
            return row;
        }
    }
    return NULL;
}

// The value that more than half have, among the hosts that have any; else "".
static const char *usual_value(const Peers *peers, const PeerGroup *group, Fact fact,
                               const char *exe)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    const char *usual = "";
    size_t most = 0;
    size_t known = 0;

    for (size_t i = 0; i < group->hosts->len; i++) {
        const Pfleet__Row *row = main_row(peers, g_array_index(group->hosts, uint32_t, i), exe);
        if (row != NULL && *row->cells[fact] != '\0') {
            size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, row->cells[fact])) + 1;
            g_hash_table_insert(counts, row->cells[fact], GSIZE_TO_POINTER(count));
            usual = count > most ? row->cells[fact] : usual;
            most = MAX(most, count);
            known++;
        }
    }
    return 2 * most > known ? usual : "";
}

static void add_if_different(GArray *differences, Difference difference)
{
    if (*difference.value != '\0' && *difference.peer_value != '\0' &&
        strcmp(difference.value, difference.peer_value) != 0) {
        g_array_append_val(differences, difference);
    }
}

GArray *peers_differences(const Peers *peers, const PeerGroup *group, uint32_t host)
{
    const GPtrArray *rows = g_hash_table_lookup(peers->rows, peers->hosts[host]);
    char *const *cells = main_row(peers, host, "")->cells;
    GArray *differences = g_array_new(false, false, sizeof(Difference));
    double samples = 0;

    add_if_different(differences, (Difference){"kernel", "", cells[FACT_KERNEL],
                                               usual_value(peers, group, FACT_KERNEL, "")});
    add_if_different(differences, (Difference){"cpu_model", "", cells[FACT_CPU_MODEL],
                                               usual_value(peers, group, FACT_CPU_MODEL, "")});
    for (size_t i = 0; i < rows->len; i++) {
        samples += (double)((const Pfleet__Row *)rows->pdata[i])->self->samples;
    }
    for (size_t i = 0; i < rows->len; i++) {
        const Pfleet__Row *row = rows->pdata[i];
        const char *exe = row->cells[FACT_EXE];
        if (*exe != '\0' && (double)row->self->samples >= PROGRAM_PART_MIN * samples &&
            row == main_row(peers, host, exe)) {
            add_if_different(differences,
                             (Difference){"build_id", exe, row->cells[FACT_BUILD_ID],
                                          usual_value(peers, group, FACT_BUILD_ID, exe)});
        }
    }
    return differences;
}

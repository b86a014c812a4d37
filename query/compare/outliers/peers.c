#include "query/compare/outliers/peers.h"

#include <string.h>

#include "model/attributes.h"

const char *const peers_inventory_keys[] = {
    "host", (LABEL_SERVICE), "kernel", "cpu_model", "exe", "build_id", "unit", NULL,
};

// The cells of those keys.
typedef enum {
    CELL_HOST,
    CELL_SERVICE,
    CELL_KERNEL,
    CELL_CPU_MODEL,
    CELL_EXE,
    CELL_BUILD_ID,
    CELL_UNIT,
} InventoryCell;

// The build of a program with less of a host's samples than this explains nothing.
#define PROGRAM_PART_MIN 0.01

// A host runs a group's program if it spends this part of what the group's hosts do on it.
#define GROUP_PROGRAM_PART_MIN 0.25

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

// The hosts that have one program as their busiest.
typedef struct {
    size_t host_count;
    double weight; // of the program, on all of them
} ProgramUse;

typedef struct {
    Arena *arena;
    GRegex *generic_name;
    GHashTable *uses; // by a program's name
} HostGrouper;

// A program on one host.
typedef struct {
    const char *name;
    double weight;
} HostProgram;

// "unit=shop.service exe=java". A systemd scope is left out: it is named after one container or
// session, so no two hosts would share it.
static const char *program_name(Arena *arena, const Pfleet__Row *row)
{
    const char *exe = row->cells[CELL_EXE];
    const char *unit = row->cells[CELL_UNIT];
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
    const HostProgram *first = a;
    const HostProgram *second = b;

    return (first->weight < second->weight) - (first->weight > second->weight)
               ?: strcmp(first->name, second->name);
}

// An array of HostProgram, the heaviest first. It is empty if the host's label or name
// already gives its group.
static GArray *list_programs(const HostGrouper *grouper, const GPtrArray *rows)
{
    char *const *cells = ((const Pfleet__Row *)rows->pdata[0])->cells;
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    GArray *programs = g_array_new(false, false, sizeof(HostProgram));

    if (*cells[CELL_SERVICE] != '\0' ||
        !g_regex_match(grouper->generic_name, cells[CELL_HOST], 0, NULL)) {
        return programs;
    }
    for (size_t i = 0; i < rows->len; i++) {
        const Pfleet__Row *row = rows->pdata[i];
        // Kernel threads, which have no executable, and the agent are on every host.
        if (*row->cells[CELL_EXE] == '\0' || strcmp(row->cells[CELL_EXE], "pfleet-agent") == 0) {
            continue;
        }
        HostProgram program = {program_name(grouper->arena, row)};
        size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, program.name))
                            ?: g_array_append_val(programs, program)->len;
        g_hash_table_insert(numbers, (char *)program.name, GSIZE_TO_POINTER(number));
        g_array_index(programs, HostProgram, number - 1).weight +=
            (double)wide_value(row->self->weight);
    }
    g_array_sort(programs, compare_programs);
    return programs;
}

static void count_busiest_program(void *host, void *rows, void *context)
{
    const HostGrouper *grouper = context;
    g_autoptr(GArray) programs = list_programs(grouper, rows);

    if (programs->len == 0) {
        return;
    }
    const HostProgram *heaviest = &g_array_index(programs, HostProgram, 0);
    ProgramUse *use = g_hash_table_lookup(grouper->uses, heaviest->name);
    if (use == NULL) {
        use = g_new0(ProgramUse, 1);
        g_hash_table_insert(grouper->uses, (char *)heaviest->name, use);
    }
    use->host_count++;
    use->weight += heaviest->weight;
}

// A host that a runaway process has taken over must stay with the peers whose program it still
// runs, or it would be alone in its group, and never judged.
static const char *group_program(const HostGrouper *grouper, const GArray *programs)
{
    for (size_t i = 0; i < programs->len; i++) {
        const HostProgram *program = &g_array_index(programs, HostProgram, i);
        const ProgramUse *use = g_hash_table_lookup(grouper->uses, program->name);
        if (use != NULL && use->host_count + (i > 0) >= PEER_GROUP_MIN &&
            (i == 0 ||
             program->weight * (double)use->host_count >= GROUP_PROGRAM_PART_MIN * use->weight)) {
            return program->name;
        }
    }
    return g_array_index(programs, HostProgram, 0).name;
}

static const char *group_name(const HostGrouper *grouper, const GPtrArray *rows)
{
    char *const *cells = ((const Pfleet__Row *)rows->pdata[0])->cells;
    g_autoptr(GArray) programs = list_programs(grouper, rows);

    if (*cells[CELL_SERVICE] != '\0') {
        return arena_printf(grouper->arena, "service=%s", cells[CELL_SERVICE]);
    }
    return programs->len > 0 ? group_program(grouper, programs)
                             : name_stem(grouper->arena, cells[CELL_HOST]);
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
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GRegex) generic_name =
        g_regex_new(GENERIC_NAME, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    HostGrouper grouper = {peers->arena, generic_name, uses};

    g_hash_table_foreach(peers->rows, count_busiest_program, &grouper);
    for (uint32_t host = 0; host < host_count; host++) {
        const GPtrArray *rows = g_hash_table_lookup(peers->rows, peers->hosts[host]);
        if (rows == NULL) {
            continue;
        }
        const char *name = as_one ? "the selection" : group_name(&grouper, rows);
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

Peers *peers_new(const Pfleet__Profile *inventory, char *const *hosts, size_t host_count,
                 bool as_one)
{
    Peers *peers = g_new(Peers, 1);

    *peers = (Peers){
        arena_new(), hosts,
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
        g_ptr_array_new_with_free_func(free_group)};
    for (size_t i = 0; i < inventory->n_rows; i++) {
        char *host = inventory->rows[i]->cells[CELL_HOST];
        if (!g_hash_table_contains(peers->rows, host)) {
            g_hash_table_insert(peers->rows, host, g_ptr_array_new());
        }
        g_ptr_array_add(g_hash_table_lookup(peers->rows, host), inventory->rows[i]);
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
        if (*exe == '\0' || strcmp(row->cells[CELL_EXE], exe) == 0) {
            return row;
        }
    }
    return NULL;
}

// The value that more than half have, among the hosts that have any; else "".
static const char *usual_value(const Peers *peers, const PeerGroup *group, InventoryCell cell,
                               const char *exe)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    const char *usual = "";
    size_t most = 0;
    size_t known = 0;

    for (size_t i = 0; i < group->hosts->len; i++) {
        const Pfleet__Row *row = main_row(peers, g_array_index(group->hosts, uint32_t, i), exe);
        if (row != NULL && *row->cells[cell] != '\0') {
            size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, row->cells[cell])) + 1;
            g_hash_table_insert(counts, row->cells[cell], GSIZE_TO_POINTER(count));
            usual = count > most ? row->cells[cell] : usual;
            most = MAX(most, count);
            known++;
        }
    }
    return 2 * most > known ? usual : "";
}

// Finds how one host differs from its group.
typedef struct {
    const Peers *peers;
    const PeerGroup *group;
    Pfleet__Outlier *outlier;
    Arena *arena;
} DifferenceFinder;

static void add_if_different(const DifferenceFinder *finder, const Pfleet__Row *row,
                             InventoryCell cell)
{
    char *exe = cell == CELL_BUILD_ID ? row->cells[CELL_EXE] : "";
    const char *usual = usual_value(finder->peers, finder->group, cell, exe);

    if (*row->cells[cell] != '\0' && *usual != '\0' && strcmp(row->cells[cell], usual) != 0) {
        Pfleet__HostDifference *difference = MESSAGE_NEW(finder->arena, host_difference);
        difference->key = (char *)peers_inventory_keys[cell];
        difference->exe = exe;
        difference->value = row->cells[cell];
        difference->peer_value = (char *)usual;
        MESSAGE_APPEND(finder->arena, finder->outlier, differences, difference);
    }
}

void peers_add_differences(const Peers *peers, const PeerGroup *group, uint32_t host,
                           Pfleet__Outlier *outlier, Arena *arena)
{
    const GPtrArray *rows = g_hash_table_lookup(peers->rows, peers->hosts[host]);
    DifferenceFinder finder = {peers, group, outlier, arena};
    double samples = 0;

    add_if_different(&finder, rows->pdata[0], CELL_KERNEL);
    add_if_different(&finder, rows->pdata[0], CELL_CPU_MODEL);
    for (size_t i = 0; i < rows->len; i++) {
        samples += (double)((const Pfleet__Row *)rows->pdata[i])->self->samples;
    }
    for (size_t i = 0; i < rows->len; i++) {
        const Pfleet__Row *row = rows->pdata[i];
        const char *exe = row->cells[CELL_EXE];
        if (*exe != '\0' && (double)row->self->samples >= PROGRAM_PART_MIN * samples &&
            row == main_row(peers, host, exe)) {
            add_if_different(&finder, row, CELL_BUILD_ID);
        }
    }
}

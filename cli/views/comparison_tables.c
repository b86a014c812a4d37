#include "cli/views/comparison_tables.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/text/meaning.h"
#include "client/selection.h"
#include "query/compare/build_uptime.h"
#include "query/compare/drift.h"

enum {
    STRATA_MAX = 100000,
    TIMELINE_ROWS_MAX = 30000, // a longer table is not split by time as well
};

// Where the kernel starts on an interrupt or a softirq, on x86-64 and arm64, in old and new
// releases.
static char *const interrupt_entries[] = {
    "asm_common_interrupt",
    "asm_sysvec_*",
    "common_interrupt",
    "apic_timer_interrupt",
    "do_IRQ",
    "el0t_64_irq",
    "el0t_32_irq",
    "el1h_64_irq",
    "el0_irq*",
    "el1_irq",
    "gic_handle_irq",
    "irq_exit",
    "irq_exit_rcu",
    "__irq_exit_rcu",
    "handle_softirqs",
    "__do_softirq",
    "__softirqentry_text_start",
};

KeyScope selector_scope(const Pfleet__Selector *selector)
{
    SortKey key = {0};

    sort_key_parse(selector->key, &key, NULL);
    return key.scope;
}

bool query_selects_by(const Pfleet__Query *query, const char *key)
{
    for (size_t i = 0; i < query->n_selectors; i++) {
        if (strcmp(query->selectors[i]->key, key) == 0) {
            return true;
        }
    }
    return false;
}

Pfleet__Query table_query(Pfleet__Query query, const Pfleet__Reply *reply, const char *keys,
                          Arena *arena)
{
    Selection selection = {arena, &query};

    query.view = PFLEET__VIEW__ROWS;
    query.n_keys = query.top = query.by_host = query.children = 0;
    if (keys != NULL) {
        selection_set_keys(&selection, keys, NULL);
    }
    selection_set_range(&selection, reply->since_ns, reply->until_ns);
    return query;
}

// A program ran even while it was not in the functions that are selected.
bool correct_for_tenure(Source *source, const Pfleet__Query *asked, Pfleet__Reply *reply,
                        Arena *arena, GError **error)
{
    if (!query_selects_by(asked, "build_id")) {
        return true;
    }
    Pfleet__Query query = table_query(*asked, reply, TENURE_KEYS, arena);

    query.selectors = NULL;
    query.n_selectors = query.n_focus = query.n_focus_dsos = 0;
    for (size_t i = 0; i < asked->n_selectors; i++) {
        if (selector_scope(asked->selectors[i]) <= SCOPE_TASK) {
            MESSAGE_APPEND(arena, &query, selectors, asked->selectors[i]);
        }
    }
    const Pfleet__Reply *timeline = source_query(source, &query, arena, error);
    // An event has a profile for each kind of CPU, and those have no host in common.
    for (size_t i = 0; timeline != NULL && i < timeline->n_profiles; i++) {
        if (i == 0 || (timeline->profiles[i]->meaning != NULL &&
                       strcmp(timeline->profiles[i]->event, timeline->profiles[0]->event) == 0)) {
            tenure_correct_rates(reply, timeline->profiles[i]);
        }
    }
    return timeline != NULL;
}

// One side's further queries.
typedef struct {
    Source *source;
    const Pfleet__Query *asked;
    const Pfleet__Reply *reply;
    Arena *arena;
} Asker;

// The table is NULL if there are no such samples, or if part of the range has lost that detail.
static bool ask_table(const Asker *asker, const Pfleet__Query *query, Pfleet__Reply **table,
                      GError **error)
{
    g_autoptr(GError) failure = NULL;

    *table = source_query(asker->source, query, asker->arena, &failure);
    if (*table == NULL && !error_is(failure, ERROR_NO_DATA)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (*table != NULL &&
        ((*table)->since_ns != asker->reply->since_ns || (*table)->n_keys != query->n_keys)) {
        *table = NULL;
    }
    return true;
}

// A table by the answer's own keys, or by those of them that describe a host.
static Pfleet__Query query_by_keys(const Asker *asker, bool only_of_hosts)
{
    Pfleet__Query query = table_query(*asker->asked, asker->reply, NULL, asker->arena);

    query.keys = NULL;
    for (size_t i = 0; i < asker->reply->n_keys; i++) {
        if (!only_of_hosts || key_describes_host(asker->reply->keys[i])) {
            MESSAGE_APPEND(asker->arena, &query, keys, asker->reply->keys[i]);
        }
    }
    query.children = asker->asked->children && !only_of_hosts;
    return query;
}

// Narrows the query to the stratum of one of its rows, less any host's name.
static Pfleet__Query select_stratum(Pfleet__Query query, const Pfleet__Reply *strata,
                                    const Pfleet__Row *row, Arena *arena)
{
    Pfleet__Query narrow = query;

    narrow.selectors = NULL;
    narrow.n_selectors = 0;
    for (size_t i = 0; i < query.n_selectors; i++) {
        MESSAGE_APPEND(arena, &narrow, selectors, query.selectors[i]);
    }
    for (size_t i = 0; i < strata->n_keys; i++) {
        Pfleet__Selector *selector = MESSAGE_NEW(arena, selector);
        g_autofree char *glob = text_escape_glob(row->cells[i]);
        selector->key = strata->keys[i];
        MESSAGE_APPEND(arena, selector, globs, arena_strdup(arena, glob));
        if (strcmp(selector->key, "host") != 0) {
            MESSAGE_APPEND(arena, &narrow, selectors, selector);
        }
    }
    return narrow;
}

// The set of the rows of which a host is in another row too, as after an upgrade of its kernel.
static GHashTable *find_shared_strata(const Pfleet__Profile *profile, size_t host_count)
{
    g_autofree Pfleet__Row **first_rows = g_new0(Pfleet__Row *, host_count);
    GHashTable *shared = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; i < profile->n_rows; i++) {
        Pfleet__Row *row = profile->rows[i];
        for (size_t j = 0; row->shares != NULL && j < row->shares->n_host; j++) {
            Pfleet__Row **first = &first_rows[row->shares->host[j]];
            if (*first != NULL) {
                g_hash_table_add(shared, *first);
                g_hash_table_add(shared, row);
            }
            *first = row;
        }
    }
    return shared;
}

// Gives each share of the row the rate of the time that its host covered in `narrow`.
static void adopt_times(Pfleet__Row *row, char *const *hosts, const Pfleet__Reply *narrow,
                        const Pfleet__Shares *own)
{
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; own != NULL && i < own->n_host; i++) {
        g_hash_table_insert(places, narrow->hosts[own->host[i]], GSIZE_TO_POINTER(i + 1));
    }
    for (size_t i = 0; i < row->shares->n_host; i++) {
        size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, hosts[row->shares->host[i]]));
        if (place != 0 && shares_seconds(own, place - 1) > 0) {
            row->shares->rate[i] = row->shares->weight[i] / shares_seconds(own, place - 1);
        }
    }
}

// A host's time in a stratum is known only from a query that selects that stratum.
static bool correct_shared_strata(const Asker *asker, const Pfleet__Query *query,
                                  Pfleet__Reply *strata, Pfleet__Profile *profile, GError **error)
{
    g_autoptr(GHashTable) shared = find_shared_strata(profile, strata->n_hosts);
    g_autoptr(GHashTable) answers =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);

    for (size_t i = 0; i < profile->n_rows; i++) {
        if (!g_hash_table_contains(shared, profile->rows[i])) {
            continue;
        }
        Pfleet__Query narrow = select_stratum(*query, strata, profile->rows[i], asker->arena);
        narrow.n_keys = 0;
        narrow.events = &profile->event;
        narrow.n_events = 1;
        GBytes *packed = message_pack(&narrow.base);
        Pfleet__Reply *answer = g_hash_table_lookup(answers, packed)
                                    ?: source_query(asker->source, &narrow, asker->arena, error);
        g_hash_table_insert(answers, packed, answer);
        if (answer == NULL) {
            return false;
        }
        for (size_t j = 0; j < answer->n_profiles; j++) {
            if (profiles_measure_alike(answer->profiles[j], profile)) {
                adopt_times(profile->rows[i], strata->hosts, answer, answer->profiles[j]->shares);
            }
        }
    }
    return true;
}

static bool ask_strata(const Asker *asker, Pfleet__Reply **strata, GError **error)
{
    Pfleet__Query query = query_by_keys(asker, true);

    query.by_host = STRATA_MAX;
    if (query.n_keys == 0) {
        return true;
    }
    if (!ask_table(asker, &query, strata, error)) {
        return false;
    }
    for (size_t i = 0; *strata != NULL && i < (*strata)->n_profiles; i++) {
        if (!correct_shared_strata(asker, &query, *strata, (*strata)->profiles[i], error)) {
            return false;
        }
    }
    return *strata == NULL ||
           correct_for_tenure(asker->source, asker->asked, *strata, asker->arena, error);
}

static bool has_lone_host(const Pfleet__Reply *reply, bool in_rows)
{
    for (size_t i = 0; reply != NULL && i < reply->n_profiles; i++) {
        const Pfleet__Profile *profile = reply->profiles[i];
        for (size_t j = 0; j < (in_rows ? profile->n_rows : 1); j++) {
            const Pfleet__Shares *shares = in_rows ? profile->rows[j]->shares : profile->shares;
            if (shares != NULL && shares->n_host == 1) {
                return true;
            }
        }
    }
    return false;
}

static bool ask_timeline(const Asker *asker, Pfleet__Reply **timeline, GError **error)
{
    Pfleet__Query query = query_by_keys(asker, false);
    size_t row_count = 0;

    for (size_t i = 0; i < asker->reply->n_profiles; i++) {
        row_count += asker->reply->profiles[i]->n_rows;
    }
    MESSAGE_APPEND(asker->arena, &query, keys, "time");
    query.bucket_ns = drift_bucket_ns(asker->reply->profiles[0]);
    return row_count > TIMELINE_ROWS_MAX || ask_table(asker, &query, timeline, error);
}

static bool ask_by_key(const Asker *asker, const char *key, Pfleet__Reply **table, GError **error)
{
    Pfleet__Query query = table_query(*asker->asked, asker->reply, key, asker->arena);

    return ask_table(asker, &query, table, error);
}

// A recording of `record -p` or `record --unit` does not say that it is one, but all of it is of
// one executable or one unit.
static bool find_if_of_processes(const Asker *asker, bool *is_of_processes, GError **error)
{
    static const char *const keys[] = {"exe", "unit"};

    *is_of_processes = asker->reply->of_command;
    for (size_t i = 0; i < asker->asked->n_selectors; i++) {
        *is_of_processes |= selector_scope(asker->asked->selectors[i]) == SCOPE_TASK;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(keys) && !*is_of_processes && asker->reply->n_hosts <= 1;
         i++) {
        Pfleet__Reply *table = NULL;
        if (!ask_by_key(asker, keys[i], &table, error)) {
            return false;
        }
        const Pfleet__Profile *first =
            table != NULL && table->n_profiles > 0 ? table->profiles[0] : NULL;
        *is_of_processes = first != NULL && first->n_rows == 1 && *first->rows[0]->cells[0] != '\0';
    }
    return true;
}

static bool ask_interrupts(const Asker *asker, Pfleet__Reply *tables[TABLE_COUNT], GError **error)
{
    Pfleet__Query query = query_by_keys(asker, false);

    query.focus = query.focus_dsos = NULL;
    query.n_focus = query.n_focus_dsos = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(interrupt_entries); i++) {
        MESSAGE_APPEND(asker->arena, &query, focus, interrupt_entries[i]);
    }
    if (!ask_table(asker, &query, &tables[TABLE_INTERRUPTS], error)) {
        return false;
    }
    for (size_t i = 0; i < asker->asked->n_focus; i++) {
        MESSAGE_APPEND(asker->arena, &query, focus, asker->asked->focus[i]);
    }
    for (size_t i = 0; i < asker->asked->n_focus_dsos; i++) {
        MESSAGE_APPEND(asker->arena, &query, focus_dsos, asker->asked->focus_dsos[i]);
    }
    if (query.n_focus_dsos > 0) {
        MESSAGE_APPEND(asker->arena, &query, focus_dsos, "\\[kernel.kallsyms\\]");
    }
    return asker->asked->n_focus == 0 || tables[TABLE_INTERRUPTS] == NULL ||
           ask_table(asker, &query, &tables[TABLE_FOCUS_OR_INTERRUPTS], error);
}

// Interrupts are set aside on both sides or on neither. A side that shows none may have lost its
// stacks, and then it has lost its executables too.
static bool ask_both_for_interrupts(const Asker askers[SIDE_COUNT],
                                    Pfleet__Reply *tables[SIDE_COUNT][TABLE_COUNT], GError **error)
{
    bool is_wanted = false;

    if (!find_if_of_processes(&askers[SIDE_NEW], &is_wanted, error)) {
        return false;
    }
    for (Side side = 0; side < SIDE_COUNT && is_wanted; side++) {
        Pfleet__Reply *executables = NULL;
        if (!ask_interrupts(&askers[side], tables[side], error) ||
            (tables[side][TABLE_INTERRUPTS] == NULL &&
             !ask_by_key(&askers[side], "exe", &executables, error))) {
            return false;
        }
        is_wanted = tables[side][TABLE_INTERRUPTS] != NULL || executables != NULL;
    }
    for (Side side = 0; side < SIDE_COUNT && !is_wanted; side++) {
        tables[side][TABLE_INTERRUPTS] = tables[side][TABLE_FOCUS_OR_INTERRUPTS] = NULL;
    }
    return true;
}

bool comparison_ask_tables(const SideQuery queries[SIDE_COUNT], bool has_gate, Sides *sides,
                           Arena *arena, GError **error)
{
    Pfleet__Reply *tables[SIDE_COUNT][TABLE_COUNT] = {0};
    Asker askers[SIDE_COUNT];
    bool needs_timelines = sides_basis(sides) == BASIS_RATE;

    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Pfleet__Reply *reply = sides->answers[side].reply;
        askers[side] = (Asker){queries[side].source, &queries[side].query, reply, arena};
        if (!ask_strata(&askers[side], &tables[side][TABLE_STRATA], error)) {
            return false;
        }
        needs_timelines &=
            has_lone_host(reply, false) || has_lone_host(tables[side][TABLE_STRATA], true);
    }
    for (Side side = 0; side < SIDE_COUNT && needs_timelines; side++) {
        if (!ask_timeline(&askers[side], &tables[side][TABLE_TIMELINE], error)) {
            return false;
        }
    }
    if (has_gate && !ask_both_for_interrupts(askers, tables, error)) {
        return false;
    }
    for (SideTable table = 0; table < TABLE_COUNT; table++) {
        sides->tables[table][SIDE_BASE] = tables[SIDE_BASE][table];
        sides->tables[table][SIDE_NEW] = tables[SIDE_NEW][table];
    }
    return true;
}

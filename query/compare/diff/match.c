#include "query/compare/diff/match.h"

#include <string.h>

#include "base/string_table.h"

typedef struct {
    Arena *arena;
    bool children;
    size_t key_count;
    size_t sym;         // the index of that key, or key_count
    GHashTable *builds; // by binary: the one build of its unnamed functions, or "" if there is none
    StringTable *names; // numbers the matches, from 1
    GArray *matches;
} RowMatcher;

// The binary in "libc.so.6+0x2a1f0"; NULL for a function that has a name.
static char *binary_of_unnamed(const char *sym)
{
    const char *plus = strrchr(sym, '+');

    if (plus == NULL || !g_str_has_prefix(plus, "+0x") ||
        plus[3 + strspn(plus + 3, "0123456789abcdef")] != '\0') {
        return NULL;
    }
    return g_strndup(sym, (size_t)(plus - sym));
}

size_t match_name_length(const char *sym)
{
    static const char *const suffixes[] = {".constprop.", ".isra.", ".llvm.", ".lto_priv."};

    for (const char *dot = strchr(sym, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
            if (g_str_has_prefix(dot, suffixes[i]) && g_ascii_isdigit(dot[strlen(suffixes[i])])) {
                const char *bracket = g_strrstr_len(sym, dot - sym, " [clone ");
                return (size_t)((bracket ?: dot) - sym);
            }
        }
    }
    return strlen(sym);
}

static char *without_clone_suffix(Arena *arena, char *sym)
{
    size_t length = match_name_length(sym);

    return sym[length] != '\0' ? arena_copy(arena, sym, length) : sym;
}

static void note_builds(RowMatcher *matcher, const Pfleet__Profile *profile)
{
    for (size_t i = 0; i < profile->n_rows; i++) {
        const Pfleet__Row *row = profile->rows[i];
        char *binary = binary_of_unnamed(row->cells[matcher->sym]);
        if (binary != NULL) {
            const char *known = g_hash_table_lookup(matcher->builds, binary);
            bool is_same = known == NULL || strcmp(known, row->build_id) == 0;
            g_hash_table_insert(matcher->builds, binary, is_same ? row->build_id : "");
        }
    }
}

static RowMatch name_row(RowMatcher *matcher, const Pfleet__Row *row)
{
    RowMatch match = {row->cells, row->kind};

    if (matcher->sym == matcher->key_count) {
        return match;
    }
    char *sym = without_clone_suffix(matcher->arena, row->cells[matcher->sym]);
    g_autofree char *binary = binary_of_unnamed(row->cells[matcher->sym]);
    if (binary != NULL && g_strcmp0(g_hash_table_lookup(matcher->builds, binary), "") == 0) {
        match.unnamed_in = arena_strdup(matcher->arena, binary);
        sym = arena_printf(matcher->arena, "%s+" UNNAMED_FUNCTIONS, binary);
    }
    if (sym != row->cells[matcher->sym]) {
        size_t size = matcher->key_count * sizeof(char *);
        match.cells = memcpy(arena_alloc(matcher->arena, size), row->cells, size);
        match.cells[matcher->sym] = sym;
    }
    return match;
}

// Numbers the matches from 1, in the order in which they are first seen.
static uint32_t number_of(RowMatcher *matcher, const RowMatch *match)
{
    g_autoptr(GString) name = g_string_new("=");

    for (size_t i = 0; i < matcher->key_count; i++) {
        g_string_append_len(name, match->cells[i], (gssize)strlen(match->cells[i]) + 1);
    }
    return string_table_intern_bytes(matcher->names, name->str, name->len);
}

static void add_to_list(RowMatcher *matcher, const RowMatch *match, const Pfleet__Row *row,
                        const MatchedRow **rows)
{
    bool has_callees = matcher->children && match->unnamed_in == NULL;
    MatchedRow *item = arena_alloc(matcher->arena, sizeof *item);

    *item = (MatchedRow){row, has_callees ? row->children : row->self, *rows};
    *rows = item;
}

static void add_row(RowMatcher *matcher, const Pfleet__Row *row, Side side)
{
    RowMatch named = name_row(matcher, row);
    uint32_t number = number_of(matcher, &named);

    if (number > matcher->matches->len) {
        g_array_append_val(matcher->matches, named);
    }
    RowMatch *match = &g_array_index(matcher->matches, RowMatch, number - 1);
    add_to_list(matcher, match, row, &match->rows[side]);
}

// A row that is in neither side's own reply is left out.
static void add_table(RowMatcher *matcher, const EventPair *pair, ExtraTable table, Side side)
{
    const Pfleet__Profile *profile = event_pair_table(pair, table, side);

    for (size_t i = 0; profile != NULL && i < profile->n_rows; i++) {
        RowMatch named = name_row(matcher, profile->rows[i]);
        uint32_t number = number_of(matcher, &named);
        if (number <= matcher->matches->len) {
            RowMatch *match = &g_array_index(matcher->matches, RowMatch, number - 1);
            add_to_list(matcher, match, profile->rows[i], &match->rows_in[table][side]);
        }
    }
}

GArray *match_rows(const EventPair *pair, bool children, Arena *arena)
{
    const Pfleet__Reply *reply = pair->sides->replies[SIDE_NEW];
    g_autoptr(GHashTable) builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(StringTable) names = string_table_new();
    RowMatcher matcher = {arena,
                          children,
                          reply->n_keys,
                          0,
                          builds,
                          names,
                          g_array_new(false, false, sizeof(RowMatch))};

    while (matcher.sym < reply->n_keys && strcmp(reply->keys[matcher.sym], "sym") != 0) {
        matcher.sym++;
    }
    for (Side side = 0; side < SIDE_COUNT && matcher.sym < reply->n_keys; side++) {
        note_builds(&matcher, pair->profiles[side]);
    }
    for (Side side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < pair->profiles[side]->n_rows; i++) {
            add_row(&matcher, pair->profiles[side]->rows[i], side);
        }
    }
    for (ExtraTable table = TABLE_TIMELINE; table < TABLE_COUNT; table++) {
        add_table(&matcher, pair, table, SIDE_BASE);
        add_table(&matcher, pair, table, SIDE_NEW);
    }
    return matcher.matches;
}

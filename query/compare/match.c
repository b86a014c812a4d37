#include "query/compare/match.h"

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
} Matcher;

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

static void note_builds(Matcher *matcher, const Pfleet__Profile *profile)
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

static Match name_row(Matcher *matcher, const Pfleet__Row *row)
{
    Match match = {row->cells, row->kind};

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
static uint32_t number_of(Matcher *matcher, const Match *match)
{
    g_autoptr(GString) name = g_string_new("=");

    for (size_t i = 0; i < matcher->key_count; i++) {
        g_string_append_len(name, match->cells[i], (gssize)strlen(match->cells[i]) + 1);
    }
    return string_table_intern_bytes(matcher->names, name->str, name->len);
}

static void add_part(Matcher *matcher, const Match *match, const Pfleet__Row *row,
                     const Part **parts)
{
    bool has_callees = matcher->children && match->unnamed_in == NULL;
    Part *part = arena_alloc(matcher->arena, sizeof *part);

    *part = (Part){row, has_callees ? row->children : row->self, *parts};
    *parts = part;
}

static void add_row(Matcher *matcher, const Pfleet__Row *row, Side side)
{
    Match named = name_row(matcher, row);
    uint32_t number = number_of(matcher, &named);

    if (number > matcher->matches->len) {
        g_array_append_val(matcher->matches, named);
    }
    Match *match = &g_array_index(matcher->matches, Match, number - 1);
    add_part(matcher, match, row, &match->parts[side]);
}

// Rows that neither side's answer has are left out.
static void add_table(Matcher *matcher, const Pair *pair, SideTable table, Side side)
{
    const Pfleet__Profile *profile = pair_table(pair, table, side);

    for (size_t i = 0; profile != NULL && i < profile->n_rows; i++) {
        Match named = name_row(matcher, profile->rows[i]);
        uint32_t number = number_of(matcher, &named);
        if (number <= matcher->matches->len) {
            Match *match = &g_array_index(matcher->matches, Match, number - 1);
            add_part(matcher, match, profile->rows[i], &match->in[table][side]);
        }
    }
}

GArray *match_rows(const Pair *pair, bool children, Arena *arena)
{
    const Pfleet__Reply *reply = pair->sides->answers[SIDE_NEW].reply;
    g_autoptr(GHashTable) builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(StringTable) names = string_table_new();
    Matcher matcher = {
        arena, children, reply->n_keys, 0, builds, names, g_array_new(false, false, sizeof(Match))};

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
    for (SideTable table = TABLE_TIMELINE; table < TABLE_COUNT; table++) {
        add_table(&matcher, pair, table, SIDE_BASE);
        add_table(&matcher, pair, table, SIDE_NEW);
    }
    return matcher.matches;
}

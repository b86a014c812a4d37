#include "base/text.h"

#include <fnmatch.h>
#include <stdint.h>
#include <string.h>

char *text_from_bytes(const void *bytes, size_t size)
{
    GString *text = g_string_sized_new(size);
    const char *at = bytes;
    const char *invalid = NULL;

    while (size > 0 && !g_utf8_validate_len(at, size, &invalid)) {
        g_string_append_len(text, at, invalid - at);
        g_string_append_printf(text, "\\x%02x", (uint8_t)*invalid);
        size -= (size_t)(invalid - at) + 1;
        at = invalid + 1;
    }
    g_string_append_len(text, at, (gssize)size);
    return g_string_free(text, false);
}

bool text_is_plain(const char *text)
{
    while (*text >= ' ' && *text <= '~') {
        text++;
    }
    return *text == '\0';
}

static bool reorders_text(gunichar c)
{
    return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *text_printable(const char *text)
{
    if (text_is_plain(text)) {
        return g_strdup(text);
    }
    g_autofree char *valid = text_from_bytes(text, strlen(text));
    GString *safe = g_string_new(NULL);

    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (g_unichar_iscntrl(c) || reorders_text(c)) {
            g_string_append_printf(safe, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
        } else {
            g_string_append_unichar(safe, c);
        }
    }
    return g_string_free(safe, false);
}

const char *text_skip_brackets(const char *at)
{
    static const char openers[] = "([{<";
    static const char closers[] = ")]}>";
    const char *opener = strchr(openers, *at);
    int depth = 0;

    for (const char *c = at; opener != NULL && *c != '\0'; c++) {
        if (text_is_escape(c)) {
            c++;
            continue;
        }
        depth += (*c == *opener) - (*c == closers[opener - openers]);
        if (depth == 0) {
            return c;
        }
    }
    return at;
}

bool text_is_escape(const char *at)
{
    return at[0] == '\\' && at[1] != '\0' && strchr("\\*?,()[]{}<> \t\n\f\r", at[1]) != NULL;
}

// Leaves out the spaces at both ends, unless they are escaped.
static char *copy_trimmed(const char *start, const char *end)
{
    while (start < end && g_ascii_isspace(*start)) {
        start++;
    }
    const char *kept_end = start;
    for (const char *at = start; at < end; at++) {
        if (!g_ascii_isspace(*at)) {
            at += text_is_escape(at);
            kept_end = at + 1;
        }
    }
    return g_strndup(start, (size_t)(kept_end - start));
}

GStrv text_split_list(const char *list)
{
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();

    for (const char *start = list, *at = list;; at++) {
        if (*at != ',' && *at != '\0') {
            at = text_is_escape(at) ? at + 1 : text_skip_brackets(at);
            continue;
        }
        g_autofree char *item = copy_trimmed(start, at);
        g_strv_builder_add(items, item);
        if (*at == '\0') {
            return g_strv_builder_end(items);
        }
        start = at + 1;
    }
}

static bool has_escape(const char *glob)
{
    while (*glob != '\0' && !text_is_escape(glob)) {
        glob++;
    }
    return *glob != '\0';
}

bool text_matches(const char *glob, const char *text)
{
    bool bracketed_name = glob[0] == '[' && strchr(glob, ']') == glob + strlen(glob) - 1;

    if (bracketed_name) {
        return strcmp(glob, text[0] != '\0' ? text : "[unknown]") == 0;
    }
    return (strcmp(glob, text) == 0 && !has_escape(glob)) || fnmatch(glob, text, 0) == 0;
}

static bool needs_escape(const char *name, const char *at)
{
    if (g_ascii_isspace(*at)) {
        return at == name || at[1] == '\0';
    }
    bool is_left_open = strchr("({<", *at) != NULL && text_skip_brackets(at) == at;
    return is_left_open || strchr("\\*?,[]", *at) != NULL;
}

char *text_escape_glob(const char *name)
{
    GString *glob = g_string_new(NULL);

    for (const char *at = name; *at != '\0'; at++) {
        g_string_append(glob, needs_escape(name, at) ? "\\" : "");
        g_string_append_c(glob, *at);
    }
    return g_string_free(glob, false);
}

char *text_unescape_glob(const char *glob)
{
    GString *name = g_string_new(NULL);

    for (const char *at = glob; *at != '\0'; at++) {
        at += text_is_escape(at);
        g_string_append_c(name, *at);
    }
    return g_string_free(name, false);
}

int text_compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool text_matches_any(char *const *globs, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++) {
        if (text_matches(globs[i], text)) {
            return true;
        }
    }
    return false;
}

enum {
    COMPARED_LENGTH = 64
};

// Insertions, deletions, substitutions and swaps of neighbours, ignoring case.
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, COMPARED_LENGTH);
    size_t columns = strnlen(b, COMPARED_LENGTH);
    size_t cost[COMPARED_LENGTH + 1][COMPARED_LENGTH + 1];

    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                best = MIN(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

const char *text_nearest(const char *word, const char *const *candidates)
{
    const char *nearest = NULL;
    size_t least = strlen(word) / 5 + 2;

    for (; *candidates != NULL; candidates++) {
        size_t distance = edit_distance(word, *candidates);
        if (distance < least) {
            least = distance;
            nearest = *candidates;
        }
    }
    return nearest;
}

char *text_suggestion(const char *word, const char *const *candidates)
{
    const char *nearest = text_nearest(word, candidates);

    return nearest != NULL ? g_strdup_printf("; did you mean '%s'?", nearest) : g_strdup("");
}

char *text_summary(char *const *items, size_t count, size_t most)
{
    GString *summary = g_string_new(NULL);

    for (size_t i = 0; i < MIN(count, most); i++) {
        g_string_append_printf(summary, "%s%s", i > 0 ? ", " : "", items[i]);
    }
    if (count > most) {
        g_string_append_printf(summary, " and %zu more", count - most);
    }
    return g_string_free(summary, false);
}

void text_append_flag(GString *command, const char *flag, const char *value)
{
    if (value != NULL) {
        g_autofree char *quoted = g_shell_quote(value);
        bool is_plain = g_regex_match_simple("^[\\w./:+-]+\\z", value, G_REGEX_RAW, 0);
        g_string_append_printf(command, " %s %s", flag, is_plain ? value : quoted);
    }
}

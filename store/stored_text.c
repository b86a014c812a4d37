#include "store/stored_text.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"

// A packed entry is this character, and then "LENGTH:PIECE" for the text and for each key and
// value. With lengths nothing needs escaping, so every name comes back exactly as it was.
#define PACKED_MARK '\x1f'

static void append_piece(GString *entry, const char *piece)
{
    g_string_append(entry, sum_format(strlen(piece)).text);
    g_string_append_c(entry, ':');
    g_string_append(entry, piece);
}

const char *stored_text_pack(StoredText value, Arena *arena)
{
    size_t count = attributes_count(value.attributes);

    if (count == 0 && *value.text != PACKED_MARK) {
        return value.text;
    }
    g_autoptr(GString) entry = g_string_append_c(g_string_new(NULL), PACKED_MARK);
    append_piece(entry, value.text);
    for (size_t i = 0; i < 2 * count; i++) {
        append_piece(entry, value.attributes[i]);
    }
    return arena_copy(arena, entry->str, entry->len);
}

// What is not well formed is a name of the first release that happens to start with the mark.
StoredText stored_text_unpack(const char *entry, Arena *arena)
{
    const char *end = entry + strlen(entry);
    const char **pieces = NULL;
    size_t count = 0;

    for (const char *at = entry + 1; *entry == PACKED_MARK && at < end;) {
        char *colon = NULL;
        size_t length = strtoul(at, &colon, 10);
        if (*colon != ':' || length >= (size_t)(end - colon) ||
            !g_utf8_validate_len(colon + 1, length, NULL)) {
            return (StoredText){entry};
        }
        pieces = arena_grow(arena, pieces, count, sizeof *pieces);
        pieces[count++] = arena_copy(arena, colon + 1, length);
        at = colon + 1 + length;
    }
    if (count % 2 == 0) {
        return (StoredText){entry};
    }
    pieces = arena_grow(arena, pieces, count, sizeof *pieces);
    pieces[count] = NULL;
    return (StoredText){pieces[0], pieces + 1};
}

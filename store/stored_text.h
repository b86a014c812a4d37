// A text with attributes, as one entry of an engine's dictionary.
//
// The first release's tables have a fixed set of columns, and their unique indexes cannot be
// widened without rewriting every row. So what later releases know of a thread, a program, a host
// or an event is packed into the entry that an existing column names. An entry of the first release
// is then simply a text without attributes, and one reader serves both.
#pragma once

#include "base/arena.h"
#include "model/attributes.h"

typedef struct {
    const char *text;
    Attributes attributes;
} StoredText;

// Takes UTF-8 and gives UTF-8. The results may point into the arguments or into the arena.
const char *stored_text_pack(StoredText value, Arena *arena);
StoredText stored_text_unpack(const char *entry, Arena *arena);

// The dictionary read backwards, for one filter: what ids stand for, and whether it keeps them.
//
// Each is looked up once. Text goes by number, 0 being "", so that rows can be grouped without it.
#pragma once

#include "store/filter.h"
#include "store/sqlite/sql.h"

typedef struct Lexicon Lexicon;

// The text of some keys, by KeyId.
typedef struct {
    uint32_t of[KEY_COUNT];
} KeyValues;

// What the key sym stands for. Alike names of unlike kinds or builds are not the same.
typedef struct {
    uint32_t name;
    uint32_t kind;
    uint32_t build_id;
} Symbol;

typedef struct {
    Symbol symbol;
    uint32_t dso;
    uint64_t start;  // 0 unless it has no symbol of its own
    uint32_t suffix; // what follows dso+0xSTART in its name
    bool kept;       // by the conditions of SCOPE_FUNCTION
} Function;

typedef struct {
    const char *name;
    const char *unit;
} EventName;

typedef struct {
    Origin facts;
    uint32_t host; // text
    bool kept;
} KnownOrigin;

// The filter is borrowed for good.
Lexicon *lexicon_new(Sql *sql, const Filter *filter);
void lexicon_free(Lexicon *lexicon);

uint32_t lexicon_intern(Lexicon *lexicon, const char *text);
const char *lexicon_text(const Lexicon *lexicon, uint32_t text);

// False after a failure, which being cancelled or passing the filter's deadline is.
bool lexicon_alive(const Lexicon *lexicon);

// Globs can take any time, so this heeds the deadline, and matches nothing after a failure.
bool lexicon_matches(const Lexicon *lexicon, Globs globs, const char *text);

// Whether the filter's conditions on some keys accept these values.
bool lexicon_keeps(const Lexicon *lexicon, KeySet keys, const KeyValues *values);

// By the store's ids, of which 0 is the unknown. Results last as long as the lexicon.
uint32_t lexicon_name(Lexicon *lexicon, uint32_t id);
const Function *lexicon_function(Lexicon *lexicon, uint32_t id);
const KeyValues *lexicon_program(Lexicon *lexicon, uint32_t id);
const KnownOrigin *lexicon_origin(Lexicon *lexicon, uint32_t id);
const EventName *lexicon_event(Lexicon *lexicon, uint32_t id);

// Looks many functions up at once, in the order in which they lie in the file.
void lexicon_load_functions(Lexicon *lexicon, const uint32_t *ids, size_t count);

static inline const char *lexicon_name_text(Lexicon *lexicon, uint32_t id)
{
    return lexicon_text(lexicon, lexicon_name(lexicon, id));
}

// The dictionary read backwards, for one filter: what ids stand for, and whether it keeps them.
//
// Each is looked up once. Text goes by number, 0 being "", so that rows can be grouped without it.
#pragma once

#include "store/filter.h"
#include "store/sqlite/sql.h"

typedef struct IdResolver IdResolver;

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
    HostInfo facts;
    uint32_t host; // text
    bool kept;
} KnownHostInfo;

// The filter is borrowed for good.
IdResolver *resolver_new(Sql *sql, const Filter *filter);
void resolver_free(IdResolver *resolver);

uint32_t resolver_intern(IdResolver *resolver, const char *text);
const char *resolver_text(const IdResolver *resolver, uint32_t text);

// False after a failure, which being cancelled or passing the filter's deadline is.
bool resolver_alive(const IdResolver *resolver);

// Globs can take any time, so this heeds the deadline, and matches nothing after a failure.
bool resolver_matches(const IdResolver *resolver, Globs globs, const char *text);

// Whether the filter's conditions on some keys accept these values.
bool resolver_keeps(const IdResolver *resolver, KeySet keys, const KeyValues *values);

// By the store's ids, of which 0 is the unknown. Results last as long as the resolver.
uint32_t resolver_name(IdResolver *resolver, uint32_t id);
const Function *resolver_function(IdResolver *resolver, uint32_t id);
const KeyValues *resolver_program(IdResolver *resolver, uint32_t id);
const KnownHostInfo *resolver_host_info(IdResolver *resolver, uint32_t id);
const EventName *resolver_event(IdResolver *resolver, uint32_t id);

// Looks many functions up at once, in the order in which they lie in the file.
void resolver_load_functions(IdResolver *resolver, const uint32_t *ids, size_t count);

static inline const char *resolver_name_text(IdResolver *resolver, uint32_t id)
{
    return resolver_text(resolver, resolver_name(resolver, id));
}

// Fetches the rows of the dictionary by id, each once, for one query.
//
// It also numbers texts, 0 being "", so that rows can be grouped by comparing numbers.
#pragma once

#include "store/filter.h"
#include "store/sqlite/format/tree.h"

typedef struct IdResolver IdResolver;

typedef struct {
    HostInfo info;
    uint32_t host; // text
    bool kept;
} KnownHostInfo;

// The filter must outlast the resolver.
IdResolver *resolver_new(Sql *sql, const Filter *filter);
void resolver_free(IdResolver *resolver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IdResolver, resolver_free)

const char *resolver_text(const IdResolver *resolver, uint32_t text);

// False after a failure, which being cancelled or passing the filter's deadline is.
bool resolver_alive(const IdResolver *resolver);

// Whether the filter's conditions of one scope accept the subject.
bool resolver_keeps(const IdResolver *resolver, KeyScope scope, const KeySubject *subject);

// The number of what key_values_pack() gave, which this frees.
uint32_t resolver_intern_values(IdResolver *resolver, GString *packed);

// By the store's ids, of which 0 is the unknown. Results last as long as the resolver.
const char *resolver_name_text(IdResolver *resolver, uint32_t id);
const StoredText *resolver_thread(IdResolver *resolver, uint32_t name);
const StoredFunction *resolver_function(IdResolver *resolver, uint32_t id);
const StoredProgram *resolver_program(IdResolver *resolver, uint32_t id);
const KnownHostInfo *resolver_host_info(IdResolver *resolver, uint32_t id);
const EventName *resolver_event(IdResolver *resolver, uint32_t id);
CodeSite resolver_site(IdResolver *resolver, const TreeSite *site);

// Looks many functions up at once, in the order in which they lie in the file.
void resolver_load_functions(IdResolver *resolver, const uint32_t *ids, size_t count);

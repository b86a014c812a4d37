// Gives the store's ids to names, functions, programs, events and origins, adding the new ones.
//
// It remembers ids, so it must not outlive a transaction that is rolled back. Id 0 is the unknown.
#pragma once

#include "aggregator/store/sqlite/sql.h"
#include "proto/message.h"

typedef struct Dictionary Dictionary;

// The members of these are names, but for `kind` and `start`.
typedef struct {
    uint32_t kind;
    uint32_t dso;
    uint32_t sym;
    uint32_t build_id;
    uint64_t start;
} FunctionKey;

typedef struct {
    uint32_t comm;
    uint32_t exe;
    uint32_t build_id;
    uint32_t cgroup;
} ProgramKey;

typedef struct {
    uint32_t host;
    const GString *labels;
    uint32_t kernel;
    uint32_t cpu_model;
    uint32_t cpu_count;
    uint32_t version;
} OriginKey;

Dictionary *dictionary_new(Sql *sql);
void dictionary_free(Dictionary *dictionary);

// The memory that it takes.
size_t dictionary_bytes(const Dictionary *dictionary);

// Any bytes: this is where they become valid UTF-8.
uint32_t dictionary_name(Dictionary *dictionary, const void *bytes, size_t size);

uint32_t dictionary_function(Dictionary *dictionary, const FunctionKey *key);
uint32_t dictionary_program(Dictionary *dictionary, const ProgramKey *key);
uint32_t dictionary_event(Dictionary *dictionary, uint32_t name, uint32_t unit);
uint32_t dictionary_origin(Dictionary *dictionary, const OriginKey *key);

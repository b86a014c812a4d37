// Gives the store's ids to names, functions, programs, events and host infos, adding the new ones.
// Each is stamped with the latest day of data that uses it, so that it can expire with that data.
//
// It remembers ids, so it must not outlive a transaction that is rolled back. Id 0 is the unknown.
#pragma once

#include "model/message.h"
#include "store/sqlite/sql.h"

typedef struct Dictionary Dictionary;

typedef enum {
    NAME_DETAIL,  // only stacks use it
    NAME_LASTING, // windows or summaries do
} NameLife;

typedef struct {
    uint32_t kind;
    uint32_t language; // name
    uint32_t dso;      // name
    uint32_t build_id; // name; this and `start` are 0 unless it has no symbol
    uint64_t start;
    ProtobufCBinaryData symbol; // beside a start, only a suffix
} FunctionKey;

typedef struct {
    uint32_t exe; // all are names
    uint32_t build_id;
    uint32_t cgroup;
    uint32_t attributes;
} ProgramKey;

typedef struct {
    uint32_t host;
    const GString *labels;
    uint32_t kernel;
    uint32_t cpu_model;
    uint32_t cpu_count;
    uint32_t version;
    bool of_command;
} HostInfoKey;

// It serves data of that day since 1970, and of earlier ones.
Dictionary *dictionary_new(Sql *sql, int64_t day);
void dictionary_free(Dictionary *dictionary);

int64_t dictionary_day(const Dictionary *dictionary);

// The memory that it takes.
size_t dictionary_bytes(const Dictionary *dictionary);

// Any bytes: this is where they become valid UTF-8.
uint32_t dictionary_name(Dictionary *dictionary, ProtobufCBinaryData bytes, NameLife life);

// Fills in an id for each key. Ids are below 2^31. One without a symbol gets the uploaded one.
void dictionary_functions(Dictionary *dictionary, const FunctionKey *keys, size_t count,
                          uint32_t *ids);

uint32_t dictionary_program(Dictionary *dictionary, const ProgramKey *key);
uint32_t dictionary_event(Dictionary *dictionary, uint32_t name, uint32_t unit);
uint32_t dictionary_host_info(Dictionary *dictionary, const HostInfoKey *key);

static inline ProtobufCBinaryData bytes_of_text(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static inline uint32_t dictionary_text(Dictionary *dictionary, const char *text, NameLife life)
{
    return *text != '\0' ? dictionary_name(dictionary, bytes_of_text(text), life) : 0;
}

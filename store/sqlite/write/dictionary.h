// Gives the store's ids to names, functions, programs, events and host infos, adding the new ones.
// Each is stamped with the latest day of data that uses it, so that it can expire with that data.
//
// It remembers ids, so it must forget them when a transaction is rolled back. Id 0 is the unknown.
#pragma once

#include "base/flat_map.h"
#include "model/message.h"
#include "store/entries.h"
#include "store/sqlite/sql.h"

typedef struct Dictionary {
    Sql *sql;
    int64_t day; // since 1970
    uint64_t seed;
    FlatMap ids; // by a hash of their keys
} Dictionary;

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

// Readies a dictionary, which starts as zeros, for a batch of that day. It forgets the ids that it
// knows if they take more than `bytes_max`, or if their rows need the stamp of a later day.
void dictionary_prepare(Dictionary *dictionary, Sql *sql, int64_t day, size_t bytes_max);

// Frees its memory. Whatever removes rows must call this, or their ids would stay in use.
void dictionary_forget(Dictionary *dictionary);

// Any bytes: this is where they become valid UTF-8.
uint32_t dictionary_name(Dictionary *dictionary, ProtobufCBinaryData bytes, NameLife life);

// Fills in an id for each key. Ids are below 2^31. One without a symbol gets the uploaded one.
void dictionary_functions(Dictionary *dictionary, const FunctionKey *keys, size_t count,
                          uint32_t *ids);

// Sets MARK_LANGUAGE_VARIANTS if another function differs from this new one only in its language.
void dictionary_note_language_variant(Sql *sql, int64_t function);

// A batch whose strings are being given ids, each once.
typedef struct {
    Dictionary *dictionary;
    const Pfleet__Batch *batch;
    BatchEntries *entries;
    ProtobufCBinaryData *strings;
    uint32_t (*ids)[2]; // by string and life; they start as 0
} BatchNames;

// The ids of parts of the batch. `task`, `event` and `string` are its own numbers for them.
uint32_t dictionary_program(BatchNames *batch_names, uint32_t task, const char *attributes);
uint32_t dictionary_event(BatchNames *batch_names, uint32_t event, uint32_t unit_name);
uint32_t dictionary_host_info(BatchNames *batch_names);

static inline uint32_t batch_name(BatchNames *names, uint32_t string, NameLife life)
{
    if (names->ids[string][life] == 0 && string != 0) {
        names->ids[string][life] = dictionary_name(names->dictionary, names->strings[string], life);
    }
    return names->ids[string][life];
}

static inline ProtobufCBinaryData bytes_of_text(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static inline uint32_t dictionary_text(Dictionary *dictionary, const char *text, NameLife life)
{
    return *text != '\0' ? dictionary_name(dictionary, bytes_of_text(text), life) : 0;
}

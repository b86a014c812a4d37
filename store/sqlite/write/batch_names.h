// Turns the numbers of a batch's strings into the store's names, each once.
#pragma once

#include "model/batch_check.h"
#include "store/entries.h"
#include "store/sqlite/write/dictionary.h"

typedef struct {
    Dictionary *dictionary;
    BatchEntries *entries;
    ProtobufCBinaryData *strings;
    uint32_t (*ids)[2]; // by string and life
} BatchNames;

static inline BatchNames batch_names_new(Dictionary *dictionary, const Pfleet__Batch *batch)
{
    return (BatchNames){dictionary, batch_entries_new(batch), batch_strings(batch),
                        g_malloc0_n(batch->strings->n_lengths + 1, sizeof(uint32_t[2]))};
}

static inline void batch_names_clear(BatchNames *names)
{
    batch_entries_free(names->entries);
    g_free(names->ids);
    g_free(names->strings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BatchNames, batch_names_clear)

static inline uint32_t batch_name(BatchNames *names, uint32_t string, NameLife life)
{
    if (names->ids[string][life] == 0 && string != 0) {
        names->ids[string][life] = dictionary_name(names->dictionary, names->strings[string], life);
    }
    return names->ids[string][life];
}

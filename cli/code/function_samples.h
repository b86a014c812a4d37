// Finds the function that `annotate` shows, and gets its samples by build and by address.
#pragma once

#include "cli/code/annotation.h"
#include "client/selection.h"
#include "client/source.h"
#include "query/reply/result.h"

typedef struct {
    const char *id;
    SampleSum total;
    GArray *hits; // of AddressSamples
} BuildSamples;

// Text lasts as long as the selection's arena.
typedef struct {
    QueryResult result;
    const Pfleet__Profile *profile;
    const char *dso;
    const char *sym;
    SampleSum total; // of all builds, and of samples that have none
    GArray *builds;  // of BuildSamples, the hottest first; at least one
} FunctionSamples;

// Queries the samples of the function that a name or glob matches, for the main event. Fails
// unless exactly one function matches, and then lists the candidates.
bool function_samples_find(FunctionSamples *function, Source *source, Selection *selection,
                           const char *symbol, GError **error);
void function_samples_clear(FunctionSamples *function);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FunctionSamples, function_samples_clear)

// "1f3a... (75.0%), 9bc0... (25.0%)", with the ids in full.
char *function_samples_list_builds(const FunctionSamples *function);

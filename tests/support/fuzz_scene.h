// What the fuzzers of batches, queries, spools and stored blobs start from.
#pragma once

#include "tests/support/store_fixture.h"

// A small batch that uses every part of the format. `variant` changes its host and its numbers.
BatchBuilder *scene_batch(int variant);

// A new store at `path`, with a few such batches.
Store *scene_store(const char *path);

// One query of each kind, up to a NULL.
Pfleet__Query **scene_queries(Arena *arena);

// Asks, and if there is an answer, checks that it would survive the wire. Returns whether there
// was.
bool scene_ask(Store *store, const Pfleet__Query *query);

// Puts an input in the corpus, which is the fuzzer's last argument, unless that is a single file.
void scene_add_seed(char **argv, GBytes *seed);

// A Batch that is filled in again and again. It stores each row once and in the order of first
// use, as BatchBuilder does, but knows functions by number and so hashes no text.
#pragma once

#include "proto/batch_builder.h"
#include "tests/bench/load/stacks.h"

typedef struct Draft Draft;

// For batches of one series, with at most `samples_max` samples.
Draft *draft_new(uint32_t samples_max);
void draft_free(Draft *draft);

// Empties the draft. The caller fills in the batch's own fields, its host and its counters.
Pfleet__Batch *draft_begin(Draft *draft, const Code *code);

// Each gives its row's number. Strings and tasks are not checked for repeats.
uint32_t draft_add_string(Draft *draft, const char *text);
uint32_t draft_add_stack(Draft *draft, const Stack *stack);
uint32_t draft_add_site(Draft *draft, uint32_t function, Site site);
uint32_t draft_add_task(Draft *draft, uint32_t program, uint32_t pid, uint32_t tid);

// Call it once, after the last stack.
void draft_name_functions(Draft *draft);

void draft_add_sample(Draft *draft, SampleKey key, uint64_t weight);

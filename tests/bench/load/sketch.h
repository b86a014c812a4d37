// A Batch that is filled in again and again. It stores each row once and in the order of first
// use, as BatchBuilder does, but knows functions by number and so hashes no text.
#pragma once

#include "model/batch_builder.h"
#include "tests/bench/load/stacks.h"

typedef struct Sketch Sketch;

// For batches of one series, with at most `samples_max` samples.
Sketch *sketch_new(uint32_t samples_max, bool has_call_sites);
void sketch_free(Sketch *sketch);

// Empties the sketch. The caller fills in the batch's own fields, its host and its counters.
Pfleet__Batch *sketch_begin(Sketch *sketch, const Code *code);

// Each gives its row's number. Strings and tasks are not checked for repeats.
uint32_t sketch_add_string(Sketch *sketch, const char *text);
uint32_t sketch_add_stack(Sketch *sketch, const Stack *stack);
uint32_t sketch_add_site(Sketch *sketch, uint32_t function, Site site);
uint32_t sketch_add_task(Sketch *sketch, uint32_t program, uint32_t pid, uint32_t tid);

// Call it once, after the last stack.
void sketch_name_functions(Sketch *sketch);

void sketch_add_sample(Sketch *sketch, SampleKey key, uint64_t weight);

// Reads the rows of a checked Batch back in the form that batch_builder.h takes them in.
//
// Rows are named by their numbers, from 1. All text lasts as long as the reader, is "" if unknown,
// and need not be UTF-8.
#pragma once

#include "model/batch_builder.h"

typedef struct BatchReader BatchReader;

// The batch must outlast the reader.
BatchReader *batch_reader_new(const Pfleet__Batch *batch);
void batch_reader_free(BatchReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BatchReader, batch_reader_free)

const char *batch_reader_string(const BatchReader *reader, uint32_t number);
HostMetadata batch_reader_host(BatchReader *reader);
FunctionInfo batch_reader_function(const BatchReader *reader, uint32_t number);

// Number 0 gives the task of which nothing is known. The attributes last until the next call.
TaskInfo batch_reader_task(BatchReader *reader, uint32_t number);

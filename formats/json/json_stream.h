// Prints JSON piece by piece, for arrays too long to build in memory.
//
// The functions take the references to their values.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *file;
    int depth;     // of the arrays that are open
    bool is_empty; // the innermost, so far
} JsonStream;

// Adds a value to the innermost array. Outside any, it is the whole document.
void json_stream_add(JsonStream *stream, json_t *value);

// Likewise adds an object, but with a last member `name`: an array that stays open until closed.
void json_stream_open(JsonStream *stream, json_t *object, const char *name);
void json_stream_close(JsonStream *stream);

// A file or a pipe, gzipped or not, read once from start to end.
#pragma once

#include <stdatomic.h>

#include "base/units.h"

#define OUT_OF_MEMORY                                                                              \
    "there is not enough memory\nhint: raise the limit (ulimit -v, or the cgroup's), or import a " \
    "smaller file"

typedef struct ImportInput ImportInput;

// Takes the descriptor. *percent follows the reading of a regular file; it may be NULL.
ImportInput *input_new(int fd, atomic_uint *percent);
void input_free(ImportInput *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImportInput, input_free)

// The next bytes, which stay unread: at least `wanted` of them unless the input ends first. A NUL
// follows them, and they last until the next call.
const char *input_peek(ImportInput *input, size_t wanted, size_t *size);
void input_skip(ImportInput *input, size_t size);

// The next line without its trailing white space, which the caller may change; NULL at the end.
char *input_line(ImportInput *input, size_t *length);
uint64_t input_line_number(const ImportInput *input);

// Whether it is a regular file that is not gzipped.
bool input_is_plain_file(const ImportInput *input);

// Fails if reading has failed. To the other functions, that looks like the end of the input.
bool input_check(const ImportInput *input, GError **error);

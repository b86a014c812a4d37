// A file or a pipe, gzipped or not, read once from start to end.
#pragma once

#include <stdatomic.h>

#include "base/units.h"

#define OUT_OF_MEMORY                                                                              \
    "there is not enough memory\nhint: raise the limit (ulimit -v, or the cgroup's), or import a " \
    "smaller file"

typedef struct Input Input;

// Takes the descriptor. *percent follows the reading of a regular file; it may be NULL.
Input *input_new(int fd, atomic_uint *percent);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

// The next bytes, which stay unread: at least `wanted` of them unless the input ends first. A NUL
// follows them, and they last until the next call.
const char *input_peek(Input *input, size_t wanted, size_t *size);
void input_skip(Input *input, size_t size);

// The next line without its trailing white space, which the caller may change; NULL at the end.
char *input_line(Input *input, size_t *length);
uint64_t input_line_number(const Input *input);

bool input_is_plain_file(const Input *input);

// A failure looks like the end of the input until this is asked.
bool input_check(const Input *input, GError **error);

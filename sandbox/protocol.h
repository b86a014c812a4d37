// What the agent and its helper process say to each other, over a stream socket.
//
// A request is this header, with the descriptors attached, and then the addresses. An answer is its
// size as 32 bits, a byte of flags, and for each address a name (see helper_put_name).
// A search has no addresses, and its own answer: see function_search_answer().
#pragma once

#include "symbols/code_file.h"

#define HELPER_NAME "pfleet-symbols"

enum {
    HELPER_ADDRESSES_MAX = 4096,
    HELPER_SEARCH_SIZE = 1024,
    HELPER_ANSWER_SIZE_MAX = 32 << 20,
};

// The flags.
enum {
    HELPER_DWARF_TOO_LARGE = 1,
    HELPER_IS_GO = 2,
    HELPER_IS_INDIRECT = 4,   // the function that was found is an IFUNC
    HELPER_IS_NOT_CALLED = 8, // it is jumped to, with no return address on top of the stack
};

typedef struct {
    uint64_t source;
    uint64_t dwarf_size_max; // 0 for no DWARF
    uint32_t address_count;
    uint32_t debug_crc;
    bool must_check_crc;
    bool is_jit;
    char search[HELPER_SEARCH_SIZE]; // "" unless this is a search
    bool has_fd[CODE_FD_COUNT];
} HelperRequest;

// What is known of one address. Unknown text is "" or NULL.
typedef struct {
    const char *function;
    uint64_t start;      // of a function without a name, if known
    const char *inlined; // names, outermost first, each with a line feed
    const char *file;
    uint32_t line;
} CodeName;

static inline void helper_put_name(GString *answer, const CodeName *name)
{
    put_string(answer, name->function);
    put_varint(answer, name->start);
    put_string(answer, name->inlined);
    put_string(answer, name->file);
    put_varint(answer, name->line);
}

static inline CodeName helper_take_name(Cursor *answer)
{
    CodeName name;

    name.function = cursor_string(answer);
    name.start = cursor_varint(answer);
    name.inlined = cursor_string(answer);
    name.file = cursor_string(answer);
    name.line = (uint32_t)cursor_varint(answer);
    return name;
}

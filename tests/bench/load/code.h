// The code that a service runs: its programs, the shared libraries and the kernel.
#pragma once

#include "base/arena.h"
#include "tests/bench/load/dice.h"

// Functions are numbered: the libraries', the kernel's, then each program's. Each program has one
// comm, and is the binary of that number.
enum {
    PROGRAMS = 4,
    BINARIES = PROGRAMS + 6,
    BINARY_KERNEL = BINARIES - 1,

    LIBRARY_FUNCTIONS = 5500,
    KERNEL_FUNCTIONS = 1500,
    SHARED_FUNCTIONS = LIBRARY_FUNCTIONS + KERNEL_FUNCTIONS,
    PROGRAM_FUNCTIONS = 5000,
    FUNCTIONS = SHARED_FUNCTIONS + PROGRAMS * PROGRAM_FUNCTIONS,
    FUNCTIONS_PER_FILE = 10, // neighbours by number share a class and a source file

    FUNCTION_START_THREAD = LIBRARY_FUNCTIONS - 1,
    FUNCTION_DISPATCH = LIBRARY_FUNCTIONS - 2,
};

#define FUNCTION_DISPATCH_NAME "event_base_loop"

typedef struct {
    const char *name;
    const char *file;
    uint32_t address;
    uint16_t line;
    uint16_t site_count;
    uint16_t name_length;
    uint8_t binary;
} Function;

typedef struct {
    const char *name;
    const char *build_id;
} Binary;

typedef struct {
    Binary binaries[BINARIES];
    Function functions[FUNCTIONS];
} Code;

typedef struct {
    uint64_t address;
    uint32_t line;
} Site;

// Both live in the arena. The shared code lacks the programs, which a service's adds to it.
Code *code_new_shared(Arena *arena, Dice dice);
Code *code_new_service(Arena *arena, Dice dice, const Code *shared, const char *service);

// One of a function's instructions. A few of them take most of its samples.
Site function_draw_site(const Function *function, Dice *dice);

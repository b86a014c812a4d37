// Lines up the rows of two profiles by their names, which may be of different builds.
#pragma once

#include "query/compare/sides.h"

// Stands for all the functions of a binary that have no name, unless both sides ran one build of
// it.
#define UNNAMED_FUNCTIONS "[unnamed]"

typedef struct Part Part;

// One of a reply's rows.
struct Part {
    const Pfleet__Row *row;
    const Pfleet__Amount *amount; // the row's, with or without its callees
    const Part *next;
};

typedef struct {
    char **cells;
    Pfleet__Kind kind;
    const char *unnamed_in;                  // the binary, if this is its UNNAMED_FUNCTIONS
    const Part *parts[SIDE_COUNT];           // what adds up to it on each side; may be NULL
    const Part *in[TABLE_COUNT][SIDE_COUNT]; // the same in the further tables, but for the strata
} Match;

// Without a suffix such as ".isra.0" or " [clone .isra.0]". Compilers give these to the functions
// that they specialise, and differently from build to build.
size_t match_name_length(const char *sym);

// An array of Match, which point into the replies and the arena. With `children`, amounts include
// callees, except those of UNNAMED_FUNCTIONS, which call each other.
GArray *match_rows(const Pair *pair, bool children, Arena *arena);

// Lines up the rows of two profiles by their names, although they may be of different builds.
#pragma once

#include "query/compare/diff/sides.h"

// Functions without a name are known by their address, which differs from build to build. Unless
// both sides ran one build of a binary, all of its unnamed functions become one row of this name.
#define UNNAMED_FUNCTIONS "[unnamed]"

// A list of the rows of one reply that have the same name.
typedef struct MatchedRow MatchedRow;
struct MatchedRow {
    const Pfleet__Row *row;
    const Pfleet__Amount *amount; // the row's, with or without its callees
    const MatchedRow *next;
};

// One row of the diff.
typedef struct {
    char **cells;
    Pfleet__Kind kind;
    const char *unnamed_in;             // the binary, if this is its UNNAMED_FUNCTIONS
    const MatchedRow *rows[SIDE_COUNT]; // what adds up to it on each side; may be NULL

    // The same in the extra tables, except for TABLE_HOST_SUBSETS, which has other keys.
    const MatchedRow *rows_in[TABLE_COUNT][SIDE_COUNT];
} RowMatch;

// The length of a function's name without a suffix such as ".isra.0" or " [clone .isra.0]".
// Compilers give these to the functions that they specialise, and differently from build to build.
size_t match_name_length(const char *sym);

// A new array of RowMatch, which point into the replies and the arena. With `children`, amounts
// include callees. Those of UNNAMED_FUNCTIONS do not, as they call each other and would count
// twice.
GArray *match_rows(const EventPair *pair, bool children, Arena *arena);

// The rules by which a significant growth fails the gate of a diff.
#pragma once

#include "query/compare/diff/significance.h"

// A major row holds at least this part of the total. Only such a row can fail the gate.
#define MAJOR_ROW_PART 0.01

// The gate for one event.
typedef struct {
    double percent;
    const EventPair *pair;
    const RowMeasurement *total;
} EventGate;

typedef enum {
    GATE_PASSED,
    GATE_PASSED_WITHOUT_INTERRUPTS, // the growth is in interrupts, which the processes did not
                                    // cause
    GATE_FAILED,
} GateVerdict;

// Judges a row, or the total if `match` is NULL.
GateVerdict gate_judge(const EventGate *gate, const RowMeasurement *row,
                       const SignificanceCriteria *criteria, const RowMatch *match);

#include "query/compare/diff/gate.h"

#include <math.h>

// A row's growth must amount to this part of the total. A trifle should not stop a deploy.
#define GROWTH_PART_MIN 0.005

// If less than this part of a selection is outside interrupts, then interrupt work is what was
// selected, as with ksoftirqd.
#define OWN_PART_MIN 0.1

static double weight_of_rows(const MatchedRow *rows)
{
    double weight = 0;

    for (const MatchedRow *item = rows; item != NULL; item = item->next) {
        weight += (double)wide_value(item->amount->weight);
    }
    return weight;
}

// The weight of a row, or of the total if `match` is NULL, in one of the extra tables.
static double weight_in(const EventPair *pair, const RowMatch *match, ExtraTable table, Side side)
{
    const Pfleet__Profile *profile = event_pair_table(pair, table, side);

    if (match != NULL) {
        return weight_of_rows(match->rows_in[table][side]);
    }
    return profile != NULL ? (double)wide_value(profile->total->weight) : 0;
}

// The part of a row, or of the total, that is not interrupt work. A query cannot ask for the stacks
// that are in the focus and not in an interrupt. But they are the stacks that are in either, less
// those that are in an interrupt.
static double own_part(const EventPair *pair, const RowMatch *match, Side side)
{
    double all = match != NULL ? weight_of_rows(match->rows[side])
                               : (double)wide_value(pair->profiles[side]->total->weight);
    double either = event_pair_table(pair, TABLE_FOCUS_OR_INTERRUPTS, side) != NULL
                        ? weight_in(pair, match, TABLE_FOCUS_OR_INTERRUPTS, side)
                        : all;

    return all > 0 ? fmax(either - weight_in(pair, match, TABLE_INTERRUPTS, side), 0) / all : 1;
}

static bool exceeds_gate(const EventGate *gate, const RowMeasurement *row,
                         const SignificanceCriteria *criteria, bool is_total)
{
    double ratio = row->sides[SIDE_NEW].value / row->sides[SIDE_BASE].value;
    double part = measurement_part(row, gate->total, SIDE_NEW);
    bool matters =
        is_total || (part >= MAJOR_ROW_PART && part * (1 - 1 / ratio) >= GROWTH_PART_MIN);

    return matters && ratio > 1 + gate->percent / 100 && significance_test(row, criteria);
}

// An interrupt runs on whichever process has the CPU, so its work is not held against that process.
// Whole hosts have no table of interrupts, so all of their work counts.
GateVerdict gate_judge(const EventGate *gate, const RowMeasurement *row,
                       const SignificanceCriteria *criteria, const RowMatch *match)
{
    if (!exceeds_gate(gate, row, criteria, match == NULL)) {
        return GATE_PASSED;
    }
    if (own_part(gate->pair, NULL, SIDE_BASE) < OWN_PART_MIN) {
        return GATE_FAILED;
    }
    RowMeasurement own = *row;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        own.sides[side].value *= own_part(gate->pair, match, side);
    }
    return exceeds_gate(gate, &own, criteria, match == NULL) ? GATE_FAILED
                                                             : GATE_PASSED_WITHOUT_INTERRUPTS;
}

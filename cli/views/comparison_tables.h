// The further queries of a comparison: those that tell how to average and judge its rows.
#pragma once

#include "cli/client/source.h"
#include "model/sort_key.h"
#include "query/compare/sides.h"

// How one side was asked for.
typedef struct {
    Source *source;
    Pfleet__Query query;
} SideQuery;

KeyScope selector_scope(const Pfleet__Selector *selector);
bool query_selects_by(const Pfleet__Query *query, const char *key);

// A table by these keys, or by none if they are NULL, of the same samples as the reply has.
Pfleet__Query table_query(Pfleet__Query query, const Pfleet__Reply *reply, const char *keys,
                          Arena *arena);

// If a build is selected, makes the reply's shares rates of the time in which each host ran it.
bool correct_for_tenure(Source *source, const Pfleet__Query *asked, Pfleet__Reply *reply,
                        Arena *arena, GError **error);

// Fills in those of the sides' further tables that their answers call for.
bool comparison_ask_tables(const SideQuery queries[SIDE_COUNT], bool has_gate, Sides *sides,
                           Arena *arena, GError **error);

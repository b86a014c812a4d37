// Samples as `report` shows them: tables of rows, events side by side, and call trees.
#pragma once

#include "cli/text/table.h"
#include "query/reply/profile.h"
#include "query/reply/result.h"

// A table for each event, in any format.
void render_profiles(Printer *printer, const QueryResult *result, const ProfileStyle *style);

// One table of text with columns for each event, in the order of the first. The reply must have
// all of its rows: one that leads on the first event may come last on another.
void render_profile_group(Printer *printer, const QueryResult *result, const ProfileStyle *style);

// A tree for each event, in any format. `direction` is CALLERS or CALLEES.
void render_call_trees(Printer *printer, const QueryResult *result, const ProfileStyle *style,
                       Pfleet__View direction);

// For the files that implement the above.
void profile_print_summary(const Printer *printer, const Pfleet__Profile *profile);
void profile_print_table(Printer *printer, Table *table, const ProfileStyle *style);

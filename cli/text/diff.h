// A reply of the view DIFF as text or CSV.
#pragma once

#include "cli/text/printer.h"
#include "query/reply/result.h"

// `base` names the base's source, and has diff_base_as_reply().
void diff_print(Printer *printer, const QueryResult *result, const QueryResult *base);

// One line that names what failed the gate. The diff must have failed it.
char *diff_describe_failure(const Pfleet__Reply *reply);

// A ratio as "+8.8%" or "2.50x". NAN is "nothing".
ShortText growth_format(double ratio);

// What is left of a command line after its selectors. A word there is usually a mistake: the shell
// has expanded an unquoted pattern, such as --host web*, into the names of files.
#pragma once

#include "client/selection.h"

// Whether the value of a selector is the name of a file here, as it would be after such expansion.
bool selection_names_file(const Selection *selection);

// To be called after parsing, with the words that were not flags. There must be none. It also does
// selection_check().
bool selection_finish(const Selection *selection, char *const *arguments, GError **error);

// Names as people see, type and match them.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Valid UTF-8 for any bytes: NUL and what is not UTF-8 become \xNN, so unlike names stay unlike.
char *text_from_bytes(const void *bytes, size_t size);

// As text_from_bytes(), and nothing in it can steer a terminal.
char *text_printable(const char *text);

// Whether it is all printable ASCII, as most names are, and so needs neither of the above.
bool text_is_plain(const char *text);

// The bracket that closes the one at `at`; `at` itself if there is none, as in "operator<".
const char *text_skip_brackets(const char *at);

// Whether `at` is a backslash before a character that has a meaning in a glob or a list.
bool text_is_escape(const char *at);

// Splits at the commas that are outside brackets, and trims the items. An escaped comma, bracket or
// space is part of its item, which keeps the backslash.
GStrv text_split_list(const char *list);

// Shell-style matching. A name without an escape always matches itself, "[vdso]" is a name and not
// a set of letters, and "[unknown]" matches the empty text too.
bool text_matches(const char *glob, const char *text);
bool text_matches_any(char *const *globs, size_t count, const char *text);

// The glob that matches this name alone, also as an item of a list; and the name of such a glob.
char *text_escape_glob(const char *name);
char *text_unescape_glob(const char *glob);

// Orders the items of an array of strings, for qsort() and g_ptr_array_sort().
int text_compare(const void *a, const void *b);

// The candidate that `word` is most likely a slip for, or NULL. `candidates` ends with NULL.
const char *text_nearest(const char *word, const char *const *candidates);

// "; did you mean 'X'?" for the nearest candidate, or "".
char *text_suggestion(const char *word, const char *const *candidates);

// "a, b, c and 4 more"
char *text_summary(char *const *items, size_t count, size_t most);

// Adds " FLAG VALUE" to a command that the user can paste into a shell, unless the value is NULL.
void text_append_flag(GString *command, const char *flag, const char *value);

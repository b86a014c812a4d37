// Errors that carry their own explanation.
//
// A message says what failed, on what, and why. The next step follows on a line of its own that
// starts with "hint: ".
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    ERROR_FAILED,      // the operation went wrong; trying again may work
    ERROR_USAGE,       // the user asked for something that makes no sense
    ERROR_INVALID,     // data is malformed or past a limit; trying again will not work
    ERROR_DENIED,      // a privilege or a role is missing
    ERROR_UNSUPPORTED, // this machine cannot do it
    ERROR_NO_DATA,     // a query is sound, but nothing matches it
    ERROR_HELP_SHOWN,  // not a failure: --help or --version took the place of the work
} ErrorCode;

#define PFLEET_ERROR g_quark_from_static_string("pfleet")

#define error_set(error, code, ...) g_set_error(error, PFLEET_ERROR, code, __VA_ARGS__)

// Sets the error and is false, for `return fail(...)`.
#define fail(error, code, ...) (error_set(error, code, __VA_ARGS__), false)

// As fail(), with ": " and the text of errno after the message.
#define fail_errno(error, ...) (error_set_errno(error, __VA_ARGS__), false)
void error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Adds a hint line to an error that is already set. Returns false.
bool error_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool error_is(const GError *error, ErrorCode code);

// Prints the error and returns the exit status that goes with it.
int error_report(const GError *error);

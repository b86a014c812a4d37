// What the viewing verbs have in common: flags become a Query, and a source answers it.
#pragma once

#include "cli/client/source_options.h"
#include "cli/flags/selection_words.h"
#include "cli/text/printer.h"
#include "client/view_request.h"
#include "query/reply/result.h"

typedef struct {
    SourceOptions source;
    Selection selection;
    OutputFormat format;
} View;

// `keys` is the verb's default comma list, or NULL for none.
View view_start(Pfleet__View kind, const char *keys);

// For a verb that gets its view and its keys from view_request_start().
View view_empty(void);

void view_clear(View *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

// --top, --json and --csv, for the verbs that print tables.
OptionGroup view_table_options(View *view);

// Parses a command line that has only flags: the verb's own, which end with a zeroed group, then
// those of the source and the selectors.
bool view_parse(View *view, const Usage *usage, const OptionGroup *own, int argc, char **argv,
                GError **error);

// The same, but gives the other words back, and leaves selection_finish() to the caller.
bool view_parse_flags(View *view, const Usage *usage, const OptionGroup *own, int argc, char **argv,
                      GStrv *arguments, GError **error);

// Whether the flags ask for stored data, in a verb that can also look at this machine.
bool view_names_source(const View *view);

// Asks the source, and logs the notices. The result lasts as long as the view.
bool view_ask(View *view, QueryResult *result, GError **error);
bool view_ask_source(View *view, Source *source, QueryResult *result, GError **error);

void view_log_notices(const View *view, const QueryResult *result);

// Says on stderr which hosts are silent, for output that has no header.
void view_warn_of_silence(const QueryResult *result);

typedef void Drawing(FILE *file, const QueryResult *result);

// Draws on standard output if `path` is "-". Otherwise it writes the file, and logs the summary.
bool view_draw(const char *path, const QueryResult *result, Drawing *draw, const char *summary,
               GError **error);

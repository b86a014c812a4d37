// Turns the command line of `pfleet record` into a request for a capture.
//
// Only a host can parse its events and cgroups, and --host may come last. So the flags are first
// recorded as text, and interpreted once it is known where they are to take effect.
#pragma once

#include "base/options.h"
#include "cli/client/source_options.h"

typedef struct {
    Arena *arena;
    Pfleet__CaptureRequest *request; // with every flag that was given
    GStrv words;                     // what followed them
} CaptureFlags;

// --host, --capture, --key and --server, for the help and for a recording, which refuses them.
OptionGroup capture_flags_group(void);

// Records the flags of `groups`, and applies none. Clear the result even if it fails.
bool capture_flags_read(CaptureFlags *flags, const Usage *usage, const OptionGroup *groups,
                        int argc, char **argv, GError **error);
void capture_flags_clear(CaptureFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CaptureFlags, capture_flags_clear)

bool capture_flags_name_hosts(const CaptureFlags *flags);

// Completes the request, leaving it only the flags that are for the agents, and fills in `source`.
bool capture_flags_interpret(CaptureFlags *flags, SourceOptions *source, GError **error);

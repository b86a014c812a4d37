// Runs `pfleet record --host`: asks the fleet for a capture through every aggregator, and waits for
// it to finish.
#pragma once

#include "cli/client/source_options.h"

// Prints the capture's name on stdout once agents have been asked, and at the end what became of
// each on stderr. A request without a name is given one. Fails if no host delivered. It takes over
// the signals that stop a program: the first ends the collecting, and the second the waiting.
bool capture_run(const SourceOptions *source, Pfleet__CaptureRequest *request, Arena *arena,
                 GError **error);

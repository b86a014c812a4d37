// The one function that `annotate` is about: its samples, build by build.
#pragma once

#include "cli/code/annotation.h"
#include "cli/views/view.h"

typedef struct {
    const char *id;
    Heat heat;
    GArray *hits;
} Build;

// Text lasts as long as the view.
typedef struct {
    Answer answer;
    const Pfleet__Profile *profile;
    const char *dso;
    const char *sym;
    Heat heat;      // of all builds, and of samples that have none
    GArray *builds; // the hottest first; at least one
} Subject;

// Asks for the view's samples in the function that a name or glob stands for, of the first event
// that has any. Fails, with the candidates, unless that is exactly one.
bool subject_find(Subject *subject, View *view, const char *symbol, GError **error);
void subject_clear(Subject *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

// "1f3a... (75.0%), 9bc0... (25.0%)", with the ids in full.
char *subject_list_builds(const Subject *subject);

// The selectors: the named parameters that say which data a Query is about.
//
// They are the flags of every viewing verb, and the parameters of the web API, which applies them
// with options_apply(). Most of them come from the table of sort keys.
#pragma once

#include "base/options.h"
#include "model/message.h"

typedef struct {
    Arena *arena;
    Pfleet__Query *query;
    int64_t now_ns; // what "15m" counts back from

    bool names_capture;       // though perhaps as "none"
    const char **event_lists; // every -e as typed
    size_t n_event_lists;

    const char *flag_prefix; // what the names of these flags start with, for messages
} Selection;

// Selects everything. The query lives in `arena`.
Selection selection_start(Arena *arena, Pfleet__View view);

OptionGroup selection_options(Selection *selection);

// Only --host, --capture, --since and --until.
OptionGroup selection_host_options(Selection *selection);

// The flag that selects by a key, without its dashes: "cpu-model" for "cpu_model".
char *selector_flag_name(const char *key);

// To be called once all selectors have been applied. Fails with ERROR_USAGE.
bool selection_check(const Selection *selection, GError **error);

// As -e. The list must outlive the selection.
void selection_add_events(Selection *selection, const char *list);

// Replaces the query's keys by those of a comma list. Fails with ERROR_USAGE.
bool selection_set_keys(Selection *selection, const char *list, GError **error);
bool selection_set_bucket(Selection *selection, const char *duration, GError **error);

// The values of --root, which is keys or "none", and of --max-stacks, in the view STACKS.
bool selection_set_root(Selection *selection, const char *list, GError **error);
bool selection_set_max_stacks(Selection *selection, const char *number, GError **error);

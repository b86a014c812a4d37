// The parts that every view's JSON shares. Scripts depend on it: add members, and rename none.
//
// Functions return new references, as Jansson's own constructors do. Those that print ignore a
// failed write, here and in the views: whoever opened the file checks it once, at the end.
#pragma once

#include "formats/json/json_stream.h"
#include "query/reply/result.h"

json_t *json_name(const char *name); // null for ""; takes any bytes
json_t *json_names(char *const *names, size_t count);
json_t *json_sum(Sum sum);          // a real from 2^63 on
json_t *json_number(double number); // null for NAN
json_t *json_percent(double percent);
json_t *json_moment(int64_t moment_ns);

// Sets a member whose name comes from data, and takes the reference to `value`.
void json_put(json_t *object, const char *name, json_t *value);

// An object with a member for each of the reply's keys.
json_t *json_key_cells(const Pfleet__Reply *reply, char *const *cells);

// The members that every view of a reply starts with.
json_t *json_outer_members(const QueryResult *result);

// The members "cpu_kind" and "meaning" and, for one table of several, "cpu_model_globs".
void json_put_meaning(json_t *object, const Pfleet__EventMeaning *meaning);

// Sets "cores". For off-cpu that is null, and "threads" is set instead.
void json_put_load(json_t *object, const char *prefix, const Pfleet__Profile *profile, double load);

// The members that describe a profile as a whole.
json_t *json_profile(const Pfleet__Profile *profile);

// Streams the outer members, and opens the array `name`.
JsonStream json_open_result(FILE *file, const QueryResult *result, const char *name);

// Streams json_profile(), and opens the array of its rows.
void json_open_profile(JsonStream *stream, const Pfleet__Profile *profile);

// The outer members alone, for a view of this machine from a moment until now.
json_t *json_local_members(const char *subject, int64_t since_ns);

// These two print a whole document, and take the reference to `value`. The second prints the outer
// members, and then `value` as the member `name`.
void json_print(FILE *file, json_t *value);
void json_print_result(FILE *file, const QueryResult *result, const char *name, json_t *value);

// Runs a viewing verb as a process of its own, and gives its JSON. So the browser and the command
// line cannot disagree, and a query that is cancelled, too large or fatal costs the server nothing.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Subqueries Subqueries;

// `source_flags` come first on every command line, and must outlive the result.
Subqueries *subqueries_new(char *const *source_flags);
void subqueries_free(Subqueries *subqueries);

// Makes those that run or wait fail soon, and all later ones.
void subqueries_stop(Subqueries *subqueries);

// Runs `pfleet VERB SOURCE --json FLAG...` when its turn comes, and fails as that does. It is
// cancelled if the peer of the socket `client_fd` leaves. Any thread may call it.
GBytes *subquery_run(Subqueries *subqueries, const char *verb, char *const *flags, int client_fd,
                     GError **error);

// For main(): a copy of `argv` and, in a subquery, the flags that came in its environment.
GStrv subquery_complete_arguments(char **argv);

// For main(). A subquery ends with subquery_report() in place of error_report(), since the exit
// statuses that scripts rely on do not tell "no data" from a failure.
bool subquery_is_this_process(void);
int subquery_report(const GError *error);

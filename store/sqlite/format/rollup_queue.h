// The work that waits: which periods and cohorts have windows to be rolled up or pooled.
#pragma once

#include "store/sqlite/format/window.h"

typedef enum {
    JOB_POOL,
    JOB_ROLL,
} Job;

typedef struct {
    Level level; // of the windows; these four are its key
    Job job;
    int64_t start_ns;
    uint32_t cohort;
    int64_t touched_ns; // when the last window was added
    int64_t bytes;      // about how much has been added; it only grows
} Todo;

static inline int64_t todo_period_ns(Level level, Job job)
{
    return job == JOB_POOL ? pool_period_ns(level) : levels[level + 1].period_ns;
}

static inline WindowRange todo_range(const Todo *todo)
{
    return (WindowRange){todo->level, todo->start_ns,
                         todo->start_ns + todo_period_ns(todo->level, todo->job), todo->cohort,
                         todo->job == JOB_ROLL ? WINDOWS_UNROLLED : WINDOWS_ALL};
}

// Notes that the window, which is of any level but the last, needs the job.
void todo_add(Sql *sql, const Window *window, Job job, size_t bytes);

// An array of Todo, by level, job and start. It lacks those that have failed lately.
GArray *todo_list(Sql *sql, int64_t now_ns);
void todo_note_failure(Sql *sql, const Todo *todo, int64_t now_ns);

// Whether finer windows of its period and cohort have yet to be rolled up.
bool todo_has_finer(Sql *sql, const Todo *todo);

// Whether the todo is on the list, and nothing has been added to it since it was read.
bool todo_is_current(Sql *sql, const Todo *todo);
void todo_remove(Sql *sql, const Todo *todo);

// An array of WindowRange that find all of the level's windows in the range that are not rolled
// up. The range must be of whole periods of the next level.
GArray *todo_unrolled(Sql *sql, Level level, int64_t since_ns, int64_t until_ns);

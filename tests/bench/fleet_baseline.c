// The obvious design, to measure the store against: a SQL row for each row of samples, and GROUP
// BY. Fills a new file with the load, ranks its functions, and prints NAME VALUE lines. The rows
// are clustered by time, since a separate index would make the file a third larger.
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <time.h>

#include "base/error.h"
#include "base/program.h"
#include "base/string_table.h"
#include "base/tuple_table.h"
#include "model/batch_check.h"
#include "tests/bench/load_command.h"

static const char create_tables[] =
    "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
    "BEGIN;"
    "CREATE TABLE names (id INTEGER PRIMARY KEY, text TEXT);"
    "CREATE TABLE functions (id INTEGER PRIMARY KEY, dso INT, sym INT);"
    "CREATE TABLE stacks (id INTEGER PRIMARY KEY, parent INT, function INT);"
    "CREATE TABLE sites (id INTEGER PRIMARY KEY, function INT, address INT, file INT, line INT);"
    "CREATE TABLE threads (id INTEGER PRIMARY KEY, pid INT, tid INT, comm INT, exe INT,"
    "  build_id INT, cgroup INT);"
    "CREATE TABLE samples (time INT, host INT, thread INT, stack INT, leaf INT, site INT,"
    "  count INT, weight INT, PRIMARY KEY (time, host, thread, stack, site)) WITHOUT ROWID;";

static const char rank_functions[] =
    "SELECT dso.text, sym.text, samples, total FROM"
    "  (SELECT leaf, sum(count) AS samples, sum(weight) AS total FROM samples"
    "   WHERE time >= %" PRId64 " AND time < %" PRId64
    " GROUP BY leaf ORDER BY total DESC LIMIT 20)"
    " JOIN functions ON functions.id = leaf"
    " JOIN names dso ON dso.id = functions.dso JOIN names sym ON sym.id = functions.sym";

// A table of distinct rows of numbers.
typedef struct {
    TupleTable *rows;
    sqlite3_stmt *insert;
} Dictionary;

typedef struct {
    StringTable *names;
    sqlite3_stmt *insert_name;
    sqlite3_stmt *insert_sample;
    Dictionary functions;
    Dictionary stacks;
    Dictionary sites;
    Dictionary threads;
} Baseline;

static void check(sqlite3 *database, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE) {
        fprintf(stderr, "fleet_baseline: %s\n", sqlite3_errmsg(database));
        exit(1);
    }
}

static void execute(sqlite3 *database, const char *sql)
{
    check(database, sqlite3_exec(database, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(sqlite3 *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;

    check(database, sqlite3_prepare_v2(database, sql, -1, &statement, NULL));
    return statement;
}

static void step(sqlite3_stmt *statement)
{
    check(sqlite3_db_handle(statement), sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void insert(sqlite3_stmt *statement, const int64_t *row)
{
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++) {
        sqlite3_bind_int64(statement, i + 1, row[i]);
    }
    step(statement);
}

static Dictionary dictionary_open(sqlite3 *database, const char *insert_sql)
{
    sqlite3_stmt *statement = prepare(database, insert_sql);
    size_t size = sqlite3_bind_parameter_count(statement) * sizeof(int64_t);

    return (Dictionary){tuple_table_new(size, size), statement};
}

static void dictionary_close(Dictionary *dictionary)
{
    tuple_table_free(dictionary->rows);
    sqlite3_finalize(dictionary->insert);
}

// SQLite numbers the rows from 1, in the same order.
static int64_t dictionary_id(Dictionary *dictionary, const int64_t *row)
{
    bool added = false;
    uint32_t index = tuple_table_intern(dictionary->rows, row, &added);

    if (added) {
        insert(dictionary->insert, row);
    }
    return index + 1;
}

// These four give the ids of a batch's rows, by number.
static int64_t *add_names(Baseline *baseline, const Pfleet__Batch *batch)
{
    g_autofree ProtobufCBinaryData *strings = batch_strings(batch);
    int64_t *ids = g_new0(int64_t, batch->strings->n_lengths + 1);

    for (size_t i = 1; i <= batch->strings->n_lengths; i++) {
        uint32_t known = string_table_count(baseline->names);
        ids[i] = string_table_intern_bytes(baseline->names, strings[i].data, strings[i].len);
        if (ids[i] == known) {
            sqlite3_bind_text(baseline->insert_name, 1, string_table_at(baseline->names, known), -1,
                              SQLITE_STATIC);
            step(baseline->insert_name);
        }
    }
    return ids;
}

static int64_t *add_functions(Baseline *baseline, const Pfleet__Batch *batch, const int64_t *names)
{
    const Pfleet__Functions *functions = batch->functions;
    int64_t *ids = g_new0(int64_t, functions->n_name + 1);

    for (size_t i = 0; i < functions->n_name; i++) {
        int64_t dso = names[batch->binaries->name[functions->binary[i] - 1]];
        ids[i + 1] =
            dictionary_id(&baseline->functions, (int64_t[]){dso, names[functions->name[i]]});
    }
    return ids;
}

static int64_t *add_stacks(Baseline *baseline, const Pfleet__Stacks *stacks,
                           const int64_t *functions)
{
    int64_t *ids = g_new0(int64_t, stacks->n_parent + 1);

    for (size_t i = 0; i < stacks->n_parent; i++) {
        int64_t row[] = {ids[stacks->parent[i]], functions[stacks->function[i]]};
        ids[i + 1] = dictionary_id(&baseline->stacks, row);
    }
    return ids;
}

static int64_t *add_threads(Baseline *baseline, const Pfleet__Tasks *tasks, const int64_t *names)
{
    int64_t *ids = g_new0(int64_t, tasks->n_pid + 1);

    for (size_t i = 0; i < tasks->n_pid; i++) {
        int64_t row[] = {tasks->pid[i],
                         tasks->tid[i],
                         names[tasks->comm[i]],
                         names[tasks->exe[i]],
                         names[tasks->build_id[i]],
                         names[tasks->cgroup[i]]};
        ids[i + 1] = dictionary_id(&baseline->threads, row);
    }
    return ids;
}

static void add_batch(Baseline *baseline, const Pfleet__Batch *batch)
{
    g_autofree int64_t *names = add_names(baseline, batch);
    g_autofree int64_t *functions = add_functions(baseline, batch, names);
    g_autofree int64_t *stacks = add_stacks(baseline, batch->stacks, functions);
    g_autofree int64_t *threads = add_threads(baseline, batch->tasks, names);
    const Pfleet__SampleSeries *series = batch->samples[0];
    const Pfleet__Sites *sites = batch->sites;

    for (size_t i = 0; i < series->n_stack; i++) {
        int64_t leaf = functions[batch->stacks->function[series->stack[i] - 1]];
        uint32_t at = series->site[i] - 1;
        int64_t site[] = {leaf, (int64_t)sites->address[at], names[sites->file[at]],
                          sites->line[at]};
        int64_t row[] = {
            batch->start_ns / NS_PER_SECOND,
            names[batch->host->name],
            threads[series->task[i]],
            stacks[series->stack[i]],
            leaf,
            dictionary_id(&baseline->sites, site),
            (int64_t)series->count[i],
            (int64_t)series->weight[i],
        };
        insert(baseline->insert_sample, row);
    }
}

static void fill(sqlite3 *database, const LoadCommand *command)
{
    g_autoptr(Load) load = load_new(command->load);
    g_autoptr(StringTable) names = string_table_new();
    Baseline baseline = {
        names,
        prepare(database, "INSERT INTO names VALUES (NULL, ?)"),
        prepare(database, "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)"),
        dictionary_open(database, "INSERT INTO functions VALUES (NULL, ?, ?)"),
        dictionary_open(database, "INSERT INTO stacks VALUES (NULL, ?, ?)"),
        dictionary_open(database, "INSERT INTO sites VALUES (NULL, ?, ?, ?, ?)"),
        dictionary_open(database, "INSERT INTO threads VALUES (NULL, ?, ?, ?, ?, ?, ?)"),
    };

    for (uint64_t i = 0; i < load_command_batches(command); i++) {
        add_batch(&baseline, load_command_batch(command, load, i));
    }
    dictionary_close(&baseline.threads);
    dictionary_close(&baseline.sites);
    dictionary_close(&baseline.stacks);
    dictionary_close(&baseline.functions);
    sqlite3_finalize(baseline.insert_sample);
    sqlite3_finalize(baseline.insert_name);
}

static int print_figure(void *context, int count, char **values, char **names)
{
    printf("%s %s\n", names[0], values[0]);
    return 0;
}

// Names are left out of the size, as they are from the store's tiers.
static void measure(sqlite3 *database, const LoadCommand *command)
{
    g_autofree char *rank = g_strdup_printf(rank_functions, command->since_ns / NS_PER_SECOND,
                                            command->until_ns / NS_PER_SECOND);
    static const char sizes[] =
        "SELECT sum(count) AS samples FROM samples;"
        "SELECT round(1.0 * sum(pgsize) / (SELECT sum(count) FROM samples), 2) AS bytes_per_sample"
        " FROM dbstat WHERE name NOT IN ('names', 'functions')";
    clock_t before = clock();

    execute(database, rank);
    printf("top_seconds %.3f\n", (double)(clock() - before) / CLOCKS_PER_SEC);
    check(database, sqlite3_exec(database, sizes, print_figure, NULL, NULL));
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    sqlite3 *database = NULL;
    LoadCommand command;

    program_init("fleet_baseline");
    if (!load_command_parse("FILE", "Measure the obvious schema on the load.", NULL, argc, argv,
                            &command, &error)) {
        return error_report(error);
    }
    int status = sqlite3_open(command.target, &database);
    check(database, status);
    execute(database, create_tables);
    fill(database, &command);
    execute(database, "COMMIT");
    measure(database, &command);
    sqlite3_close(database);
    return 0;
}

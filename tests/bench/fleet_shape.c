// Checks batches from all over the load, and prints their mean shape and cost as NAME VALUE lines.
// Then come the names that queries need: a shared function, a unit, and each host.
#include <stdio.h>
#include <time.h>

#include "base/error.h"
#include "base/program.h"
#include "base/tuple_table.h"
#include "model/batch_check.h"
#include "tests/bench/load/code.h"
#include "tests/bench/load_command.h"

enum {
    RUN = LOAD_HOSTS_PER_SERVICE, // batches in a row, so that caches are as warm as a sender's
    BATCHES = 10 * RUN,
};

// Sums over the batches.
typedef struct {
    double frames;
    double by_address;
    double by_function;
    double rows;
    double nodes;
    double functions;
    double name_bytes;
    double compressed_bytes;
    double cpu_ms;
} Shape;

static void add_stacks(Shape *shape, const Pfleet__Batch *batch)
{
    const Pfleet__SampleSeries *series = batch->samples[0];
    g_autoptr(TupleTable) by_address = tuple_table_new(sizeof(uint32_t[2]), sizeof(uint32_t[2]));
    g_autoptr(TupleTable) by_function = tuple_table_new(sizeof(uint32_t), sizeof(uint32_t));

    for (size_t row = 0; row < series->n_stack; row++) {
        tuple_table_put(by_address, (uint32_t[]){series->stack[row], series->site[row]}, NULL);
        tuple_table_put(by_function, &series->stack[row], NULL);
        for (uint32_t node = series->stack[row]; node != 0;
             node = batch->stacks->parent[node - 1]) {
            shape->frames += (double)series->count[row];
        }
    }
    shape->by_address += tuple_table_count(by_address);
    shape->by_function += tuple_table_count(by_function);
    shape->rows += (double)series->n_stack;
    shape->nodes += (double)batch->stacks->n_parent;
}

static void add_functions(Shape *shape, const Pfleet__Batch *batch)
{
    for (size_t i = 0; i < batch->functions->n_name; i++) {
        shape->functions++;
        shape->name_bytes += batch->strings->lengths[batch->functions->name[i] - 1];
    }
}

static bool print_shape(const LoadCommand *command, Load *load, GError **error)
{
    Shape shape = {0};
    Dice dice = {0};
    uint64_t first = 0;

    for (int i = 0; i < BATCHES; i++) {
        first = i % RUN == 0 ? dice_roll(&dice) / 2 / RUN * RUN : first;
        clock_t before = clock();
        const Pfleet__Batch *batch =
            load_command_batch(command, load, (first + i % RUN) % load_command_batches(command));
        g_autoptr(GBytes) compressed = message_compress(&batch->base);
        shape.cpu_ms += 1e3 * (double)(clock() - before) / CLOCKS_PER_SEC;
        if (!batch_check(batch, error)) {
            return false;
        }
        shape.compressed_bytes += (double)g_bytes_get_size(compressed);
        add_stacks(&shape, batch);
        add_functions(&shape, batch);
    }
    printf("depth %.1f\n", shape.frames / BATCHES / LOAD_SAMPLES_PER_BATCH);
    printf("stacks_by_address %.0f\n", shape.by_address / BATCHES);
    printf("stacks_by_function %.0f\n", shape.by_function / BATCHES);
    printf("rows %.0f\n", shape.rows / BATCHES);
    printf("nodes %.0f\n", shape.nodes / BATCHES);
    printf("functions %.0f\n", shape.functions / BATCHES);
    printf("name_length %.0f\n", shape.name_bytes / shape.functions);
    printf("compressed_bytes %.0f\n", shape.compressed_bytes / BATCHES);
    printf("generator_ms %.2f\n", shape.cpu_ms / BATCHES);
    return true;
}

static void print_names(const LoadCommand *command, Load *load)
{
    const Pfleet__Batch *batch = load_command_batch(command, load, 0);
    g_autofree ProtobufCBinaryData *strings = batch_strings(batch);
    ProtobufCBinaryData comm = strings[batch->tasks->comm[0]];

    printf("function %s\n", FUNCTION_DISPATCH_NAME);
    printf("unit %.*s.service\n", (int)comm.len, comm.data);
    printf("hosts");
    for (uint32_t host = 0; host < command->load.hosts; host++) {
        printf(" %s", load_host_name(load, host).text);
    }
    printf("\n");
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    LoadCommand command;

    program_init("fleet_shape");
    if (!load_command_parse(NULL, "Describe the load.", NULL, argc, argv, &command, &error)) {
        return error_report(error);
    }
    g_autoptr(Load) load = load_new(command.load);
    if (!print_shape(&command, load, &error)) {
        return error_report(error);
    }
    print_names(&command, load);
    return 0;
}

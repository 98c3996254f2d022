#include "analyzer/commands/counter_run.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/base/units.h"
#include "analyzer/commands/counter_access.h"
#include "analyzer/commands/counter_plan.h"
#include "analyzer/commands/recording.h"
#include "analyzer/input/load.h"
#include "analyzer/input/trace_file.h"
#include "proto/packet.h"

/* Readings may take as long as the plain run, and this much more in each process. */
#define SPARE_BUDGET_NS INT64_C(1500000000)
/* A run that keeps to that budget is well within this limit, which is for one that hangs. */
#define SPARE_LIMIT_NS INT64_C(10000000000)
enum { LIMIT_IN_PLAIN_RUNS = 3 };

struct counted_trace {
    const char *path;
    int64_t rank, cuda_start_ns;
    struct file_bytes bytes; /* as it was before the second run, which may remove it */
    counter_plan plan;
    ARRAY(Gpuprof__Reading) readings; /* one for each launch of the plan */
};

struct session {
    const struct counter_request *request;
    struct counter_outcome outcome;
    ARRAY(struct counted_trace) traces;
    size_t most_in_turn; /* processes of one rank, which may run one after the other */
    char *folder;
    Gpuprof__Counters *results;
};

static ProtobufCBinaryData bytes_of(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static bool give_up(struct session *session, char *problem)
{
    if (session->outcome.problem)
        free(problem);
    else
        session->outcome.problem = problem;
    return false;
}

static bool was_paused(const struct run *run)
{
    FOR_EACH (phase, run->phases) {
        if (phase->kind == PHASE_PAUSED)
            return true;
    }
    return false;
}

static void plan_trace(struct session *session, const char *path)
{
    AUTO(run_release) struct run *run = run_load(path, NULL);
    if (!run || run_main_device(run)->is_opencl)
        return;
    if (was_paused(run)) {
        give_up(session, format_string("only a part of the run was recorded, so its launches "
                                       "cannot be found again"));
        return;
    }
    struct counted_trace trace = {path, run->rank,
                                  .cuda_start_ns = run->census.calls ? run->census.first_call_ns
                                                                     : run->exiting_ns};
    if (!file_bytes_open(path, &trace.bytes))
        return;
    trace.plan = counter_plan_make(run);
    FOR_EACH (launch, trace.plan) {
        Gpuprof__Reading reading = GPUPROF__READING__INIT;
        SET_FIELD(&reading, kernel, bytes_of(launch->kernel));
        SET_FIELD(&reading, blocks, launch->blocks);
        SET_FIELD(&reading, block_threads, launch->block_threads);
        SET_FIELD(&reading, ordinal, launch->ordinal);
        SET_FIELD(&reading, traced_ns, launch->traced_ns);
        SET_FIELD(&reading, stands_for_ns, launch->stands_for_ns);
        SET_FIELD(&reading, rank, run->rank);
        reading.like_ordinals = launch->like.ordinals;
        reading.n_like_ordinals = launch->like.count;
        if (launch->left_out != ABSENT)
            SET_FIELD(&reading, left_out, (Gpuprof__LeftOut)launch->left_out);
        session->outcome.planned_count += launch->left_out == ABSENT;
        APPEND(trace.readings) = reading;
    }
    APPEND(session->traces) = trace;
}

static void number_processes(struct session *session)
{
    SORT_BY_TWO(session->traces, rank, RISING, cuda_start_ns, RISING);
    size_t earlier = 0, with_kernels = 0;
    FOR_EACH (trace, session->traces) {
        bool is_first = trace == session->traces.items || trace[-1].rank != trace->rank;
        earlier = is_first ? 0 : earlier + 1;
        with_kernels = (is_first ? 0 : with_kernels) + (trace->readings.count > 0);
        if (with_kernels > session->most_in_turn)
            session->most_in_turn = with_kernels;
        FOR_EACH (reading, trace->readings)
            SET_FIELD(reading, earlier_processes, (int64_t)earlier);
    }
}

static char *path_of(const struct session *session, const char *name)
{
    return format_string("%s/%s", session->folder, name);
}

static bool write_file(struct session *session, const char *name, const void *bytes, size_t size)
{
    AUTO_FREE char *path = path_of(session, name);
    FILE *file = fopen(path, "wbe");
    bool is_written = file && fwrite(bytes, 1, size, file) == size;
    return (file && fclose(file) == 0 && is_written) ||
           give_up(session, format_string("cannot write %s: %s", path, strerror(errno)));
}

static bool write_plan(struct session *session)
{
    AUTO_FREE ARRAY(Gpuprof__Reading *) wanted = {0};
    FOR_EACH (trace, session->traces) {
        FOR_EACH (reading, trace->readings) {
            if (!reading->has_left_out)
                APPEND(wanted) = reading;
        }
    }
    Gpuprof__Counters plan = GPUPROF__COUNTERS__INIT;
    plan.readings = wanted.items;
    plan.n_readings = wanted.count;
    SET_FIELD(&plan, budget_ns,
              session->request->plain_ns / (int64_t)session->most_in_turn + SPARE_BUDGET_NS);
    AUTO_FREE uint8_t *bytes = allocate(gpuprof__counters__get_packed_size(&plan), 1);
    return write_file(session, COUNTER_PLAN_NAME, bytes, gpuprof__counters__pack(&plan, bytes)) &&
           write_file(session, COUNTER_READINGS_NAME, "", 0);
}

/* Should the command load the recorder by itself, that must not touch the traces that are there. */
static string_list counter_environment(const struct session *session)
{
    AUTO_FREE char *library = counters_library();
    string_list variables = {0};
    APPEND(variables) = format_string("CUDA_INJECTION64_PATH=%s", library);
    APPEND(variables) = format_string(COUNTER_FOLDER_VARIABLE "=%s", session->folder);
    APPEND(variables) = format_string("GPUPROF_OUTPUT=/%%q{" COUNTER_FOLDER_VARIABLE "}/unused.pb");
    environment_add_unrecorded(&variables);
    return variables;
}

static void run_command(struct session *session)
{
    const struct counter_request *request = session->request;
    AUTO_FREE char *log_path = NULL;
    FILE *log = scratch_file(&log_path);
    if (!log) {
        give_up(session, format_string("the second run was not started"));
        return;
    }
    AUTO(strings_destroy) string_list environment = counter_environment(session);
    struct child_options options = {
        .log = fileno(log),
        .keeps_input =
            request->input_offset >= 0 && lseek(STDIN_FILENO, request->input_offset, SEEK_SET) >= 0,
        .environment = environment.items,
        .limit_ns = LIMIT_IN_PLAIN_RUNS * request->plain_ns + SPARE_LIMIT_NS +
                    (int64_t)(session->most_in_turn - 1) * SPARE_BUDGET_NS};
    struct child_result child;
    bool has_started = child_run_with(request->command, &options, &child);
    fclose(log);
    session->outcome.run_ns = has_started ? child.exit_ns - child.spawn_ns : 0;
    session->outcome.interrupt = child.interrupt;
    if (child.is_overdue)
        give_up(session, format_string("the second run was stopped at its limit of %s, so files "
                                       "that it writes may be incomplete. Its output is in %s",
                                       duration_text((double)options.limit_ns).text, log_path));
    else if (child.exit_status)
        give_up(session, format_string("the second run ended with status %d. Its output is in %s",
                                       child.exit_status, log_path));
    else
        unlink(log_path);
}

static void read_results(struct session *session)
{
    AUTO_FREE char *path = path_of(session, COUNTER_READINGS_NAME);
    struct file_bytes file = {0};
    if (file_bytes_open(path, &file))
        session->results = gpuprof__counters__unpack(NULL, file.size, file.data);
    file_bytes_close(&file);
    const Gpuprof__Counters *results = session->results;
    if (!results) {
        give_up(session, format_string("the readings in %s were damaged", path));
    } else if (results->problem.len) {
        session->outcome.is_hopeless = !results->n_readings;
        give_up(session, format_string("%.*s%s", (int)results->problem.len, results->problem.data,
                                       results->forbidden ? ". " COUNTERS_REMEDY : ""));
    }
}

static bool is_same_launch(const Gpuprof__Reading *left, const Gpuprof__Reading *right)
{
    return left->rank == right->rank && left->earlier_processes == right->earlier_processes &&
           left->ordinal == right->ordinal && left->blocks == right->blocks &&
           left->block_threads == right->block_threads && left->kernel.len == right->kernel.len &&
           memcmp(left->kernel.data, right->kernel.data, left->kernel.len) == 0;
}

/* Cold caches slow a launch, and neighbours did in the first run. Beyond what those explain, the
 * second run gave it other work. */
static bool did_other_work(const Gpuprof__Reading *result)
{
    const double most_ratio = 4, slack_ns = 20e3;
    double first_ns = (double)result->traced_ns + slack_ns;
    double second_ns = result->n_values ? result->values[COUNTER_REPLAY_NS] + slack_ns : first_ns;
    return first_ns > most_ratio * second_ns || second_ns > most_ratio * first_ns;
}

static void fill_in(struct session *session, Gpuprof__Reading *reading)
{
    /* Each pass reports all that is known by then. */
    for (size_t i = session->results ? session->results->n_readings : 0; i-- > 0;) {
        const Gpuprof__Reading *result = session->results->readings[i];
        if (reading->has_left_out || reading->n_values || !is_same_launch(reading, result) ||
            did_other_work(result))
            continue;
        reading->values = result->values;
        reading->n_values = result->n_values;
        reading->has_left_out = result->has_left_out;
        reading->left_out = result->left_out;
        session->outcome.read_count += result->n_values > 0;
        session->outcome.planned_count -= result->has_left_out;
    }
    reading->has_rank = reading->has_earlier_processes = false;
    reading->n_like_ordinals = 0;
}

static void store(struct session *session, struct counted_trace *trace)
{
    AUTO_FREE ARRAY(Gpuprof__Reading *) readings = {0};
    FOR_EACH (reading, trace->readings) {
        fill_in(session, reading);
        APPEND(readings) = reading;
    }
    Gpuprof__Counters counters = GPUPROF__COUNTERS__INIT;
    counters.readings = readings.items;
    counters.n_readings = readings.count;
    if (session->outcome.problem)
        SET_FIELD(&counters, problem, bytes_of(session->outcome.problem));
    if (!trace_store_counters(trace->path, &trace->bytes, &counters))
        give_up(session, format_string("they could not be stored in %s", trace->path));
}

static bool is_allowed(struct session *session)
{
    const struct counter_check *check = counters_check(&session->outcome.interrupt);
    if (check->access == COUNTERS_ALLOWED || check->access == COUNTERS_UNKNOWN)
        return !session->outcome.interrupt;
    session->outcome.is_hopeless = true;
    return give_up(session,
                   format_string("%s%s", check->text,
                                 check->access == COUNTERS_FORBIDDEN ? ". " COUNTERS_REMEDY : ""));
}

static void take_readings(struct session *session)
{
    session->folder = scratch_folder_create();
    if (!session->folder) {
        give_up(session, format_string("the second run was not started"));
        return;
    }
    if (write_plan(session)) {
        run_command(session);
        read_results(session);
    }
    scratch_folder_remove(session->folder);
}

struct counter_outcome counter_run(const struct counter_request *request)
{
    struct session session = {.request = request, .most_in_turn = 1};
    FOR_EACH (path, *request->traces)
        plan_trace(&session, *path);
    number_processes(&session);
    bool may_go_on =
        !session.outcome.planned_count || counters_seem_allowed() || is_allowed(&session);
    if (may_go_on && session.outcome.planned_count)
        take_readings(&session);
    FOR_EACH (trace, session.traces) {
        if (may_go_on && (trace->readings.count || session.outcome.run_ns))
            store(&session, trace);
        file_bytes_close(&trace->bytes);
        counter_plan_destroy(&trace->plan);
        free(trace->readings.items);
    }
    gpuprof__counters__free_unpacked(session.results, NULL);
    free(session.traces.items);
    return session.outcome;
}

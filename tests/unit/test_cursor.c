/* The cursor gives the same events, whether a run is held whole or read a few batches at a time. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <sys/mman.h>

#include "analyzer/input/trace_file.h"
#include "analyzer/replay/report.h"
#include "analyzer/run/builder.h"
#include "analyzer/run/missing_work.h"
#include "analyzer/run/narrow.h"
#include "analyzer/run/sites.h"
#include "proto/columns.h"
#include "proto/packet.h"

enum { CALLS = 3000, BATCH_ROWS = 50, START_NS = 1000000000, TURN_NS = 1000000, WHOLE = 0 };

/* What the program did, in order of its calls. Each has one piece of work or none. */
static struct {
    struct call_row calls[CALLS];
    struct work_row work[CALLS];
    size_t work_count;
    int64_t work_start_ns[CALLS]; /* by call, or ABSENT */
} program;

static void add_work(size_t call, int64_t stream, int64_t start_ns, int64_t duration_ns)
{
    struct work_row *row = &program.work[program.work_count++];
    memset(row, ABSENT, sizeof *row);
    row->correlation_id = program.calls[call].correlation_id;
    row->operation = OP_LAUNCH;
    row->start_ns = program.work_start_ns[call] = start_ns;
    row->duration_ns = duration_ns;
    row->stream_id = stream;
}

static int by_end(const void *left_row, const void *right_row)
{
    const struct work_row *left = left_row, *right = right_row;
    return COMPARE(left->start_ns + left->duration_ns, right->start_ns + right->duration_ns);
}

/* Three streams fall behind and catch up. The first kernel runs to the end, and work is written
 * when it ends. */
static void make_program(unsigned short seed, uint32_t first_id, int64_t threads)
{
    unsigned short random[3] = {seed};
    int64_t done_ns[3] = {0};
    program.work_count = 0;
    for (size_t i = 0; i < CALLS; i++) {
        struct call_row *call = &program.calls[i];
        memset(call, ABSENT, sizeof *call);
        call->correlation_id = (uint32_t)(first_id + i);
        call->thread_id = (int64_t)i % threads;
        call->start_ns = START_NS + (int64_t)i * TURN_NS;
        call->duration_ns = 1 + nrand48(random) % (TURN_NS / 2);
        call->operation = i && nrand48(random) % 5 == 0 ? OP_OTHER : OP_LAUNCH;
        call->flags = 0;
        call->stack_id = nrand48(random) % 7;
        program.work_start_ns[i] = ABSENT;
        int64_t stream = nrand48(random) % 3;
        int64_t start_ns = max_i64(call->start_ns + 1000, done_ns[stream]) + (int64_t)i % 97;
        int64_t duration_ns = nrand48(random) % (nrand48(random) % 100 ? TURN_NS : 200 * TURN_NS);
        if (!i && seed % 2) {
            add_work(i, 3, start_ns, (int64_t)CALLS * TURN_NS);
        } else if (call->operation == OP_LAUNCH) {
            add_work(i, stream, start_ns, duration_ns);
            done_ns[stream] = start_ns + duration_ns;
        }
    }
    qsort(program.work, program.work_count, sizeof *program.work, by_end);
}

static void write_batch(FILE *file, size_t first)
{
    static int64_t storage[2][BATCH_ROWS * sizeof(struct work_row) / sizeof(int64_t)];
    Gpuprof__Calls calls = GPUPROF__CALLS__INIT;
    Gpuprof__Work work = GPUPROF__WORK__INIT;
    Gpuprof__Batch batch = GPUPROF__BATCH__INIT;
    columns_encode(&calls.base, program.calls + first, BATCH_ROWS, storage[0]);
    columns_encode(&work.base, program.work + first,
                   (size_t)clamp_i64((int64_t)(program.work_count - first), 0, BATCH_ROWS),
                   storage[1]);
    batch.calls = &calls;
    batch.work = &work;
    struct packet_encoder encoder = {0};
    ProtobufCBinaryData bytes = packet_encode_batch(&encoder, &batch);
    fwrite(bytes.data, 1, bytes.len, file);
    packet_encoder_destroy(&encoder);
}

/* `stride` shuffles the batches in the file. */
static struct run *read_program(size_t segment_rows, size_t stride, struct selection selection)
{
    FILE *file = tmpfile();
    for (size_t i = 0; i < CALLS / BATCH_ROWS; i++)
        write_batch(file, i * stride * BATCH_ROWS % CALLS);
    fflush(file);
    struct file_bytes bytes = {.size = (size_t)ftell(file)};
    bytes.data = mmap(NULL, bytes.size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    fclose(file);
    forced_segment_rows = segment_rows;
    struct run *run = run_create("test");
    assert_true(trace_read(run, &bytes));
    sites_build(run);
    missing_work_find(run);
    narrow_run(run, &selection);
    return run;
}

/* Takes the run. Returns the most calls that a segment had. */
static size_t check_events(struct run *run)
{
    size_t next = 0, most_calls = 0;
    int64_t settled_ns = 0;
    FOR_EACH_SEGMENT (segment, run) {
        FOR_EACH (call, segment->calls) {
            assert_int_equal(call->number, next);
            assert_int_equal(call->start_ns, program.calls[next].start_ns);
            assert_int_equal(call->work_count ? call->work[0]->start_ns : ABSENT,
                             program.work_start_ns[next++]);
            assert_true(call->start_ns >= settled_ns);
        }
        FOR_EACH (work, segment->work) {
            assert_ptr_equal(work->call->work[0], work);
            assert_true(work->start_ns >= settled_ns);
        }
        settled_ns = segment->settled_ns;
        most_calls = (size_t)max_i64((int64_t)most_calls, (int64_t)segment->calls.count);
    }
    assert_int_equal(next, CALLS);
    run_destroy(run);
    return most_calls;
}

TEST(calls_come_in_order_with_their_work_however_late_that_is_written)
{
    for (unsigned short seed = 0; seed < 8; seed++) {
        make_program(seed, 1, 3);
        size_t stride = seed < 4 ? 1 : 7;
        assert_int_equal(check_events(read_program(WHOLE, stride, (struct selection){0})), CALLS);
        assert_in_range(check_events(read_program(200, stride, (struct selection){0})), 1,
                        CALLS / 5);
    }
}

TEST(correlation_ids_may_wrap)
{
    make_program(1, UINT32_MAX - CALLS / 2, 1);
    check_events(read_program(WHOLE, 1, (struct selection){0}));
    assert_in_range(check_events(read_program(200, 1, (struct selection){0})), 1, CALLS / 5);
}

TEST(cuda_and_opencl_count_ids_of_their_own)
{
    make_program(1, 1, 1);
    for (size_t i = 0; i < CALLS; i++) {
        program.calls[i].correlation_id += program.calls[i].correlation_id % 3 ? 0 : 1U << 31;
        program.work[i].correlation_id += program.work[i].correlation_id % 3 ? 0 : 1U << 31;
    }
    check_events(read_program(WHOLE, 1, (struct selection){0}));
    assert_in_range(check_events(read_program(200, 1, (struct selection){0})), 1, CALLS / 5);
}

TEST(each_call_may_have_a_thread_of_its_own)
{
    make_program(2, 1, CALLS);
    struct run *run = read_program(200, 1, (struct selection){0});
    assert_int_equal(run->thread_count, CALLS);
    check_events(run);
}

TEST(a_cursor_can_be_left_early_and_opened_again)
{
    make_program(3, 1, 2);
    struct run *run = read_program(100, 1, (struct selection){0});
    struct cursor *cursor = cursor_open(run);
    assert_int_equal(cursor_next_call(cursor)->number, 0);
    cursor_close(cursor);
    check_events(run);
}

static void assert_same_report(struct selection selection)
{
    struct report *whole = report_create(read_program(WHOLE, 1, selection));
    struct report *read = report_create(read_program(120, 1, selection));
    assert_memory_equal(read->accounting.parts, whole->accounting.parts,
                        sizeof whole->accounting.parts);
    assert_memory_equal(&read->accounting.totals, &whole->accounting.totals, sizeof(struct totals));
    assert_int_equal(read->accounting.host_after_last_ns, whole->accounting.host_after_last_ns);
    assert_int_equal(read->run->sites.count, whole->run->sites.count);
    FOR_EACH (site, whole->sites) {
        size_t rank = (size_t)(site - whole->sites.items);
        assert_memory_equal(&read->accounting.sites[read->sites.items[rank]],
                            &whole->accounting.sites[*site], sizeof(struct site_time));
    }
    assert_true(read->replayed_ns == whole->replayed_ns);
    if (selection.by_time)
        assert_int_equal(whole->accounting.wall_ns, selection.to_ns - selection.from_ns);
    report_destroy(whole);
    report_destroy(read);
}

TEST(segments_change_neither_the_accounts_nor_the_replay)
{
    for (unsigned short seed = 0; seed < 6; seed++) {
        make_program(seed, 1, 2);
        assert_same_report((struct selection){0});
        assert_same_report(
            (struct selection){.by_time = true, .from_ns = 700 * TURN_NS, .to_ns = 1900 * TURN_NS});
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_come_in_order_with_their_work_however_late_that_is_written),
        cmocka_unit_test(correlation_ids_may_wrap),
        cmocka_unit_test(cuda_and_opencl_count_ids_of_their_own),
        cmocka_unit_test(each_call_may_have_a_thread_of_its_own),
        cmocka_unit_test(a_cursor_can_be_left_early_and_opened_again),
        cmocka_unit_test(segments_change_neither_the_accounts_nor_the_replay)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

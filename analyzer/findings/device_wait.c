/* A thread that works on one stream of its own, but waits for the whole device, and so for the
 * other threads' work too. The fix waits for that stream. */
#include "analyzer/findings/merging.h"
#include "analyzer/findings/repair.h"

enum { FOR_OWN_STREAM = 1 };
enum { LEAST_WAITS = 8 };

struct state {
    struct thread {
        uint32_t stream;            /* of its latest work */
        bool has_work, has_several; /* streams, since its latest wait for the device */
    } * threads;
    struct user {
        uint32_t thread; /* 1 more; 0 if none yet */
        bool is_shared;  /* since the latest wait of a thread that uses it */
    } * users;           /* by stream */
};

struct facts {
    double doubtful;
    uint32_t first_stream;
    bool has_other_streams;
};

static void follow_work(struct state *state, const struct step *step)
{
    struct thread *thread = &state->threads[step->thread];
    struct user *user = &state->users[step->stream];
    user->is_shared |= user->thread && user->thread != step->thread + 1;
    user->thread = step->thread + 1;
    *thread = (struct thread){step->stream, true,
                              thread->has_several ||
                                  (thread->has_work && thread->stream != step->stream)};
}

static void observe_wait(struct search *search, const struct step *step)
{
    struct state *state = search->state;
    struct thread thread = state->threads[step->thread];
    state->threads[step->thread] = (struct thread){0};
    if (!thread.has_work)
        return;
    struct finding *finding = finding_at(search, step->origin, NULL);
    struct facts *facts = finding->facts;
    bool is_shared = state->users[thread.stream].is_shared;
    state->users[thread.stream].is_shared = false;
    if (thread.has_several || is_shared || search->run->streams.items[thread.stream].is_default) {
        facts->doubtful++;
        return;
    }
    facts->first_stream = finding->calls ? facts->first_stream : thread.stream;
    facts->has_other_streams |= step->has_team && thread.stream != facts->first_stream;
    mark_call_with(search, finding, step->call->number, FOR_OWN_STREAM, thread.stream);
    charge_call(search, finding, step, (double)driver_ns(step->call));
}

static void observe(struct search *search, const struct step *step)
{
    const struct run *run = search->run;
    struct state *state = search->state;
    if (run->thread_count < 2)
        return;
    if (!state->threads)
        *state = (struct state){allocate(run->thread_count, sizeof *state->threads),
                                allocate(run->streams.count, sizeof *state->users)};
    if (step->call->operation == OP_WAIT_DEVICE)
        observe_wait(search, step);
    else if (step->engine != ENGINE_NONE && step->stream < run->streams.count)
        follow_work(state, step);
}

/* A thread's first wait may also end its set-up. Any line that stays still joins the threads. */
static void conclude(struct search *search)
{
    struct state *state = search->state;
    free(state->threads);
    free(state->users);
    struct finding *first = NULL;
    FOR_EACH (finding, search->findings) {
        const struct facts *facts = (*finding)->facts;
        if (!facts->has_other_streams || (*finding)->calls < LEAST_WAITS ||
            facts->doubtful > (double)search->run->thread_count)
            (*finding)->bound_ns = 0;
        else
            join_findings(first = first ? first : *finding, *finding);
    }
}

static void repair(struct repair *repair, struct step *step, unsigned role)
{
    (void)role;
    if (step->wait == WAIT_DEVICE) {
        step->wait = WAIT_STREAM;
        step->stream = operand_of(repair->finding->search, step);
    }
    emit(repair, step);
}

static const char *describe(const struct search *search, struct finding *finding)
{
    (void)search;
    finding->evidence =
        format_string("Threads with a stream each wait for the whole device %s times",
                      count_text(finding->calls).text);
    finding->fix = format_string("Wait for the thread's own stream");
    finding->precondition = "it needs nothing that the other threads have queued";
    notes_add(&finding->arithmetic,
              "A wait for the device lasts until the other threads' work has ended too. "
              "The replay makes these %s waits end with the thread's own.",
              count_text(finding->calls).text);
    return "wait-for-stream";
}

const struct fault device_wait_fault = {.id = "sync-in-loop",
                                        .tier = TIER_BASIC,
                                        .variation = CALL_VARIATION,
                                        .search_bytes = sizeof(struct state),
                                        .facts_bytes = sizeof(struct facts),
                                        .observe = observe,
                                        .conclude = conclude,
                                        .repair = repair,
                                        .describe = describe};

#include "analyzer/findings/read_uses.h"

enum { MOST_SUCCESSORS = 4, MOST_VISITS = 8, LEAST_EVEN_LOOPS = 3 };

/* A stack that launches first after a group. The loop's own is the one that leads back to its line
 * soonest: the others leave the loop, and come back through its start. */
struct successor {
    uint32_t stack, shape;
    int64_t count, resizings, new_inputs;
    int64_t fewest_launches; /* up to its reader's next group; 0 until there has been one */
    double gpu_ns;
    int64_t streak, streaks, shortest_streak, longest_streak;
};

struct reader {
    struct successor successors[MOST_SUCCESSORS], *latest;
    size_t successor_count;
    int64_t groups, new_values, appended, hash;
    int64_t restarts;
};

/* A thread's latest group of one reader. */
struct visit {
    struct reader *reader;
    struct successor *successor;
    int64_t launches_before;
    uint64_t resets; /* since the group before */
    bool is_steady;  /* that had the same */
};

struct thread {
    struct visit visits[MOST_VISITS], *latest;
    size_t visit_count;
    int64_t launches;
    int64_t next_address; /* on the host, after the latest group's first read */
    bool has_uploaded;    /* since that group; so a new size may be that of new input */
    uint64_t resets;      /* likewise: a bit for each origin of a memset or a device copy */
};

struct read_watch {
    const struct run *run;
    struct reader **readers; /* by origin */
    struct thread *threads;
};

struct read_watch *read_watch_create(const struct run *run)
{
    struct read_watch *watch = allocate(1, sizeof *watch);
    *watch = (struct read_watch){run, allocate(run->origins.count, sizeof(struct reader *)),
                                 allocate(run->thread_count, sizeof(struct thread))};
    return watch;
}

void read_watch_destroy(struct read_watch *watch)
{
    for (size_t i = 0; i < watch->run->origins.count; i++)
        free(watch->readers[i]);
    free((void *)watch->readers);
    free(watch->threads);
    free(watch);
}

static struct visit *visit_of(struct thread *thread, struct reader *reader)
{
    for (size_t i = 0; i < MOST_VISITS; i++) {
        if (thread->visits[i].reader == reader)
            return &thread->visits[i];
    }
    struct visit *visit = &thread->visits[thread->visit_count++ % MOST_VISITS];
    *visit = (struct visit){.reader = reader};
    return visit;
}

void read_watch_read(struct read_watch *watch, const struct step *step)
{
    struct thread *thread = &watch->threads[step->thread];
    if (thread->latest && thread->latest->launches_before == thread->launches)
        return;
    if (!watch->readers[step->origin])
        watch->readers[step->origin] = allocate(1, sizeof(struct reader));
    struct reader *reader = watch->readers[step->origin];
    struct visit *visit = thread->latest = visit_of(thread, reader);
    struct successor *last = visit->successor;
    int64_t launches = thread->launches - visit->launches_before;
    if (last && (!last->fewest_launches || launches < last->fewest_launches))
        last->fewest_launches = launches;
    bool is_steady = last && visit->resets == thread->resets;
    reader->restarts += visit->is_steady && !is_steady;
    *visit = (struct visit){reader, .launches_before = thread->launches, thread->resets, is_steady};

    int64_t hash = step->call->detail->content_hash, address = step->call->detail->address;
    reader->new_values += reader->groups++ && hash != reader->hash;
    reader->hash = hash;
    reader->appended += address != ABSENT && address == thread->next_address;
    thread->next_address = address + round_i64(step->bytes);
    thread->has_uploaded = false;
    thread->resets = 0;
}

void read_watch_upload(struct read_watch *watch, const struct step *step)
{
    watch->threads[step->thread].has_uploaded = true;
}

void read_watch_reset(struct read_watch *watch, const struct step *step)
{
    watch->threads[step->thread].resets |= UINT64_C(1) << step->origin % 64;
}

static void end_streak(struct successor *successor)
{
    int64_t streak = successor->streak;
    successor->shortest_streak =
        successor->streaks++ ? min_i64(successor->shortest_streak, streak) : streak;
    successor->longest_streak = max_i64(successor->longest_streak, streak);
    successor->streak = 0;
}

/* NULL if it has too many others. */
static struct successor *successor_of(struct reader *reader, uint32_t stack, uint32_t shape)
{
    for (size_t i = 0; i < reader->successor_count; i++) {
        if (reader->successors[i].stack == stack)
            return &reader->successors[i];
    }
    if (reader->successor_count == MOST_SUCCESSORS)
        return NULL;
    reader->successors[reader->successor_count] = (struct successor){.stack = stack, shape};
    return &reader->successors[reader->successor_count++];
}

static struct successor *follow_group(const struct run *run, const struct thread *thread,
                                      const struct step *step)
{
    struct reader *reader = thread->latest->reader;
    /* A library may pick another kernel from turn to turn, so the stack is what counts. */
    uint32_t frame = run->origins.items[step->origin].frame, shape = step->work->shape;
    uint32_t stack = frame == NONE ? ~step->origin : frame;
    /* An upload that few turns have starts the loop afresh, even if the same launch follows it. */
    struct successor *next =
        successor_of(reader, stack ^ (thread->has_uploaded ? 1u << 30 : 0), shape);
    if (reader->latest && reader->latest != next)
        end_streak(reader->latest);
    reader->latest = next;
    if (next) {
        next->count++;
        next->streak++;
        next->new_inputs += thread->has_uploaded;
        next->resizings += !thread->has_uploaded &&
                           run->shapes.items[next->shape].blocks != run->shapes.items[shape].blocks;
        next->shape = shape;
    }
    return next;
}

void read_watch_launch(struct read_watch *watch, const struct step *step)
{
    struct thread *thread = &watch->threads[step->thread];
    struct visit *visit = thread->latest;
    if (visit && visit->launches_before == thread->launches)
        visit->successor = follow_group(watch->run, thread, step);
    if (visit && visit->successor)
        visit->successor->gpu_ns += step->duration_ns;
    thread->launches++;
}

void read_watch_add(const struct read_watch *watch, uint32_t origin, struct read_pattern *pattern)
{
    const struct reader *reader = watch->readers[origin];
    if (!reader)
        return;
    struct successor own = {.fewest_launches = INT64_MAX};
    for (size_t i = 0; i < reader->successor_count; i++) {
        const struct successor *next = &reader->successors[i];
        if (next->fewest_launches &&
            (next->fewest_launches < own.fewest_launches ||
             (next->fewest_launches == own.fewest_launches && next->count > own.count)))
            own = *next;
    }
    if (own.streak)
        end_streak(&own);
    double loops = (double)(reader->groups - own.count);
    bool is_even = loops >= LEAST_EVEN_LOOPS && (double)own.streaks == loops &&
                   own.shortest_streak == own.longest_streak;
    pattern->groups += (double)reader->groups;
    pattern->loops += loops;
    pattern->restarts += (double)reader->restarts;
    pattern->even_loops += is_even ? loops : 0;
    pattern->resizings += (double)own.resizings;
    pattern->new_inputs += (double)own.new_inputs;
    pattern->appended += (double)reader->appended;
    pattern->new_values += (double)reader->new_values;
    pattern->turn_gpu_ns += own.gpu_ns;
}

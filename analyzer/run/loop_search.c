#include "analyzer/run/loop_search.h"

enum { FEWEST_TURNS = 3 };

static int64_t loop_weight(const struct tape *tape, const struct recurrence *origin)
{
    int64_t alike = 0;
    FOR_EACH (other, tape->origins)
        alike += other->beats == origin->beats;
    return origin->beats < FEWEST_TURNS ? 0 : alike;
}

/* Of the origins whose count most others share, the one that ends last. */
static uint32_t choose_closer(const struct tape *tape)
{
    uint32_t closer = NONE;
    int64_t most = 0;
    for (uint32_t i = 0; i < tape->origins.count; i++) {
        const struct recurrence *origin = &tape->origins.items[i];
        int64_t weight = origin->beats < FEWEST_TURNS ? 0 : loop_weight(tape, origin);
        if (weight > most ||
            (weight && weight == most && origin->last_ns > tape->origins.items[closer].last_ns)) {
            closer = i;
            most = weight;
        }
    }
    return closer;
}

static void settle(struct run *run, uint32_t closer)
{
    const struct tape *tape = &run->census.tape;
    const struct recurrence *last = &tape->origins.items[closer];
    struct loop *loop = &run->loop;
    *loop = (struct loop){.turns = last->beats,
                          .warm_up_turns = 1,
                          .start_ns = last->first_ns,
                          .steady_ns = last->first_ns,
                          .end_ns = last->last_ns,
                          .end_call = last->last_call + 1,
                          .closer = closer,
                          .device = last->device,
                          .roles = allocate(run->origins.count, 1)};
    loop->roles[closer] = ROLE_CLOSER;
    FOR_EACH (beat, tape->beats) {
        if (beat->origin == closer) {
            loop->first_call = beat->call;
            loop->steady_call = beat->call + 1;
            loop->steady_ns = beat->done_ns;
            return;
        }
    }
}

void loop_find(struct run *run)
{
    uint32_t closer = choose_closer(&run->census.tape);
    if (closer != NONE)
        settle(run, closer);
    tape_destroy(&run->census.tape);
}

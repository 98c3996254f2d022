#include "analyzer/findings/places.h"

#include <search.h>

#include "analyzer/findings/fault.h"

/* Those that overlap are equal. */
static int by_address(const void *left_place, const void *right_place)
{
    const struct place *left = left_place, *right = right_place;
    return left->end <= right->start ? -1 : left->start >= right->end;
}

static struct place *overlapping(const struct places *places, int64_t start, int64_t end)
{
    struct place **node =
        tfind(&(struct place){.start = start, .end = end}, &places->tree, by_address);
    return node && start != ABSENT && start < end ? *node : NULL;
}

static void remove_place(struct places *places, struct place *place)
{
    tdelete(place, &places->tree, by_address);
    free(place);
    places->count--;
}

void places_forget(struct places *places)
{
    tdestroy(places->tree, free);
    places->tree = NULL;
    places->count = 0;
}

struct place place_of(int64_t address, double bytes, int64_t content)
{
    int64_t end = 0;
    if (__builtin_add_overflow(address, max_i64(round_i64(bytes), 1), &end))
        return (struct place){ABSENT, ABSENT + 1, .content = content};
    return (struct place){address, end, .content = content};
}

struct keeping places_check(const struct places *places, struct place place)
{
    const struct place *old = overlapping(places, place.start, place.end);
    bool is_same =
        old && old->start == place.start && old->end == place.end && old->content == place.content;
    double bytes = (double)(place.end - place.start);
    if (!is_same)
        return (struct keeping){OVERWRITTEN, bytes};
    /* A block that is kept takes more only where something else would have had its memory. */
    return old->was_freed
               ? (struct keeping){FREED,
                                  clamp(places->allocated_bytes - old->harmless_bytes, 0, bytes)}
               : (struct keeping){PRESENT, 0};
}

bool places_enclose(const struct places *places, struct place place)
{
    const struct place *old = overlapping(places, place.start, place.end);
    return old && !old->was_freed && old->content != ABSENT && old->start <= place.start &&
           old->end >= place.end && old->end - old->start > place.end - place.start;
}

void places_write(struct places *places, struct place place)
{
    for (struct place *old; (old = overlapping(places, place.start, place.end));) {
        if (old->start == place.start && old->end == place.end) {
            *old = place;
            return;
        }
        remove_place(places, old);
    }
    if (place.start == ABSENT || place.content == ABSENT)
        return;
    if (places->count == REMEMBERED_COPIES)
        places_forget(places);
    struct place *kept = allocate(1, sizeof *kept);
    *kept = place;
    if (!tsearch(kept, &places->tree, by_address))
        out_of_memory();
    places->count++;
}

void places_read(struct places *places, struct place place)
{
    struct place *old = overlapping(places, place.start, place.start + 1);
    if (old && old->start == place.start && old->content != place.content)
        old->content = ABSENT;
}

/* A place that is freed a second time has served something else in between. */
static void free_places(struct places *places, int64_t start, int64_t end, double harmless_bytes)
{
    struct place *old = overlapping(places, start, end);
    if (!old)
        return;
    struct place freed = *old;
    old->was_freed = true;
    old->harmless_bytes = harmless_bytes;
    if (freed.was_freed)
        remove_place(places, old);
    free_places(places, start, freed.start, harmless_bytes);
    free_places(places, freed.end, end, harmless_bytes);
}

void places_follow(struct places *places, const struct run *run, const struct step *step)
{
    const struct call *call = step->call;
    if (call->operation == OP_ALLOCATE_DEVICE) {
        places->allocated_bytes += (double)run_call_bytes(run, call);
    } else if (call->operation == OP_FREE_DEVICE) {
        double bytes = (double)run_call_bytes(run, call);
        struct place block = place_of(run_detail(run, call)->address, bytes, ABSENT);
        if (bytes > 0)
            free_places(places, block.start, block.end, places->allocated_bytes + bytes);
    } else if (places->count && (step->engine == ENGINE_UPLOADS || step->engine == ENGINE_OTHER)) {
        places_write(places, place_of(run_detail(run, call)->address, step->bytes, ABSENT));
    }
}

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
    *places = (struct places){0};
}

struct place place_of(int64_t address, double bytes, int64_t content)
{
    int64_t end = 0;
    if (__builtin_add_overflow(address, max_i64(round_i64(bytes), 1), &end))
        return (struct place){ABSENT, ABSENT + 1, content, false};
    return (struct place){address, end, content, false};
}

enum presence places_check(const struct places *places, struct place place)
{
    const struct place *old = overlapping(places, place.start, place.end);
    bool is_same =
        old && old->start == place.start && old->end == place.end && old->content == place.content;
    return !is_same ? OVERWRITTEN : old->was_freed ? FREED : PRESENT;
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

/* A place that is handed out a second time has served something else in between. */
static void note_allocation(struct places *places, int64_t start, int64_t end)
{
    struct place *old = overlapping(places, start, end);
    if (!old)
        return;
    int64_t old_start = old->start, old_end = old->end;
    if (old->was_freed)
        remove_place(places, old);
    else
        old->was_freed = true;
    note_allocation(places, start, old_start);
    note_allocation(places, old_end, end);
}

void places_follow(struct places *places, const struct run *run, const struct step *step)
{
    bool allocates = step->call->operation == OP_ALLOCATE_DEVICE;
    if (!places->count ||
        !(allocates || step->engine == ENGINE_UPLOADS || step->engine == ENGINE_OTHER))
        return;
    double bytes = allocates ? (double)run_call_bytes(run, step->call) : step->bytes;
    struct place place = place_of(run_detail(run, step->call)->address, bytes, ABSENT);
    if (allocates)
        note_allocation(places, place.start, place.end);
    else
        places_write(places, place);
}

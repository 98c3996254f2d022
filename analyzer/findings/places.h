/* What copies have shown the device's memory to hold. A kernel's writes go unseen. */
#ifndef GPUANALYZE_PLACES_H
#define GPUANALYZE_PLACES_H

#include "analyzer/model/step.h"

struct place {
    int64_t start, end;
    int64_t content; /* a hash or other key; ABSENT if unknown */
    bool was_freed;
};

/* Starts zeroed. It forgets everything when it is full. */
struct places {
    void *tree; /* of tsearch; no two overlap */
    size_t count;
};

/* FREED: nothing wrote over it, but its block did not stay allocated. */
enum presence { OVERWRITTEN, FREED, PRESENT };

struct place place_of(int64_t address, double bytes, int64_t content);

/* Whether exactly this place has this content. */
enum presence places_check(const struct places *places, struct place place);

/* Notes what a place now holds. */
void places_write(struct places *places, struct place place);

/* Forgets the place that starts here, if it was thought to hold something else. */
void places_read(struct places *places, struct place place);

/* Notes any step's write or allocation, unless it is a download. An upload's content is unknown. */
void places_follow(struct places *places, const struct run *run, const struct step *step);

void places_forget(struct places *places);

#endif

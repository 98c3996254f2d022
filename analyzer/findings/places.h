/* What copies have shown the device's memory to hold. A kernel's writes go unseen. */
#ifndef GPUANALYZE_PLACES_H
#define GPUANALYZE_PLACES_H

#include "analyzer/model/step.h"

struct place {
    int64_t start, end;
    int64_t content; /* a hash or other key; ABSENT if unknown */
    bool was_freed;
    double harmless_bytes; /* allocated_bytes once its freed block has been allocated again */
};

/* Starts zeroed. It forgets every place when it is full. */
struct places {
    void *tree; /* of tsearch; no two overlap */
    size_t count;
    double allocated_bytes; /* so far, whether freed or not */
};

/* What it would take for data to be still on the device. */
struct keeping {
    /* FREED: nothing wrote over it, but its block did not stay allocated. */
    enum { OVERWRITTEN, FREED, PRESENT } presence;
    double more_bytes; /* of device memory */
};

struct place place_of(int64_t address, double bytes, int64_t content);

/* Whether exactly this place has this content. */
struct keeping places_check(const struct places *places, struct place place);

/* Whether it is a part of a larger place that is intact. */
bool places_enclose(const struct places *places, struct place place);

/* Notes what a place now holds. */
void places_write(struct places *places, struct place place);

/* Forgets the place that starts here, if it was thought to hold something else. */
void places_read(struct places *places, struct place place);

/* Notes any step's write, allocation or release. An upload's content is unknown. */
void places_follow(struct places *places, const struct run *run, const struct step *step);

/* Also frees all that it holds. */
void places_forget(struct places *places);

#endif

/* Reads a trace's batches in the order of their times, not of the file, and gives segments. While
 * one is in use, other threads join the next and decode the batches after that. */
#ifndef GPUANALYZE_FEEDER_H
#define GPUANALYZE_FEEDER_H

#include "analyzer/run/translate.h"

/* What a first look at the file says of a batch that has calls or work. */
struct batch_entry {
    const uint8_t *data;
    size_t size, plain_size, calls, work;
    struct correlations known; /* before it */
    int64_t first_ns;          /* of its calls and timed work; INT64_MAX if there are none */
    int64_t first_correlations[MOST_SERIES]; /* of its work; NO_LINK if it has none */
};

typedef ARRAY(uint8_t) byte_list;

struct source {
    ARRAY(struct batch_entry) entries; /* in the order of the file */
    /* Any thread may call it. `room` is that thread's to use. */
    void (*decode)(const struct batch_entry *entry, struct translator *translator, byte_list *room);
    /* For the memory that holds the file. `rest` lets go of what was read, which may be read again.
     */
    void (*rest)(void *file), (*close)(void *file);
    void *file;
};

struct feeder;

/* Segments have about `segment_rows` of calls and work together. The first feeder of a source
 * completes the catalogue, within feeder_next; later ones only read it. */
struct feeder *feeder_create(struct ids *ids, const struct source *source, size_t segment_rows);
void feeder_destroy(struct feeder *feeder);

/* For rows that are in no file. Takes the batch. */
void feeder_add(struct feeder *feeder, struct batch *batch);

/* Swaps `segment` for the next one; do not ask again after the last. Once a limit is passed
 * (ids.h), the last comes early. */
void feeder_next(struct feeder *feeder, struct segment *segment);

/* Of the batches so far, those whose times made no sense. */
int64_t feeder_lost_calls(const struct feeder *feeder);

#endif

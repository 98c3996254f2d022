/* A timeline as data: lanes of slices, for the page to zoom and pan. It keeps a bounded number of
 * slices. If more come, it keeps those nearest to its stops, and elsewhere only how busy each lane
 * was. That takes a second filling:
 *
 *     do
 *         fill(timeline);
 *     while (!timeline_settle(timeline));
 *
 * It owns its texts. Times count from its start. */
#ifndef GPUANALYZE_TIMELINE_H
#define GPUANALYZE_TIMELINE_H

#include "analyzer/base/interner.h"
#include "analyzer/base/span_list.h"
#include "analyzer/views/view.h"

/* In the order that they are drawn, except that a thread's three stay together. */
enum lane_kind {
    LANE_STEPS,
    LANE_PHASES,
    LANE_RANGES,
    LANE_SAMPLES,
    LANE_CALLS,
    LANE_WORK,
    LANE_MEMORY, /* a slice lasts while its amount is in use */
    LANE_STACKS,
    LANE_KIND_COUNT
};

enum amount { AMOUNT_NONE, AMOUNT_BYTES, AMOUNT_BLOCKS, AMOUNT_ORDINAL };

/* What slices have in common. It has no padding, so that it can be interned. */
struct slice_label {
    const char *name, *where; /* the second may be NULL */
    uint16_t ink, amount;     /* enum ink, enum amount */
    uint32_t findings;        /* bit 0 for fix 1, and so on */
};

struct slice {
    int64_t start_ns, duration_ns, amount;
    uint32_t label;
    uint32_t link; /* the same in a call and its work, and rising from call to call; or 0 */
};

enum { SUMMARY_BINS = 2048, TIMELINE_CELLS = 8 * SUMMARY_BINS };

struct lane {
    enum lane_kind kind;
    uint32_t number; /* of its thread or stream; NONE for all that got no lane of their own */
    const char *name;
    ARRAY(struct slice) slices; /* once settled, by start, and the longer first */
    double bins[SUMMARY_BINS];  /* the busy share of each, or the most memory */
    int64_t painted_ns;
};

/* A stretch worth going to. The earlier ones matter more. */
struct stop {
    const char *name; /* borrowed; NULL if it only draws the kept slices towards it */
    int64_t start_ns, end_ns;
};

struct timeline {
    const char *title; /* borrowed; NULL unless it is drawn with another */
    int64_t length_ns;
    int64_t origin_ns; /* what its start is called */
    size_t most_slices, all_slices, kept_slices;
    ARRAY(struct lane *) lanes;
    ARRAY(struct stop) stops;
    bool opens_whole;     /* and not on the first stop */
    span_list summarised; /* where slices are missing */

    struct interner texts, labels;
    uint32_t cell_slices[TIMELINE_CELLS];     /* that start in each */
    uint32_t kept_before[TIMELINE_CELLS + 1]; /* cells, if any are summarised */
};

struct timeline *timeline_create(const char *title, int64_t length_ns, size_t most_slices);
void timeline_destroy(struct timeline *timeline);

/* Copies the texts, and cuts long ones. */
uint32_t timeline_label(struct timeline *timeline, struct slice_label label);
const char *timeline_text(struct timeline *timeline, const char *text);

void timeline_add(struct timeline *timeline, enum lane_kind kind, uint32_t number,
                  struct slice slice);

/* False if it has to be filled again, with the same slices. */
bool timeline_settle(struct timeline *timeline);

/* Summarises more of a settled timeline, until about so many slices are left. */
void timeline_reduce(struct timeline *timeline, size_t most_slices);

#endif

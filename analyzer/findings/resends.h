/* Uploads of data that the device has had before: a repeat of an earlier upload, or the return of a
 * download from the memory that it went to. Equal samples only nominate an upload. What it is
 * depends on those nominees that the recorder compared in full. This is the search and the repair
 * of the faults that deal with them.
 */
#ifndef GPUANALYZE_RESENDS_H
#define GPUANALYZE_RESENDS_H

#include "analyzer/findings/repair.h"

/* How the data gets to the upload's destination without it. A finding's `remedy` is one of these,
 * and the dearest that any of its uploads needs. */
enum route {
    STAYS,       /* it is still there */
    MOVES,       /* it is still elsewhere on the device */
    KEEPS_A_COPY /* a kernel may have overwritten it, so it needs a buffer of its own */
};

/* A finding's `calls` are its nominees. */
struct resend_facts {
    double same;
    double edited, edited_bytes; /* compared, and most of it the same */
    uint32_t download_origin;    /* of a return */
    bool is_return;
    bool sends_edits; /* the fix does, so that edited uploads gain too */
    bool is_proven;   /* the whole run is known, and no upload of these lines brought new data */
    bool has_other_sources;   /* its lines also send what the fix's copy does not stand for */
    ARRAY(struct hold) holds; /* the latest */
    double most_held_bytes;   /* by those before */
    double sampled_ns;        /* the part of the bound that has equal samples */
};

struct resend_state {
    struct earlier_copy {
        bool is_set, is_async;
        uint32_t origin;
        int64_t key, moment, number, content_hash, full_hash, host_address, source_address;
    } copies[REMEMBERED_COPIES];
    struct site_uploads *sites;
};

/* For a fault's `observe`. */
void observe_repeats(struct search *search, const struct step *step);
void observe_returns(struct search *search, const struct step *step);

/* For its `conclude`: each keeps the findings whose compared uploads were mostly of that kind. */
void conclude_unchanged(struct search *search);
void conclude_edited(struct search *search);

void merge_resends(void *facts, const void *other_facts);
void repair_resend(struct repair *repair, struct step *step, unsigned role);

/* Before a finding's text is written, this sets the cases that it has to allow for. */
void find_resend_cases(struct finding *finding);

/* After that, this adds what was compared, and what the fix keeps. */
void explain_resends(const struct search *search, struct finding *finding);

/* Of a finding whose fix skips unchanged uploads. `verb` is what they do, as in "is uploaded
 * again". */
char *unchanged_evidence(const struct finding *finding, const char *verb);

/* The members that all these faults share. */
#define RESEND_FAULT                                                                               \
    .variation = COPY_VARIATION, .is_tried_first = true, .skips_launches = true,                   \
    .search_bytes = sizeof(struct resend_state), .facts_bytes = sizeof(struct resend_facts),       \
    .repair_bytes = sizeof(uint32_t), .merge = merge_resends, .repair = repair_resend

/* For `at_any_size`. */
#define GUARDED(advice) advice, advice "; keep the upload's wait, and upload other data as before"

#endif

/* What the findings about host code share: a fault sorts the looks in a run's gaps (host_gaps.h)
 * into claims, each of which becomes a finding that holds a part of some gaps. Its repair takes
 * that part out, and may give it to a thread beside the loop. */
#ifndef GPUANALYZE_HOST_CLAIMS_H
#define GPUANALYZE_HOST_CLAIMS_H

#include "analyzer/findings/host_gaps.h"
#include "analyzer/findings/host_roles.h"
#include "analyzer/findings/repair.h"

/* How far host code's time moves from one run to the next. */
#define HOST_VARIATION 0.15

/* Something that comes fewer times than this has no rhythm to keep ahead of. */
enum { LEAST_BATCHES = 3 };

/* Looks with equal keys go together. */
struct claim_key {
    const char *function, *file;
    int32_t line, remedy; /* the latter is the fault's own, from 1 */
};

struct claim {
    struct claim_key key;
    ARRAY(struct gap_look) looks;
    double ns;
    bool is_steady; /* only the gaps of the steady steps were looked at */
};

/* Starts zeroed. */
struct claims {
    struct interner keys;
    ARRAY(struct claim) all;
};

void claims_add(struct claims *claims, struct claim_key key, const struct gap_look *look);

/* The largest few, the smallest first: where two hold parts of one gap, the later keeps it. */
void claims_settle(struct claims *claims);
void claims_destroy(struct claims *claims);

/* The part of one gap that a finding holds. */
struct move {
    int64_t call;
    double ns;                  /* negative where the repair puts time in */
    const struct host_gap *gap; /* NULL in that case */

    /* For the last move before a launch, which completes a batch; otherwise 0. */
    double batch_ns, rest_ns; /* the batch's moves, and the other time since the batch before */
    enum { BATCH_FIRST = 1, BATCH_FOLLOWS, BATCH_RESUMES } place; /* the last, in an excerpt */
};

/* The mean batch. */
struct rhythm {
    double batches, batch_ns, rest_ns, upload_bytes;
};

/* A finding with its moves, which is named after the frame that `causes` or the looks' own samples
 * were most in. It changes nothing until it is marked. */
struct finding *claim_finding(struct search *search, const struct claim *claim, bool causes);

/* Without a level of the user's, the finding stays at the call that the gap leads to. */
void name_after_frame(const struct run *run, struct finding *finding, uint32_t frame);

struct rhythm find_rhythm(const struct search *search, struct finding *finding);
void mark_moves(struct search *search, struct finding *finding);

/* Takes the finding's part out of a marked step's gap. Returns the last move of its call, of
 * which mark_moves() marks none without one; otherwise NULL. */
const struct move *make_moves(struct repair *repair, struct step *step);

/* Emits a step whose move completes a batch, which another thread has made in `ns` beside the turn
 * before. The first batch, and one after a pause, take as long as they did. */
void emit_after_batch(struct repair *repair, struct step *step, const struct move *move, double ns);

#endif

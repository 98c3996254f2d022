/* One thing to change in a program, and what changing it gives back. */
#ifndef GPUANALYZE_FINDING_H
#define GPUANALYZE_FINDING_H

#include "analyzer/findings/costs.h"

/* A set of a diagnosis's findings, a bit for each. */
typedef uint32_t finding_set;

/* What a fix did in one replay. Times are the steps' own, added up. */
struct tally {
    double old_bytes, old_ns; /* of the steps that it got */
    double new_ns, added_ns;  /* of all that it passed on for them, and of those that it added */
    double added_bytes;
    double doubt_ns;       /* by how much the saving may be off, beyond what its prices allow for */
    price_set prices;      /* that it used */
    unsigned wait_reasons; /* for waits that it has to keep on its lines: reliance.h */
    int chunks;            /* 0 unless it splits work */
};

/* A finding as its search made it, before any merging. */
struct finding_part {
    struct finding *finding;
    uint32_t origin;
    double bound_ns;
};

/* The cases that a fix has to allow for: a wait that the program relies on, a line that also sends
 * other data, several buffers or launches at once, and copies that go to the host. */
enum { WAIT_STAYS = 1, OTHER_SOURCES = 2, SEVERAL = 4, DOWNLOADS = 8 };

/* Basic fixes change a line or two, intermediate ones how data moves, and advanced ones the
 * program's structure or its kernels. */
enum tier { TIER_BASIC, TIER_INTERMEDIATE, TIER_ADVANCED };

struct finding {
    const char *id;            /* "pageable-transfer" */
    const char *where;         /* "scan.c:88 score_batch" */
    uint32_t origin;           /* the stack to show */
    bool advised;              /* false if it saves too little at this size */
    bool is_tried_first;       /* as a fault can be (fault.h) */
    bool is_ruled_out;         /* for lack of room or of proof, so it is not shown */
    bool is_of_this_size;      /* another size may not have the fault, so none is predicted */
    struct estimate saving_ns; /* low and high equal the value unless it is advised */
    struct estimate alone_ns;  /* where other fixes take much of that, its saving without them */
    /* Likewise in a steady turn of the loop, and what that takes before the fix; 0 without one. */
    struct estimate turn_saving_ns;
    double old_turn_ns;
    double rounds_saving_ns; /* between an outer loop's rounds: stopwatch.h */

    /* With other lines, `where` is the largest, and `places` "scan.c:88 and 2 more lines". */
    char *places;
    ARRAY(const struct site *) other_lines;

    /* A finding about host code names that code, and not the calls that it holds up. */
    uint32_t host_frame;      /* the stack to show instead; or NONE */
    struct site host_site;    /* owns its `where`, which is NULL if the stack has none */
    ARRAY(struct move) moves; /* host_claims.h */
    int workers;              /* that it advises, or 0 */
    char *lacks_proof;        /* why the fix may change results, as a clause; or NULL */

    char *evidence, *fix;
    char *in_python;          /* a sentence, or NULL */
    const char *precondition; /* a clause to follow "if" */
    char *before, *after;     /* a sketch of the code, in lines */
    int advised_number;       /* for the sketch: of workers, chunks or turns */
    unsigned cases;
    note_list arithmetic;

    /* The calls that the fix changes. `bound_ns` is the most that it could save. */
    double calls, bytes, bound_ns;
    int64_t first_call, last_call; /* numbers, of those that were charged */
    double pinned_bytes;           /* of host memory that the fix pins */
    double device_bytes;           /* of memory that the fix takes, on top of the run's peak */
    double block_bytes; /* of the blocks that it keeps, where the program frees them: room.h */
    double compared;    /* how many of the calls were compared in full with earlier data */

    /* The replay behind the saving. */
    struct tally tally;
    double old_wall_ns, new_wall_ns;

    const struct search *search; /* that found it */
    uint16_t number;             /* in that search */
    void *facts;                 /* its fault's own */
    finding_set self, needs;     /* its saving is on top of those that it needs */

    /* For merging.h. A fault's conclude() may set the first two. */
    int remedy;                       /* which of its fault's fixes it gets */
    bool may_lose;                    /* its fix may cost more than it saves, so it stays alone */
    ARRAY(struct finding_part) parts; /* itself, and those merged into it */
    struct finding *goes_with;        /* from join_findings */
    struct finding *whole;            /* that it is a part of; often itself */
    uint16_t part_number;             /* picks its state in the whole's repair */
};

#endif

/* The long stretches of host code between a run's calls: what the GPU was given around each, and
 * what the host samples saw in it. Findings about host code are made from these, since they need to
 * know what follows a gap. Only replayed calls are looked at, which bounds the memory. */
#ifndef GPUANALYZE_HOST_GAPS_H
#define GPUANALYZE_HOST_GAPS_H

#include "analyzer/findings/reliance.h"
#include "analyzer/run/host_samples.h"

/* A call that blocked until kernels had ended. */
struct kernel_wait {
    int64_t call; /* ABSENT if there is none */
    uint32_t origin;
    unsigned reasons;  /* reliance.h */
    uint32_t download; /* the origin of one that may have brought their results; or NONE */
    bool is_blind;     /* none of their results can have reached the host */
};

/* The largest of some transfers. It starts zeroed. */
struct main_transfer {
    int64_t call, hash, changed_bytes; /* as in the call's detail; the hash is of samples, if any */
    double bytes;
    uint32_t origin;
};

struct latest_call {
    int64_t start_ns;
    uint32_t thread;
};

struct host_gap {
    int64_t call, start_ns, end_ns;      /* the call ends it */
    double ns, weight;                   /* the program's own part of it, and how often it counts */
    uint32_t origin;                     /* of that call */
    uint32_t thread;                     /* that launches next */
    uint32_t round;                      /* gaps with no launch between them share it */
    uint32_t stretch;                    /* likewise those with no calls left out between them */
    double upload_bytes;                 /* after it, in its round */
    double result_bytes;                 /* downloaded before it, in its round */
    struct kernel_wait wait;             /* of its thread, with no work queued since */
    struct main_transfer result, upload; /* of those that it counts the bytes of */
    struct latest_call latest;           /* of any thread, before the one that ends it */
};

struct gap_look {
    const struct host_gap *gap;
    double ns;
    const struct host_sample *own, *cause; /* as in a host_look */
};

/* Both are in the order of the steps, and empty if the run has no host samples. */
struct host_gaps {
    ARRAY(struct host_gap) gaps;
    ARRAY(struct gap_look) looks;
    bool *launches; /* by thread */
};

/* The reliance must be concluded. */
struct host_gaps host_gaps_of(const struct report *report, const struct reliance *reliance);
void host_gaps_destroy(struct host_gaps *gaps);

/* When the host code before a step began, in the recording. */
int64_t gap_start_ns(const struct run *run, const struct step *step);

#endif

/* What the report says about one process. Text and JSON only render it. */
#ifndef GPUANALYZE_REPORT_H
#define GPUANALYZE_REPORT_H

#include "analyzer/replay/schedule.h"
#include "analyzer/run/footprint.h"
#include "analyzer/summary/operators.h"
#include "analyzer/summary/slow_turns.h"
#include "analyzer/summary/verdict.h"

/* Indexes of sites, the costliest first. */
typedef ARRAY(uint32_t) site_ranking;

/* What takes most of an accounting's time. */
struct leaders {
    const struct site *kernel;         /* a site of the one most exposed; NULL if there is none */
    int64_t kernel_ns, all_kernels_ns; /* over all its sites, and of every kernel */
    uint32_t host_site;                /* where most host time ends; NONE if that is the exit */
    int64_t host_ns, all_host_ns;
};

struct report {
    struct run *run;
    struct schedule *schedule;
    struct accounting accounting;
    struct turns turns;                    /* of run->loop */
    struct collective_survey *collectives; /* NULL if there are none */
    struct operators operators;
    struct footprint footprint;
    enum verdict verdict;
    int64_t verdict_ns;        /* the exposed time behind it */
    enum verdict busy_verdict; /* the same, but never idle or unfinished */
    site_ranking kernels, copies, sites;
    struct leaders leaders, turn_leaders;
    struct slowdown slowdown;
    double replayed_ns, unrecorded_ns; /* replayed unchanged, and without the recorder's cost */
    double loop_recorder_ns;           /* the part of that cost in the turns after warm-up */
    bool from_excerpts;                /* replays are estimates: excerpts.h */
    note_list notes;
};

/* Takes the run. */
struct report *report_create(struct run *run);

/* The same, but `survey` gets the run's steps, in the pass that makes the report. It must read them
 * all, and of the report only the run, the footprint, the schedule and what is unfinished. */
typedef void report_survey(void *context, const struct report *report, struct schedule_walk *walk);
struct report *report_create_with(struct run *run, report_survey *survey, void *context);

void report_destroy(struct report *report);

/* By how much the unchanged replay misses the recorded time, as a share of it. */
double replay_error(const struct report *report);

/* If not, no saving, prediction or time without the recorder may be given. */
bool replay_holds(const struct report *report);

/* The figure to show. `unrecorded_ns` is for comparing with other replays: it carries their error,
 * and so may even exceed the recorded time. */
double wall_without_recorder_ns(const struct report *report);

/* Likewise, the mean of the steady turns; 0 without a loop. */
double turn_without_recorder_ns(const struct report *report);

/* What leaders.host_site is called: its line, "the last call" or "the first GPU call". */
const char *busiest_host_place(const struct report *report);

/* Adds a note if the device is the host's own processor. */
void note_cpu_device(const struct run *run, note_list *notes);

#endif

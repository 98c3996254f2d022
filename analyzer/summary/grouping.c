#include "analyzer/summary/grouping.h"

#include <string.h>

/* Hosts that NTP keeps agree far better than this: it steps a clock that is 128 ms off. */
#define HOST_CLOCK_SKEW_NS INT64_C(1000000000)

typedef const struct process_identity *identity;
typedef ARRAY(identity) member_list;

static const char *kept(struct interner *texts, const char *text)
{
    return text ? intern_string(texts, text) : NULL;
}

struct process_identity process_identity_of(const struct run *run, struct interner *texts)
{
    int64_t life_ns =
        (run->narrowing.applied ? run->narrowing.whole_ns : run_wall_ns(run)) - run_loading_ns(run);
    bool is_dated = run->start_unix_ns > 0;
    int64_t start_ns = is_dated ? run->start_unix_ns : run->start_ns;
    AUTO_FREE char *trace = printable(run->path, strlen(run->path));
    return (struct process_identity){.trace = kept(texts, trace),
                                     .host = kept(texts, run->host),
                                     .job_id = kept(texts, run->job_id),
                                     .run_id = kept(texts, run->run_id),
                                     .params = kept(texts, run->params),
                                     .pid = run->pid,
                                     .rank = run->rank,
                                     .world_size = run->world_size,
                                     .start_ns = start_ns,
                                     .end_ns = round_i64((double)start_ns + (double)life_ns),
                                     .is_dated = is_dated,
                                     .is_idle = !run->census.work && !run->gaps.calls_without_work,
                                     .lacks_header = run->gaps.no_header,
                                     .is_capture = run->is_capture};
}

void grouping_add(struct grouping *grouping, const struct run *run)
{
    APPEND(grouping->processes) = process_identity_of(run, &grouping->texts);
}

bool processes_overlap(identity one, identity other)
{
    int64_t apart_ns =
        max_i64(one->start_ns, other->start_ns) - min_i64(one->end_ns, other->end_ns);
    return one->is_dated == other->is_dated &&
           apart_ns <= (one->host == other->host ? 0 : HOST_CLOCK_SKEW_NS);
}

static bool differ(const char *one, const char *other)
{
    return one && other && one != other;
}

/* A rank may start GPU processes of its own. One that comes again after its end is a second run,
 * whatever the ids say: a script can launch a job twice. */
static bool may_share_rank(identity one, identity other)
{
    return one->is_dated && one->host == other->host && processes_overlap(one, other) &&
           (one->run_id || one->job_id);
}

static bool is_copy(identity one, identity other)
{
    return one->is_dated && one->start_ns == other->start_ns && one->pid == other->pid &&
           one->rank == other->rank && one->host == other->host;
}

static bool exclude_each_other(identity one, identity other)
{
    if (one->trace == other->trace)
        return false;
    if (is_copy(one, other) || (one->is_capture && other->is_capture && one->pid == other->pid &&
                                one->host == other->host))
        return true;
    /* Each rank may name the size of its own share. */
    if (!is_rank(one) || !is_rank(other))
        return !is_rank(one) && !is_rank(other) && differ(one->params, other->params);
    return one->job_id != other->job_id || one->world_size != other->world_size ||
           (one->host == other->host && differ(one->run_id, other->run_id)) ||
           (one->rank == other->rank && !may_share_rank(one, other));
}

/* Ranks on other hosts have run ids of their own, and job ids get used again. So what ties them is
 * that they ran together. */
static bool are_tied(identity process, identity member, enum undated_traces undated)
{
    bool may_guess = undated == UNDATED_ARE_ONE_RUN;
    if (process->trace == member->trace || (process->run_id && process->run_id == member->run_id))
        return true;
    if (process->lacks_header || member->lacks_header)
        return may_guess && (is_rank(member) || !member->is_dated);
    if (is_rank(process))
        return (!process->is_dated && !member->is_dated) || processes_overlap(process, member);
    if (process->host != member->host || !processes_overlap(process, member))
        return false;
    if (is_rank(member))
        return process->is_idle; /* the launcher */
    return !process->run_id && !member->run_id && process->job_id == member->job_id &&
           (process->is_dated || may_guess);
}

static bool belongs(const member_list *members, identity process, enum undated_traces undated)
{
    bool is_tied = false;
    FOR_EACH (member, *members) {
        if (exclude_each_other(process, *member))
            return false;
        is_tied = is_tied || are_tied(process, *member, undated);
    }
    return is_tied;
}

/* Undated traces stay in the order in which they were given. */
static int earlier_first(const void *left_pointer, const void *right_pointer)
{
    identity left = *(const identity *)left_pointer, right = *(const identity *)right_pointer;
    int order = COMPARE(left->is_dated ? left->start_ns : 0, right->is_dated ? right->start_ns : 0);
    return order ? order : COMPARE(left, right);
}

/* Ranks form their jobs before a launcher joins one, and a trace without a header comes last. */
static int founders_first(const void *left_pointer, const void *right_pointer)
{
    identity left = *(const identity *)left_pointer, right = *(const identity *)right_pointer;
    int order = COMPARE(left->lacks_header, right->lacks_header);
    order = order ? order : COMPARE(is_rank(right), is_rank(left));
    return order ? order : earlier_first(left_pointer, right_pointer);
}

/* A trace that lost its header may be the latest, so no other may pass for that. */
static int earlier_run_first(const void *left_run, const void *right_run)
{
    const identity *left = ((const member_list *)left_run)->items;
    const identity *right = ((const member_list *)right_run)->items;
    int order = COMPARE((*left)->lacks_header, (*right)->lacks_header);
    return order ? order : earlier_first(left, right);
}

void grouping_settle(struct grouping *grouping, enum undated_traces undated)
{
    AUTO_FREE member_list all = {0};
    FOR_EACH (process, grouping->processes)
        APPEND(all) = process;
    SORT(all, founders_first);
    AUTO_FREE ARRAY(member_list) runs = {0};
    FOR_EACH (process, all) {
        member_list *latest = NULL;
        for (size_t i = runs.count; !latest && i-- > 0;)
            latest = belongs(&runs.items[i], *process, undated) ? &runs.items[i] : NULL;
        if (!latest)
            *(latest = &APPEND(runs)) = (member_list){0};
        APPEND(*latest) = *process;
    }
    SORT(runs, earlier_run_first);
    grouping->run_count = (uint32_t)runs.count;
    FOR_EACH (members, runs) {
        FOR_EACH (member, *members)
            grouping->processes.items[*member - grouping->processes.items].run =
                (uint32_t)(members - runs.items);
        free(members->items);
    }
}

void grouping_destroy(struct grouping *grouping)
{
    free(grouping->processes.items);
    interner_destroy(&grouping->texts);
}

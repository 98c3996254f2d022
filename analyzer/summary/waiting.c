#include "analyzer/summary/waiting.h"

#include <string.h>

#include "analyzer/run/names.h"
#include "analyzer/summary/meetings.h"

/* A line is named only if its extra time is this share of the lateness. */
#define EXPLAINING_SHARE (1.0 / 3)
#define LISTED_SHARE 0.01

struct ledger {
    const process_list *processes;
    const struct summary *sum;
    struct waiting waiting;
    double matched_ns, all_ns, all_count, working_count;
    bool are_whole;
};

static bool is_same_line(const struct culprit *one, const struct culprit *other)
{
    return one->where == other->where && one->is_host == other->is_host;
}

static void charge(struct rank_waiting *rank, struct culprit culprit, int64_t ns)
{
    culprit.ns = ns;
    FOR_EACH (known, rank->culprits) {
        if (is_same_line(known, &culprit)) {
            known->ns += ns;
            return;
        }
    }
    APPEND(rank->culprits) = culprit;
}

static int later_first(const void *left_attendee, const void *right_attendee)
{
    const struct attendee *left = left_attendee, *right = right_attendee;
    int order = COMPARE(left->arrival->duration_ns, right->arrival->duration_ns);
    return order ? order : COMPARE(left->process, right->process);
}

static void take_meeting(struct attendee *attendees, size_t count, void *context)
{
    struct ledger *ledger = context;
    struct waiting *waiting = &ledger->waiting;
    qsort(attendees, count, sizeof *attendees, later_first);
    const struct arrival *last = attendees->arrival, *typical = attendees[count / 2].arrival;
    struct rank_waiting *late = &waiting->ranks[attendees->process - ledger->processes->items];
    double times = 1;
    for (size_t i = 0; i < count; i++)
        times = fmax(times, attendees[i].arrival->stands_for);
    for (size_t i = 0; i < count; i++) {
        int64_t duration_ns = attendees[i].arrival->duration_ns;
        int64_t ns = round_i64(times * (double)(duration_ns - last->duration_ns));
        waiting->ranks[attendees[i].process - ledger->processes->items].waited_ns += ns;
        waiting->waited_ns += ns;
        late->caused_ns += ns;
        ledger->matched_ns += times * (double)duration_ns;
    }
    waiting->matched_count += times;
    waiting->is_sampled |= times > 1;
    double late_ns = (double)(typical->duration_ns - last->duration_ns);
    late->late_ns += round_i64(times * late_ns);
    /* Start-up, or a longer batch, surprises every rank alike. */
    if ((double)(last->surprise.ns - typical->surprise.ns) > EXPLAINING_SHARE * late_ns)
        charge(late, last->surprise, round_i64(times * late_ns));
}

/* The line that takes most longer than on the other ranks: a rank that is late every time is never
 * surprised. Traces of a part of the run are compared by the collective. */
static struct culprit steady_culprit(const struct ledger *ledger,
                                     const struct process_summary *process)
{
    double own_count = (double)process->collective_count;
    double share = ledger->are_whole ? ratio_or(1, ledger->working_count - 1, 0)
                                     : ratio_or(own_count, ledger->all_count - own_count, 0);
    const struct site_summary *own = process->summary.sites.items;
    const struct site_summary *own_end = own + process->summary.sites.count;
    struct culprit worst = {0};
    double extra_ns[2] = {0}; /* of the current line, by is_host */
    FOR_EACH (all, ledger->sum->sites) {
        bool has_it = own < own_end && own->where == all->where && own->action == all->action;
        struct site_summary site = has_it ? *own++ : (struct site_summary){0};
        if (!is_communication(all->action))
            extra_ns[0] += (double)site.cost_ns - share * (double)(all->cost_ns - site.cost_ns);
        extra_ns[1] += (double)site.host_before_ns -
                       share * (double)(all->host_before_ns - site.host_before_ns);
        if (all + 1 < ledger->sum->sites.items + ledger->sum->sites.count &&
            all[1].where == all->where)
            continue;
        for (int is_host = 0; is_host < 2; extra_ns[is_host++] = 0) {
            if (extra_ns[is_host] > (double)worst.ns)
                worst = (struct culprit){all->where, is_host, round_i64(extra_ns[is_host])};
        }
    }
    return worst;
}

/* Equals stay in the order of their names, which does not depend on where those are in memory. */
static int larger_first(const void *left_culprit, const void *right_culprit)
{
    const struct culprit *left = left_culprit, *right = right_culprit;
    int order = COMPARE(right->ns, left->ns);
    order =
        order ? order : strcmp(left->where ? left->where : "", right->where ? right->where : "");
    return order ? order : COMPARE(left->is_host, right->is_host);
}

/* Lateness that no line explains, up to what the rank waited itself, began elsewhere. */
static void explain_rest(const struct ledger *ledger, const struct process_summary *process,
                         struct rank_waiting *rank)
{
    int64_t rest_ns = rank->late_ns;
    FOR_EACH (culprit, rank->culprits)
        rest_ns -= culprit->ns;
    struct culprit steady = rest_ns > 0 ? steady_culprit(ledger, process) : (struct culprit){0};
    if (steady.where && (double)steady.ns > EXPLAINING_SHARE * (double)rest_ns) {
        charge(rank, steady, min_i64(steady.ns, rest_ns));
        rest_ns -= steady.ns;
    }
    if (rest_ns > rank->waited_ns)
        charge(rank, (struct culprit){0}, rest_ns - rank->waited_ns);
    SORT(rank->culprits, larger_first);
}

static void list_line(struct waiting *waiting, const struct process_summary *process,
                      const struct culprit *culprit)
{
    FOR_EACH (line, waiting->lines) {
        if (!is_same_line(&line->culprit, culprit))
            continue;
        if (culprit->ns > line->process_ns)
            line->process = process, line->process_ns = culprit->ns;
        line->culprit.ns += culprit->ns;
        line->process_count++;
        return;
    }
    APPEND(waiting->lines) = (struct late_line){*culprit, process, culprit->ns, 1};
}

/* Of two middle ranks, the one that waits. */
static int64_t median_waited_ns(const struct ledger *ledger)
{
    AUTO_FREE ARRAY(double) waits_ns = {0};
    for (size_t i = 0; i < ledger->processes->count; i++) {
        if (ledger->processes->items[i].collective_count)
            APPEND(waits_ns) = (double)ledger->waiting.ranks[i].waited_ns;
    }
    if (waits_ns.count % 2 == 0)
        APPEND(waits_ns) = 0x1p62;
    return round_i64(median(waits_ns.items, waits_ns.count));
}

struct waiting waiting_of(const process_list *processes, const struct summary *sum)
{
    struct ledger ledger = {processes, sum, .are_whole = true};
    struct waiting *waiting = &ledger.waiting;
    waiting->rank_count = processes->count;
    waiting->ranks = allocate(processes->count, sizeof *waiting->ranks);
    FOR_EACH (process, *processes) {
        ledger.all_ns += (double)process->collectives.total_ns;
        ledger.all_count += (double)process->collective_count;
        ledger.working_count += process->verdict != VERDICT_NO_GPU_WORK;
        ledger.are_whole &= process_is_whole(process) || process->verdict == VERDICT_NO_GPU_WORK;
    }
    meetings_find(processes, take_meeting, &ledger);
    waiting->matched_share = fmin(ratio_or(ledger.matched_ns, ledger.all_ns, 0), 1);
    int64_t most_ns = median_waited_ns(&ledger);
    for (size_t i = 0; i < processes->count; i++) {
        /* One delay makes a rank late in each of its communicators, but the job loses it once. */
        waiting->ranks[i].late_ns = min_i64(waiting->ranks[i].late_ns, most_ns);
        explain_rest(&ledger, &processes->items[i], &waiting->ranks[i]);
        FOR_EACH (culprit, waiting->ranks[i].culprits)
            list_line(waiting, &processes->items[i], culprit);
    }
    SORT(waiting->lines, larger_first);
    double least_ns = LISTED_SHARE * (double)sum->wall_ns / (double)processes->count;
    while (waiting->lines.count && (double)LAST(waiting->lines).culprit.ns < least_ns)
        waiting->lines.count--;
    return *waiting;
}

void waiting_destroy(struct waiting *waiting)
{
    for (size_t i = 0; i < waiting->rank_count; i++)
        free(waiting->ranks[i].culprits.items);
    free(waiting->ranks);
    free(waiting->lines.items);
}

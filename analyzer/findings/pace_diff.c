#include "analyzer/findings/pace_diff.h"

#include "analyzer/findings/baseline.h"

/* A recording is taken to stand for runs of up to this many times its steps. */
#define LONGER_RUN 10.0
/* A change within so many standard errors is noise. */
#define CHANGE_IN_ERRORS 2.0

/* Counts that are closer than this differ by warm-up, or by where the loop was taken to begin. */
#define SAME_COUNT_SHARE 0.02
#define SAME_WORK_SHARE 0.1
/* More than a few scalars: the step's data. */
#define LEAST_INPUT_BYTES 1024.0
/* A kernel of about this length may do several times the work in no more time. */
#define KERNEL_FLOOR_NS 5000.0

/* Ranks share a loop, so the slowest step leads. Of other processes, the longest loop does. */
static double weight_of(const struct process_summary *process)
{
    const struct pace *pace = &process->pace;
    return (process->rank == ABSENT ? pace_loop_ns : pace_turn_ns)(pace, pace->turns);
}

struct job_pace job_pace_of(const struct job *job, bool keeps_recorder)
{
    struct job_figure working = keeps_recorder
                                    ? JOB_FIGURE(job, recorded_working_ns, COMBINE_ELAPSED)
                                    : JOB_FIGURE(job, working_ns, COMBINE_ELAPSED);
    struct job_pace result = {working.value, NAN, NAN, .process = job->slowest};
    FOR_EACH (process, job->processes) {
        if (!process->turns.count && process->rank != ABSENT &&
            process->verdict != VERDICT_NO_GPU_WORK)
            return (struct job_pace){working.value, NAN, NAN, .process = process};
        if (process->turns.count &&
            (!result.has_loop || weight_of(process) > weight_of(result.process))) {
            result.process = process;
            result.has_loop = true;
        }
    }
    if (!result.has_loop)
        return result;
    const struct pace *pace = &result.process->pace;
    result.share = isnan(working.value) ? NAN
                   : keeps_recorder     ? 1
                                        : result.process->figures.loop_share;
    result.step_ns = result.share * pace_turn_ns(pace, pace->turns);
    result.once_ns = working.value - fmin(pace->turns * result.step_ns, working.value);
    return result;
}

double job_pace_working_ns(const struct job_pace *pace, double turns)
{
    return pace->once_ns + turns * pace->share * pace_turn_ns(&pace->process->pace, turns);
}

static bool are_close(double left, double right, double share)
{
    return fabs(left - right) <= share * fmax(left, right);
}

#define PER_TURN(figures, member)                                                                  \
    ratio_or((double)(figures)->member, (double)(figures)->steady_count, 0)

/* Whether each of the fewer turns does as much more as they are fewer. */
static bool makes_up(double few_amount, double many_amount, double floor, double factor)
{
    return few_amount > (1 + SAME_WORK_SHARE) * many_amount &&
           few_amount >= 0.7 * factor * (many_amount - floor) &&
           few_amount <= (1 + SAME_WORK_SHARE) * factor * many_amount;
}

/* Other counts of the same step, and not the same work cut into other steps. Windows of one length
 * hold as much kernel time in either case. */
static bool have_same_step(const struct process_summary *one, const struct process_summary *other)
{
    bool is_fewer = one->turns.count < other->turns.count;
    const struct turn_figures *few = &(is_fewer ? one : other)->turns;
    const struct turn_figures *many = &(is_fewer ? other : one)->turns;
    double factor = ratio_or((double)many->count, (double)few->count, 1);
    if (makes_up(PER_TURN(few, blocks), PER_TURN(many, blocks), 0, factor) ||
        (!one->is_window && !other->is_window &&
         makes_up(PER_TURN(few, classes[CLASS_COMPUTATION]),
                  PER_TURN(many, classes[CLASS_COMPUTATION]),
                  KERNEL_FLOOR_NS * PER_TURN(many, kernels), factor)))
        return false;
    return are_close(PER_TURN(few, upload_bytes), PER_TURN(many, upload_bytes), SAME_WORK_SHARE) &&
           (PER_TURN(few, upload_bytes) >= LEAST_INPUT_BYTES ||
            are_close(PER_TURN(few, kernels), PER_TURN(many, kernels), SAME_WORK_SHARE));
}

static enum change change_of(double old_ns, double new_ns, double noise_ns)
{
    return fabs(old_ns - new_ns) <= noise_ns ? CHANGE_NONE
           : new_ns < old_ns                 ? CHANGE_FASTER
                                             : CHANGE_SLOWER;
}

static void compare_steps(struct pace_diff *diff)
{
    struct job_pace *sides[] = {&diff->old, &diff->new};
    const struct job_pace *old = sides[0], *new = sides[1];
    double error_ns = 0;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const struct pace *pace = &sides[i]->process->pace;
        error_ns = hypot(error_ns, pace->turn_ns.error);
        if (diff->counts_differ)
            sides[i]->step_ns = sides[i]->share * pace_turn_ns(pace, diff->turns);
        if (diff->counts_were_given)
            *(i ? &diff->new_ns : &diff->old_ns) = job_pace_working_ns(sides[i], diff->turns);
    }
    double noise_ns = RUN_TO_RUN_SHARE * diff->old_ns, gain_ns = old->step_ns - new->step_ns;
    error_ns = fmax(CHANGE_IN_ERRORS * error_ns, RUN_TO_RUN_SHARE * old->step_ns);
    diff->step_change = change_of(old->step_ns, new->step_ns, error_ns);
    diff->once_change = change_of(old->once_ns, new->once_ns, noise_ns);
    bool are_opposite = diff->step_change != CHANGE_NONE && diff->once_change != CHANGE_NONE &&
                        diff->once_change != diff->step_change;
    if (are_opposite && !pace_diff_has_own_counts(diff))
        diff->even_turns = ceil((new->once_ns - old->once_ns) / gain_ns);
    const struct turn_figures *turns = &old->process->turns;
    double outside_kernels_ns = old->step_ns - PER_TURN(turns, classes[CLASS_COMPUTATION]);
    error_ns = fmax(error_ns, HOST_PACE_SHARE * outside_kernels_ns);
    diff->step_noise_ns = fmax(error_ns, noise_ns / (LONGER_RUN * diff->turns));
    diff->step_decides =
        fabs(gain_ns) > diff->step_noise_ns && !(diff->even_turns > LONGER_RUN * diff->turns);
    if (pace_diff_has_own_counts(diff))
        diff->step_decides &=
            !are_opposite && diff->step_change == change_of(old->working_ns - old->once_ns,
                                                            new->working_ns - new->once_ns,
                                                            diff->turns * diff->step_noise_ns);
}

struct pace_diff pace_diff_of(const struct diagnosed_job *old, const struct diagnosed_job *new,
                              bool keeps_recorder)
{
    struct pace_diff diff = {job_pace_of(&old->job, keeps_recorder),
                             job_pace_of(&new->job, keeps_recorder), .even_turns = NAN};
    diff.old_ns = diff.old.working_ns;
    diff.new_ns = diff.new.working_ns;
    if (diff.old.has_loop && diff.new.has_loop) {
        double counts[] = {diff.old.process->pace.turns, diff.new.process->pace.turns};
        diff.turns = fmin(counts[0], counts[1]);
        diff.counts_differ = fabs(counts[0] - counts[1]) > fmax(SAME_COUNT_SHARE * diff.turns, 1);
        diff.are_alike = !diff.counts_differ || have_same_step(diff.old.process, diff.new.process);
        diff.counts_were_given = diff.counts_differ && diff.are_alike &&
                                 ((diff.old.process->is_window && diff.new.process->is_window) ||
                                  baseline_sets_turns(old, new, counts[0] / counts[1]));
    }
    if (diff.are_alike)
        compare_steps(&diff);
    diff.change = isnan(diff.old_ns + diff.new_ns) ? CHANGE_UNKNOWN
                  : diff.step_decides
                      ? diff.step_change
                      : change_of(diff.old_ns, diff.new_ns, RUN_TO_RUN_SHARE * diff.old_ns);
    return diff;
}

#include "analyzer/findings/offload/contest.h"

/* A run's start-up never repeats more closely than this share. */
#define START_UP_DOUBT 0.07
/* Doublings of the data beyond the measured sizes: how far a curve goes, and how far it keeps a
 * point for each. */
#define FURTHEST_DOUBLINGS 20.0
#define NEAR_DOUBLINGS 4.0
enum { MOST_NEAR_POINTS = 32 };

/* Returns how uncertain that which it took out was. */
static double remove_start_up(struct forecast *forecast)
{
    struct estimate *tear_down = &forecast->groups[EXIT_GROUP].amounts[QUANTITY_CALL_NS];
    double doubt_ns = tear_down->high - tear_down->value;
    *tear_down = (struct estimate){0};
    for (size_t group = 0; group < forecast->count; group++) {
        struct estimate *set_up = &forecast->groups[group].amounts[QUANTITY_SET_UP_NS];
        doubt_ns = hypot(doubt_ns, set_up->high - set_up->value);
        *set_up = (struct estimate){0};
    }
    return doubt_ns;
}

/* A forecast without start-up, its times, and the start-up that goes with them. */
struct parted {
    struct forecast forecast;
    struct times times;
    double start_up_ns, start_up_doubt_ns;
};

static struct parted parted_at(struct tested_predictor gpu, struct size size)
{
    struct parted parted = {.forecast = predictor_forecast(gpu.predictor, size)};
    double whole_ns =
        stretch_replay(&gpu.predictor->pattern, &parted.forecast, (struct scenario){0}).wall_ns;
    double doubt_ns = remove_start_up(&parted.forecast);
    parted.times = widened_times(gpu.predictor, gpu.test, &parted.forecast,
                                 predictor_reach(gpu.predictor, size));
    parted.start_up_ns = fmax(whole_ns - parted.times.wall_ns.value, 0);
    parted.start_up_doubt_ns =
        fmin(hypot(doubt_ns, START_UP_DOUBT * parted.start_up_ns), parted.start_up_ns / 2);
    return parted;
}

static void set_form(struct estimate both[START_UP_COUNT], const struct parted *parted,
                     struct estimate ns)
{
    double whole_ns = ns.value + parted->start_up_ns;
    both[WITHOUT_START_UP] = ns;
    both[WITH_START_UP] =
        (struct estimate){whole_ns, whole_ns - hypot(ns.value - ns.low, parted->start_up_doubt_ns),
                          whole_ns + hypot(ns.high - ns.value, parted->start_up_doubt_ns)};
}

struct contest_times compare_at(const struct contest *contest, struct size size)
{
    struct parted parted = parted_at(contest->gpu, size);
    const struct times *times = &parted.times;
    struct contest_times result = {.size = size,
                                   .cpu_ns = cpu_law_at(contest->cpu, size),
                                   .kernel_ns = times->kernel_ns.value,
                                   .copy_ns = times->copy_ns.value,
                                   .peak_device_bytes =
                                       predictor_device_bytes(contest->gpu.predictor, size).value};
    /* Code that is ported is taken to gain as much as that which has been. */
    double ported_ns = result.cpu_ns.value - times->classes[CLASS_HOST];
    double port_factor = fmin(ratio_or(result.kernel_ns, ported_ns, 1), 1);
    struct forms forms = forms_that_fit(contest->forms, &parted.forecast, size);
    for (enum form form = 0; form < FORM_COUNT; form++)
        set_form(result.gpu_ns[form], &parted,
                 form_ns(&forms, form, &parted.forecast, times->wall_ns, port_factor));
    free(parted.forecast.groups);
    if (contest->full.predictor) {
        struct parted full = parted_at(contest->full, size);
        set_form(result.gpu_ns[FORM_RESIDENT], &full, full.times.wall_ns);
        free(full.forecast.groups);
    }
    return result;
}

/* Places along the first axis are base-2 logarithms of the size. */
struct walk {
    double smallest, largest; /* of all measured sizes */
    double doubling;          /* of the data */
};

static struct walk walk_of(const struct contest *contest)
{
    const struct predictor *predictor = contest->gpu.predictor;
    struct walk walk = {INFINITY, -INFINITY, 1 / fmax(predictor->laws.data.powers[0], 1)};
    FOR_EACH (level, predictor->study->levels) {
        walk.smallest = fmin(walk.smallest, log2(level->size.axes[0]));
        walk.largest = fmax(walk.largest, log2(level->size.axes[0]));
    }
    FOR_EACH (point, contest->cpu->points) {
        walk.smallest = fmin(walk.smallest, log2(point->size.axes[0]));
        walk.largest = fmax(walk.largest, log2(point->size.axes[0]));
    }
    return walk;
}

static double stride_at(const struct walk *walk, double place)
{
    double beyond = fmax(walk->smallest - place, place - walk->largest) / walk->doubling;
    return fmax(walk->doubling * clamp(floor(beyond / NEAR_DOUBLINGS) + 1, 1, 4),
                (walk->largest - walk->smallest) / MOST_NEAR_POINTS);
}

/* Between two sizes, as a power law. */
static double size_holding(const struct contest_times *fits, const struct contest_times *overflows,
                           double bytes)
{
    double from = fmax(fits->peak_device_bytes, 1);
    return fits->size.axes[0] * pow(overflows->size.axes[0] / fits->size.axes[0],
                                    log(bytes / from) / log(overflows->peak_device_bytes / from));
}

contest_curve compare_along(const struct contest *contest, const contest_curve *asked,
                            bool *fills_device)
{
    struct walk walk = walk_of(contest);
    double memory_bytes = predictor_room_beside(contest->gpu.predictor, LIKELY_CONTEXT_BYTES);
    double furthest = FURTHEST_DOUBLINGS * walk.doubling;
    /* Sizes count things, unless some that were measured are below 1. */
    double first = fmax(walk.smallest - furthest, walk.smallest < 0 ? -INFINITY : 0);
    double last = fmin(walk.largest + furthest, log2(MAX_SIZE));
    FOR_EACH (at, *asked) {
        first = fmin(first, log2(at->size.axes[0]));
        last = fmax(last, log2(at->size.axes[0]));
    }
    struct size through = asked->items[0].size;
    contest_curve curve = {0};
    *fills_device = false;
    for (double place = first; !*fills_device;) {
        through.axes[0] = exp2(place);
        struct contest_times next = compare_at(contest, through);
        *fills_device = curve.count && memory_bytes > 0 && next.peak_device_bytes > memory_bytes &&
                        LAST(curve).peak_device_bytes <= memory_bytes;
        if (*fills_device) {
            through.axes[0] = size_holding(&LAST(curve), &next, memory_bytes);
            next = compare_at(contest, through);
        }
        APPEND(curve) = next;
        if (place >= last)
            break;
        place = fmin(place + stride_at(&walk, place), last);
    }
    return curve;
}

static double log_of_ratio(double larger, double smaller)
{
    return log(fmax(larger, 1) / fmax(smaller, 1));
}

/* The two err independently. */
static struct estimate quotient(struct estimate above, struct estimate below)
{
    double value = fmax(above.value, 1) / fmax(below.value, 1);
    return (struct estimate){value,
                             value / exp(hypot(log_of_ratio(above.value, above.low),
                                               log_of_ratio(below.high, below.value))),
                             value * exp(hypot(log_of_ratio(above.high, above.value),
                                               log_of_ratio(below.value, below.low)))};
}

struct estimate speed_up(const struct contest_times *times, enum form form, enum start_up start_up)
{
    return quotient(times->cpu_ns, times->gpu_ns[form][start_up]);
}

/* What the two forms share errs alike in both, so only the resident form's range counts. */
struct estimate resident_gain(const struct contest_times *times, enum start_up start_up)
{
    struct estimate resident = times->gpu_ns[FORM_RESIDENT][start_up];
    struct estimate recorded = times->gpu_ns[FORM_RECORDED][start_up];
    if (resident.value == recorded.value)
        return (struct estimate){1, 1, 1};
    return quotient((struct estimate){recorded.value, recorded.value, recorded.value}, resident);
}

/* CUDA's ordering rules: when each stream, event and device is done with what was queued so far.
 * The schedule runs them on recorded times and the replay on modelled ones, so the two agree. */
#ifndef GPUANALYZE_QUEUES_H
#define GPUANALYZE_QUEUES_H

#include "analyzer/replay/step.h"

struct device_queues {
    double all_ns, blocking_ns, default_ns;
    double held_ns;   /* by an event that the whole device awaits */
    double waited_ns; /* all_ns at the last device-wide wait; only the schedule keeps it */
};

typedef ARRAY(double) queue_times;

/* Times count from the start of the run. */
struct queues {
    const struct run *run;
    queue_times streams, events, marks;
    struct device_queues *devices;
};

struct queues queues_create(const struct run *run);
void queues_destroy(struct queues *queues);

void queues_signal(struct queues *queues, const struct step *step);

/* Before a step's wait and work, and after them. */
void queues_await_mark(struct queues *queues, const struct step *step);
void queues_set_mark(struct queues *queues, const struct step *step);

double *queue_times_extend(queue_times *times, uint32_t index);

static inline double *queue_time(queue_times *times, uint32_t index)
{
    return index < times->count ? &times->items[index] : queue_times_extend(times, index);
}

static inline double queue_time_or_zero(const queue_times *times, uint32_t index)
{
    return index < times->count ? times->items[index] : 0;
}

static inline struct stream queues_stream_of(const struct queues *queues, const struct step *step)
{
    const struct run *run = queues->run;
    return step->stream < run->streams.count ? run->streams.items[step->stream]
                                             : (struct stream){0};
}

/* When the step's stream can start its next work. */
static inline double queues_stream_ready_ns(struct queues *queues, const struct step *step)
{
    if (step->stream == NONE)
        return 0;
    struct stream stream = queues_stream_of(queues, step);
    const struct device_queues *device = &queues->devices[step->device];
    double others_ns = stream.is_default    ? device->blocking_ns
                       : stream.is_blocking ? device->default_ns
                                            : 0;
    return max_ns(*queue_time(&queues->streams, step->stream), max_ns(others_ns, device->held_ns));
}

/* When the device, stream or event that the step waits for is done; 0 for any other step. */
static inline double queues_wait_over_ns(struct queues *queues, const struct step *step)
{
    switch (step->wait) {
    case WAIT_DEVICE:
        return queues->devices[step->device].all_ns;
    case WAIT_STREAM:
        return max_ns(queues_stream_ready_ns(queues, step),
                      queue_time_or_zero(&queues->marks, step->awaited_mark));
    case WAIT_EVENT:
        return max_ns(queue_time_or_zero(&queues->events, step->event),
                      queue_time_or_zero(&queues->marks, step->awaited_mark));
    default:
        return 0;
    }
}

static inline void queues_finish_work(struct queues *queues, const struct step *step, double end_ns)
{
    struct stream stream = queues_stream_of(queues, step);
    struct device_queues *device = &queues->devices[step->device];
    double *done_ns = queue_time(&queues->streams, step->stream);
    *done_ns = max_ns(*done_ns, end_ns);
    device->all_ns = max_ns(device->all_ns, end_ns);
    if (stream.is_default)
        device->default_ns = max_ns(device->default_ns, end_ns);
    else if (stream.is_blocking)
        device->blocking_ns = max_ns(device->blocking_ns, end_ns);
}

#endif

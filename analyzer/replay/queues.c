#include "analyzer/replay/queues.h"

struct queues queues_create(const struct run *run)
{
    return (struct queues){.run = run,
                           .devices = allocate(run->devices.count, sizeof(struct device_queues))};
}

void queues_destroy(struct queues *queues)
{
    free(queues->streams.items);
    free(queues->events.items);
    free(queues->marks.items);
    free(queues->devices);
}

double *queue_times_extend(queue_times *times, uint32_t index)
{
    EXTEND(*times, (size_t)index + 1);
    return &times->items[index];
}

void queues_signal(struct queues *queues, const struct step *step)
{
    if (step->signal == SIGNAL_NOTHING || step->event == NONE)
        return;
    struct device_queues *device = &queues->devices[step->device];
    double *event_ns = queue_time(&queues->events, step->event);
    if (step->signal == SIGNAL_RECORD_DEVICE) {
        *event_ns = device->all_ns;
    } else if (step->signal == SIGNAL_DEVICE_AWAITS) {
        device->held_ns = max_ns(device->held_ns, *event_ns);
        device->all_ns = max_ns(device->all_ns, *event_ns);
    } else if (step->stream != NONE) {
        double ready_ns = queues_stream_ready_ns(queues, step);
        if (step->signal == SIGNAL_RECORD_EVENT)
            *event_ns = ready_ns;
        queues_finish_work(queues, step, max_ns(ready_ns, *event_ns));
    }
}

void queues_await_mark(struct queues *queues, const struct step *step)
{
    if (step->stream != NONE)
        queues_finish_work(queues, step, queue_time_or_zero(&queues->marks, step->awaited_mark));
}

void queues_set_mark(struct queues *queues, const struct step *step)
{
    *queue_time(&queues->marks, step->mark) = queue_time_or_zero(&queues->streams, step->stream);
}

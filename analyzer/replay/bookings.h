/* When one of a device's engines or hardware queues is taken. Work may fill a hole left by work
 * that was queued earlier but has to wait for its stream. */
#ifndef GPUANALYZE_BOOKINGS_H
#define GPUANALYZE_BOOKINGS_H

#include <stddef.h>

enum { REMEMBERED_BOOKINGS = 64 };

/* Starts zeroed. Both lists are in order. */
struct bookings {
    struct booking {
        double start_ns, end_ns;
    } items[REMEMBERED_BOOKINGS];
    /* Of older bookings, only how much time they leave is kept. A fix can put a thread that much
     * earlier than the others, whose calls it still takes turns with in the replay's order. */
    struct period {
        double start_ns, end_ns, free_ns;
    } past[REMEMBERED_BOOKINGS];
    size_t count, past_count;
};

/* Takes the earliest `hold_ns` from `start_ns` on that are free, and returns their start. Work that
 * has to wait starts `delay_ns` after the other. */
double book(struct bookings *bookings, double start_ns, double hold_ns, double delay_ns);

#endif

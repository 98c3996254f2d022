#include "analyzer/replay/bookings.h"

#include <string.h>

#include "analyzer/replay/step.h"

enum {
    HALF = REMEMBERED_BOOKINGS / 2,
    /* Bookings this close count as one: no other work would start between them. */
    ADJACENT_NS = 3000,
};

static void join_oldest_periods(struct bookings *bookings)
{
    struct period *past = bookings->past;
    for (size_t i = 0; i < HALF / 2; i++) {
        struct period first = past[2 * i], second = past[2 * i + 1];
        double between_ns = max_ns(second.start_ns - first.end_ns, 0);
        past[i] = (struct period){first.start_ns, second.end_ns,
                                  first.free_ns + between_ns + second.free_ns};
    }
    memmove(past + HALF / 2, past + HALF, HALF * sizeof *past);
    bookings->past_count -= HALF / 2;
}

static void forget_half(struct bookings *bookings)
{
    struct booking *items = bookings->items;
    if (bookings->past_count == REMEMBERED_BOOKINGS)
        join_oldest_periods(bookings);
    struct period period = {items[0].start_ns, items[HALF].start_ns, 0};
    for (size_t i = 0; i < HALF; i++)
        period.free_ns += max_ns(items[i + 1].start_ns - items[i].end_ns, 0);
    bookings->past[bookings->past_count++] = period;
    bookings->count -= HALF;
    memmove(items, items + HALF, bookings->count * sizeof *items);
}

static void add_booking(struct bookings *bookings, size_t index, struct booking booking)
{
    struct booking *items = bookings->items;
    if (index && booking.start_ns - items[index - 1].end_ns < ADJACENT_NS) {
        items[index - 1].end_ns = max_ns(items[index - 1].end_ns, booking.end_ns);
        return;
    }
    memmove(items + index + 1, items + index, (bookings->count++ - index) * sizeof booking);
    items[index] = booking;
    if (bookings->count == REMEMBERED_BOOKINGS)
        forget_half(bookings);
}

double book(struct bookings *bookings, double start_ns, double hold_ns, double delay_ns)
{
    size_t index = bookings->past_count;
    while (index && bookings->past[index - 1].end_ns > start_ns)
        index--;
    for (; index < bookings->past_count; index++) {
        struct period *period = &bookings->past[index];
        if (start_ns + hold_ns <= period->start_ns)
            return start_ns;
        if (period->free_ns >= hold_ns) {
            period->free_ns -= hold_ns;
            return start_ns;
        }
        start_ns = period->end_ns;
    }
    index = bookings->count;
    while (index && bookings->items[index - 1].end_ns > start_ns)
        index--;
    for (; index < bookings->count && bookings->items[index].start_ns < start_ns + hold_ns; index++)
        start_ns = max_ns(start_ns, bookings->items[index].end_ns + delay_ns);
    if (hold_ns > 0)
        add_booking(bookings, index, (struct booking){start_ns, start_ns + hold_ns});
    return start_ns;
}

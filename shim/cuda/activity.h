/* CUPTI's activity buffers: handing them out, and taking them back full of device work. */
#ifndef GPUPROF_CUDA_ACTIVITY_H
#define GPUPROF_CUDA_ACTIVITY_H

#include <stdbool.h>

#include <cupti.h>

#include "proto/rows.h"

/* Call once, after subscribing. False after one line that says why. */
bool activity_start(void);

/* Tracing starts off. Work that was queued while it was on is delivered all the same. */
bool activity_switch(bool is_on);

enum client { CLIENT_RECORDER = 1, CLIENT_GUEST = 2 };

/* A kind of record stays on while either client wants it. */
CUptiResult activity_switch_kind(enum client client, CUpti_ActivityKind kind, bool is_on);

/* Any thread: notes a call that has queued device work. */
void activity_expect(const struct call_row *call);

/* These three are for the polling thread. The last two also deliver unfinished work, which then
 * never gets its times. The last leaves CUPTI alone unless work was queued after the second. */
void activity_poll(void);
void activity_settle(void);
void activity_finish(void);

/* For the polling thread, with tracing off: polls. True if CUPTI holds no more records. */
bool activity_drain(void);

/* For when CUPTI has met an error that ends its work. */
void activity_note_failure(void);

#endif

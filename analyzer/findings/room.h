/* The memory that fixes take, and how much there is for them. */
#ifndef GPUANALYZE_ROOM_H
#define GPUANALYZE_ROOM_H

#include "analyzer/findings/diagnosis.h"
#include "analyzer/predict/predictor.h"

/* The run's share of what was free at its fullest. Infinite if the device's size is unknown. */
double room_bytes(const struct report *report);

/* How much more host memory the run may pin. Infinite if the host's size is unknown. */
double pinnable_bytes(const struct report *report);

/* By how much these fixes together raise the run's peak. */
double fixes_device_bytes(const struct diagnosis *diagnosis, finding_set fixes);

/* The same at another size. It owns nothing. */
struct size_room {
    const struct diagnosis *diagnosis; /* of the run that the predictor stretches */
    const struct predictor *predictor;
    const struct forecast *forecast;
    double reach, free_bytes;
    finding_set taken;
};

/* Every rank of a job gets the same fix, so the room is that of the fullest. */
struct size_room size_room_at(const struct diagnosis *diagnosis, const struct predictor *predictor,
                              const struct forecast *forecast, struct size size);

/* The factor on what is kept for one group's calls: each buffer grows, and several may become more.
 */
double size_room_growth(const struct size_room *room, uint32_t group, bool keeps_several);

/* What the fix adds to the peak, beside those that were taken. */
double size_room_needed_bytes(const struct size_room *room, const struct finding *finding);

/* Sets the fix's memory aside. False if it does not fit. */
bool size_room_take(struct size_room *room, const struct finding *finding);

#endif

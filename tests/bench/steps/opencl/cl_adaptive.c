// A cloud of particles whose size swells and shrinks, with one to four passes over its contacts in
// a step, so that no two steps take the same time.
#include <math.h>

#include "device.h"

enum { STEPS = 170, MOST_PARTICLES = 2048 };

static const char SOURCE[] =
    "kernel void attract(global const float *x, global float *force, int count) {\n"
    "    int i = get_global_id(0); float sum = 0;\n"
    "    for (int j = 0; j < count; j++) { float d = x[j] - x[i]; sum += d / (d * d + 0.1f); }\n"
    "    force[i] = sum / count; }\n"
    "kernel void separate(global const float *x, global float *force) {\n"
    "    int i = get_global_id(0); float sum = force[i];\n"
    "    for (int j = 0; j < 200; j++) sum += 1e-3f * (x[i] - x[(i + j) % 2048]);\n"
    "    force[i] = sum; }\n"
    "kernel void advance(global const float *force, global float *x) {\n"
    "    int i = get_global_id(0); x[i] += 1e-3f * force[i]; }\n";

int main(void)
{
    open_device(SOURCE, 0);
    cl_kernel attract = find_kernel("attract"), separate = find_kernel("separate");
    cl_kernel advance = find_kernel("advance");
    cl_mem positions = new_floats(MOST_PARTICLES), forces = new_floats(MOST_PARTICLES);
    unsigned random = 5;
    for (int step = 0; step < STEPS; step++) {
        begin_step();
        int count = 64 * (int)(26 + 6 * sin(step * 0.07));
        SET(attract, 2, count);
        launch(attract, positions, forces, count, NULL);
        random = random * 1664525 + 1013904223;
        for (unsigned pass = 0; pass <= random >> 30; pass++)
            launch(separate, positions, forces, count, NULL);
        launch(advance, forces, positions, count, NULL);
        float tracers[16];
        download(positions, tracers, 16);
    }
    // Millions of pairs in a step, from at most six launches, and 64 bytes copied.
    report_truth("time step", "kernels");
    return 0;
}

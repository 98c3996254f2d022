// Red-black relaxation, with a check of convergence after every eighth iteration.
#include "device.h"

enum { SIDE = 1024, CELLS = SIDE * SIDE, CHECK_EVERY = 8 };

static const char SOURCE[] =
    "#define N 1024\n"
    "float around(global const float *u, int i) {\n"
    "    return u[(i + 1) % (N * N)] + u[(i + N * N - 1) % (N * N)] +\n"
    "           u[(i + N) % (N * N)] + u[(i + N * N - N) % (N * N)]; }\n"
    "kernel void relax(global const float *f, global float *u, int colour) {\n"
    "    int i = 2 * get_global_id(0); i += (i / N + colour) & 1;\n"
    "    u[i] = (f[i] + around(u, i)) / 4.04f; }\n"
    "kernel void residual(global const float *u, global float *rows, global const float *f) {\n"
    "    int y = get_global_id(0); float sum = 0;\n"
    "    for (int i = y * N; i < y * N + N; i++) sum += fabs(f[i] + around(u, i) - 4.04f * u[i]);\n"
    "    rows[y] = sum; }\n";

int main(void)
{
    open_device(SOURCE, CL_QUEUE_PROFILING_ENABLE);
    cl_kernel relax = find_kernel("relax"), residual = find_kernel("residual");
    cl_mem sources = new_floats(CELLS), field = new_floats(CELLS), rows = new_floats(SIDE);
    SET(residual, 2, sources);
    double error;
    do {
        // The host runs ahead between checks, so the device's clock times the iterations.
        cl_event firsts[CHECK_EVERY];
        for (int i = 0; i < CHECK_EVERY; i++)
            for (int colour = 0; colour < 2; colour++) {
                SET(relax, 2, colour);
                launch(relax, sources, field, CELLS / 2, colour ? NULL : &firsts[i]);
            }
        float sums[SIDE];
        launch(residual, field, rows, SIDE, NULL);
        download(rows, sums, SIDE);
        error = 0;
        for (int y = 0; y < SIDE; y++)
            error += sums[y] / CELLS;
        for (int i = 0; i < CHECK_EVERY; i++) {
            begin_step_at(event_ns(firsts[i], CL_PROFILING_COMMAND_START));
            CHECK(clReleaseEvent(firsts[i]));
        }
    } while (error > 1e-3 && truth.steps < 1000);
    // The queue holds work at all times but the checks, which copy 4 KiB.
    report_truth("iteration", "kernels");
    return 0;
}

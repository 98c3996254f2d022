// Answers requests token by token with a network of four layers.
#include "device.h"

enum { WIDTH = 512, LAYERS = 4 };

static const char SOURCE[] =
    "#define N 512\n"
    "kernel void encode(global const float *prompt, global float *state, int length) {\n"
    "    int i = get_global_id(0); float sum = 0;\n"
    "    for (int j = 0; j < 40 * length; j++) sum = 0.9f * sum + prompt[(i + j) % N];\n"
    "    state[i] = sum; }\n"
    "kernel void embed(global const float *table, global float *state, int token) {\n"
    "    int i = get_global_id(0); state[i] += table[token * N + i]; }\n"
    "kernel void project(global const float *in, global float *out, global const float *w) {\n"
    "    int i = get_global_id(0); float sum = 0;\n"
    "    for (int j = 0; j < N; j++) sum += (w[i * N + j] - 0.5f) * in[j];\n"
    "    out[i] = sum; }\n"
    "kernel void activate(global const float *in, global float *out) {\n"
    "    int i = get_global_id(0); out[i] = in[i] / (1 + fabs(in[i])); }\n";

int main(void)
{
    static const struct {
        int prompt, answer;
    } requests[] = {{40, 37}, {120, 81}, {15, 22}, {64, 110}, {200, 56}, {33, 68}, {90, 45}};
    open_device(SOURCE, 0);
    cl_kernel encode = find_kernel("encode"), embed = find_kernel("embed");
    cl_kernel project = find_kernel("project"), activate = find_kernel("activate");
    cl_mem table = new_floats(WIDTH * WIDTH), prompt = new_floats(WIDTH);
    cl_mem state = new_floats(WIDTH), hidden = new_floats(WIDTH), weights[LAYERS];
    for (int layer = 0; layer < LAYERS; layer++)
        weights[layer] = new_floats(WIDTH * WIDTH);
    for (size_t r = 0; r < sizeof requests / sizeof *requests; r++) {
        float values[WIDTH];
        for (int i = 0; i < WIDTH; i++)
            values[i] = (i + r) % 17 / 17.0f;
        upload(prompt, values, WIDTH);
        SET(encode, 2, requests[r].prompt);
        launch(encode, prompt, state, WIDTH, NULL);
        int token = 0;
        for (int position = 0; position < requests[r].answer; position++) {
            begin_step();
            SET(embed, 2, token);
            launch(embed, table, state, WIDTH, NULL);
            for (int layer = 0; layer < LAYERS; layer++) {
                SET(project, 2, weights[layer]);
                launch(project, state, hidden, WIDTH, NULL);
                launch(activate, hidden, state, WIDTH, NULL);
            }
            SET(project, 2, table);
            launch(project, state, hidden, WIDTH, NULL);
            download(hidden, values, WIDTH);
            for (int i = 0; i < WIDTH; i++)
                if (values[i] > values[token])
                    token = i;
        }
    }
    // Kernels on a CPU and launching on a GPU, so no answer is scored.
    report_truth("token", NULL);
    return 0;
}

#include "analyzer/findings/read_remedies.h"

#define KEPT_WAIT(indent, call)                                                                    \
    IF_WAIT_STAYS(indent "if (this_turn_needs_it)\n" indent "    " call ";\n")

// clang-format off
const struct remedy read_remedies[] = {
    [ONLY_WAITS] = {
        .in_python = "Look for synchronize(), .item() or .get() in the loop.",
        .cuda = {"for (...) {\n"
                 "    kernel<<<...>>>(prepare());\n"
                 "    cudaDeviceSynchronize();\n"
                 "}",
                 "for (...) {\n"
                 "    kernel<<<...>>>(prepare());\n"
                 KEPT_WAIT("    ", "cudaDeviceSynchronize()")
                 "}\n"
                 "cudaDeviceSynchronize();"},
        .opencl = {"for (...) {\n"
                   "    launch(kernel, prepare());\n"
                   "    clFinish(queue);\n"
                   "}",
                   "for (...) {\n"
                   "    launch(kernel, prepare());\n"
                   KEPT_WAIT("    ", "clFinish(queue)")
                   "}\n"
                   "clFinish(queue);"},
        .python = {"for batch in batches:\n"
                   "    step(batch)\n"
                   "    synchronize()",
                   "for batch in batches:\n"
                   "    step(batch)\n"
                   IF_WAIT_STAYS("    if this_turn_needs_it:\n        synchronize()\n")
                   "synchronize()"}},
    [TESTS] = {
        .in_python = "Each .item(), .get(), float() or `if tensor:` is such a read.",
        .cuda = {"while (error > limit) {\n"
                 "    step<<<...>>>(state);\n"
                 "    cudaMemcpy(&error, ...);\n"
                 "}",
                 "while (error > limit) {\n"
                 "    for (i = 0; i < turns; i++) {\n"
                 "        step<<<...>>>(state);\n"
                 KEPT_WAIT("        ", "cudaDeviceSynchronize()")
                 "    }\n"
                 "    cudaMemcpy(&error, ...);\n"
                 "}"},
        .opencl = {"while (error > limit) {\n"
                   "    launch(step, state);\n"
                   "    clEnqueueReadBuffer(..., &error, ...);\n"
                   "}",
                   "while (error > limit) {\n"
                   "    for (i = 0; i < turns; i++) {\n"
                   "        launch(step, state);\n"
                   KEPT_WAIT("        ", "clFinish(queue)")
                   "    }\n"
                   "    clEnqueueReadBuffer(..., &error, ...);\n"
                   "}"},
        .python = {"for i in range(most_turns):\n"
                   "    error = step(state)\n"
                   "    if float(error) < limit:\n"
                   "        break",
                   "for i in range(most_turns):\n"
                   "    error = step(state)\n"
                   "    if (i + 1) % turns == 0 and float(error) < limit:\n"
                   "        break"}},
    [LOGS] = {
        .in_python = "Add up loss.detach(), and call .item() on the sum when it is printed.",
        .cuda = {"for (i = 0; i < n; i++) {\n"
                 "    step<<<...>>>(state, value);\n"
                 "    cudaMemcpy(&log[i], value, ...);\n"
                 "}",
                 "for (i = 0; i < n; i++) {\n"
                 "    step<<<...>>>(state, values + i);\n"
                 KEPT_WAIT("    ", "cudaDeviceSynchronize()")
                 "}\n"
                 "cudaMemcpy(log, values, n * sizeof *log, ...);"},
        .opencl = {"for (i = 0; i < n; i++) {\n"
                   "    launch(step, state, value);\n"
                   "    clEnqueueReadBuffer(..., value, ..., &log[i], ...);\n"
                   "}",
                   "for (i = 0; i < n; i++) {\n"
                   "    launch(step, state, values, i);\n"
                   KEPT_WAIT("    ", "clFinish(queue)")
                   "}\n"
                   "clEnqueueReadBuffer(..., values, ..., log, ...);"},
        .python = {"for batch in batches:\n"
                   "    total += step(batch).item()",
                   "for batch in batches:\n"
                   "    total += step(batch).detach()\n"
                   "total = total.item()"}},
    [FEEDS_LAUNCH] = {
        .in_python = "Leave it an array, and use a mask or where() in place of an `if` or a size.",
        .cuda = {"cudaMemcpy(&n, count, ...);\n"
                 "next<<<n / 256 + 1, 256>>>(n);",
                 KEPT_WAIT("", "cudaDeviceSynchronize()")
                 "/* It reads *count, and its threads beyond that return. */\n"
                 "next<<<most / 256 + 1, 256>>>(count);\n"
                 "/* For cuBLAS's scalars: CUBLAS_POINTER_MODE_DEVICE. */"},
        .opencl = {"clEnqueueReadBuffer(..., count, ..., &n, ...);\n"
                   "launch(next, n items, n);",
                   KEPT_WAIT("", "clFinish(queue)")
                   "/* It reads *count, and its items beyond that return. */\n"
                   "launch(next, most items, count);"},
        .python = {"rate = (r @ r).item() / (p @ q).item()\n"
                   "x += rate * p",
                   "rate = (r @ r) / (p @ q)\n"
                   "x += rate * p"}},
    [READS_LATE] = {
        .in_python = "Copy with non_blocking=True into pinned tensors, and wait on an Event.",
        .cuda = {"for (i = 0; !done; i++) {\n"
                 "    step<<<...>>>(state, values);\n"
                 "    cudaMemcpy(host, values, bytes, ...);\n"
                 "    done = use(host);\n"
                 "}",
                 "for (i = 0; !done; i++) {\n"
                 "    step<<<...>>>(state, values);\n"
                 "    cudaMemcpyAsync(pinned[i % 2], values, bytes, ...);\n"
                 "    cudaEventRecord(copied[i % 2]);\n"
                 KEPT_WAIT("    ", "cudaDeviceSynchronize()")
                 "    cudaEventSynchronize(copied[(i + 1) % 2]);\n"
                 "    done = i > 0 && use(pinned[(i + 1) % 2]);\n"
                 "}\n"
                 "cudaEventSynchronize(copied[(i + 1) % 2]);\n"
                 "use(pinned[(i + 1) % 2]);"},
        .opencl = {"for (i = 0; !done; i++) {\n"
                   "    launch(step, state, values);\n"
                   "    read_blocking(host, values);\n"
                   "    done = use(host);\n"
                   "}",
                   "for (i = 0; !done; i++) {\n"
                   "    launch(step, state, values);\n"
                   "    read_async(host[i % 2], values, &copied[i % 2]);\n"
                   KEPT_WAIT("    ", "clFinish(queue)")
                   "    if (i > 0) {\n"
                   "        clWaitForEvents(1, &copied[(i + 1) % 2]);\n"
                   "        done = use(host[(i + 1) % 2]);\n"
                   "    }\n"
                   "}\n"
                   "clFinish(queue);\n"
                   "use(host[(i + 1) % 2]);"},
        .python = {"for i in range(n):\n"
                   "    use(step(state).cpu())",
                   "for i in range(n):\n"
                   "    pinned[i % 2].copy_(step(state), non_blocking=True)\n"
                   "    copied[i % 2].record()\n"
                   "    if i > 0:\n"
                   "        copied[1 - i % 2].synchronize()\n"
                   "        use(pinned[1 - i % 2])\n"
                   "copied[i % 2].synchronize()\n"
                   "use(pinned[i % 2])"}},
    [READS_TABLE] = {
        .in_python = "Call .tolist() on each table once, and index the list.",
        .cuda = {"for (i = 0; i < n; i++)\n"
                 "    cudaMemcpy(&value, table + i, sizeof value, ...);",
                 "cudaMemcpy(values, table, n * sizeof *values, ...);"},
        .opencl = {"for (i = 0; i < n; i++)\n"
                   "    clEnqueueReadBuffer(..., i * sizeof value, sizeof value, &value, ...);",
                   "clEnqueueReadBuffer(..., 0, n * sizeof *values, values, ...);"},
        .python = {"for i in range(n):\n"
                   "    use(table[i].item())",
                   "values = table.tolist()\n"
                   "for i in range(n):\n"
                   "    use(values[i])"}}};
// clang-format on

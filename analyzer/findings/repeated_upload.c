/* Data that is uploaded again. A kernel may have overwritten the last upload, so the fix keeps an
 * original on the device and copies from that. */
#include "analyzer/findings/resends.h"

#define RESTORING_LOOP(first)                                                                      \
    "for (...) {\n" first "    cudaMemcpy(table, " ORIGINAL                                        \
    ", bytes, ...);\n" KEPT_WAIT("    ") "    kernel<<<...>>>(table);\n"                           \
                                         "}"
#define RESTORING_LOOP_IN_OPENCL(first)                                                            \
    "for (...) {\n" first "    clEnqueueCopyBuffer(queue, " ORIGINAL                               \
    ", table);\n" KEPT_WAIT_IN_OPENCL("    ") "    launch(kernel, table);\n"                       \
                                              "}"
#define IF_NEW "    if (first" IF_SEVERAL("[i]") " || " HOST_CHANGED ")\n"

static const struct remedy once = {
    .in_python =
        "Call .to(device) or cupy.asarray() before the loop, and .clone() or .copy() in it.",
    .cuda = {UPLOADING_LOOP, "cudaMemcpy(" ORIGINAL ", host, bytes, ...);\n" RESTORING_LOOP("")},
    .opencl = {UPLOADING_LOOP_IN_OPENCL,
               "clEnqueueWriteBuffer(queue, " ORIGINAL ", ...);\n" RESTORING_LOOP_IN_OPENCL("")}};

static const struct remedy when_changed = {
    .in_python = "Call .to(device) or cupy.asarray() at first and after each change, and .clone() "
                 "or .copy() on each turn.",
    .cuda = {UPLOADING_LOOP,
             RESTORING_LOOP(IF_NEW "        cudaMemcpy(" ORIGINAL ", host, ...);\n")},
    .opencl = {
        UPLOADING_LOOP_IN_OPENCL,
        RESTORING_LOOP_IN_OPENCL(IF_NEW "        clEnqueueWriteBuffer(queue, " ORIGINAL ");\n")}};

static const struct remedy *describe(const struct search *search, struct finding *finding)
{
    bool is_proven = ((const struct resend_facts *)finding->facts)->is_proven;
    find_resend_cases(finding);
    finding->evidence = unchanged_evidence(finding, "goes up");
    finding->fix = format_string(
        "Upload %s %s%s; keep the original on the device (%s more) and copy from that",
        finding->cases & SEVERAL ? "each buffer" : "it",
        is_proven ? "once" : "only when the host's data has changed",
        finding->cases & OTHER_SOURCES ? " or is another buffer's" : "",
        bytes_text(finding->device_bytes).text);
    finding->precondition =
        is_proven ? "other inputs leave it unchanged too" : "the program can tell when it changes";
    explain_resends(search, finding);
    return is_proven ? &once : &when_changed;
}

const struct fault repeated_upload_fault = {
    RESEND_FAULT,
    .id = "repeated-upload",
    .tier = TIER_BASIC,
    .at_any_size = {GUARDED("Upload it only when the host's data has changed; keep the original on "
                            "the device and copy from that")},
    .observe = observe_repeats,
    .conclude = conclude_unchanged,
    .describe = describe};

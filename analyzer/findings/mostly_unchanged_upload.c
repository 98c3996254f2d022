/* Uploads of data that the device has had before, but for a small part that the host has changed.
 * The fix sends only that part. It is two faults, since the data may be that of an earlier upload
 * or of a download. */
#include "analyzer/findings/resends.h"

#define SEND_CHANGES(indent, to)                                                                   \
    indent "cudaMemcpy(edits, changes, ...);\n" indent "apply<<<...>>>(" to ", edits);\n"
#define CL_SEND_CHANGES(indent, to)                                                                \
    indent "clEnqueueWriteBuffer(queue, edits, ...);\n" indent "launch(apply, " to ", edits);\n"

static const struct remedy send_changes = {
    .in_python = "Assign original[indexes] = values on the device, and use a .clone() or .copy().",
    .cuda = {UPLOADING_LOOP,
             "cudaMemcpy(original, host, bytes, ...);\n"
             "for (...) {\n" SEND_CHANGES(
                 "    ", "original") "    cudaMemcpy(table, original, bytes, ...);\n"
                                     "    kernel<<<...>>>(table);\n"
                                     "}"},
    .opencl = {UPLOADING_LOOP_IN_OPENCL,
               "clEnqueueWriteBuffer(queue, original, ...);\n"
               "for (...) {\n" CL_SEND_CHANGES(
                   "    ", "original") "    clEnqueueCopyBuffer(queue, original, table);\n"
                                       "    launch(kernel, table);\n"
                                       "}"}};

static const struct remedy edit_in_place = {
    .in_python = "Make the same assignments to the device's array.",
    .cuda = {DOWNLOAD "edit(host);\n"
                      "cudaMemcpy(data, host, bytes, ...);",
             DOWNLOAD "edit(host);\n"
                      "edit_kernel<<<...>>>(data);"},
    .opencl = {DOWNLOAD_IN_OPENCL "edit(host);\n"
                                  "clEnqueueWriteBuffer(queue, data, ..., host);",
               DOWNLOAD_IN_OPENCL "edit(host);\n"
                                  "launch(edit_kernel, data);"}};

static const struct remedy edit_a_copy = {
    .in_python = "Make the same assignments to a .clone() or .copy() of the device's array, taken "
                 "at the download.",
    .cuda = {DOWNLOAD "edit(host);\n"
                      "cudaMemcpy(input, host, bytes, ...);",
             DOWNLOAD "cudaMemcpy(kept, data, bytes, ...);\n"
                      "edit(host);\n"
                      "cudaMemcpy(input, kept, bytes, ...);\n"
                      "edit_kernel<<<...>>>(input);"},
    .opencl = {DOWNLOAD_IN_OPENCL "edit(host);\n"
                                  "clEnqueueWriteBuffer(queue, input, ..., host);",
               DOWNLOAD_IN_OPENCL "clEnqueueCopyBuffer(queue, data, kept);\n"
                                  "edit(host);\n"
                                  "clEnqueueCopyBuffer(queue, kept, input);\n"
                                  "launch(edit_kernel, input);"}};

static void describe_edits(const struct search *search, struct finding *finding, const char *verb)
{
    const struct resend_facts *facts = finding->facts;
    double bytes = finding->bytes / finding->calls,
           edited_bytes = facts->edited_bytes / facts->edited;
    finding->evidence =
        format_string("%s %s with at most %s new (%s compared)", bytes_text(bytes).text, verb,
                      bytes_text(edited_bytes).text, count_text(finding->compared).text);
    explain_resends(search, finding);
    notes_add(&finding->arithmetic,
              "Data is compared in blocks, and those that differ have %s on average. The fix pays "
              "for a copy of that size and a launch.",
              bytes_text(edited_bytes).text);
}

static const struct remedy *describe_repeat(const struct search *search, struct finding *finding)
{
    describe_edits(search, finding, "goes up");
    finding->fix = format_string(
        "Send only the changes; keep the original on the device (%s more) and copy from that",
        bytes_text(finding->device_bytes).text);
    finding->precondition = "the host can list what it changes";
    return &send_changes;
}

#define EDIT_ON_DEVICE "Move the host's edit to a kernel, or send only the changes"

static const struct remedy *describe_return(const struct search *search, struct finding *finding)
{
    describe_edits(search, finding, "returns");
    if (finding->remedy == KEEPS_A_COPY)
        finding->fix =
            format_string(EDIT_ON_DEVICE "; keep a copy on the device (%s more) for that",
                          bytes_text(finding->device_bytes).text);
    else
        finding->fix =
            format_string(EDIT_ON_DEVICE "%s",
                          finding->remedy == MOVES ? ", after a copy within the device" : "");
    finding->precondition = "the host can list what it changes";
    return finding->remedy == STAYS ? &edit_in_place : &edit_a_copy;
}

const struct fault edited_repeat_fault = {RESEND_FAULT,
                                          .id = "mostly-unchanged-upload",
                                          .skips_launches = true,
                                          .observe = observe_repeats,
                                          .conclude = conclude_edited,
                                          .describe = describe_repeat};

const struct fault edited_return_fault = {RESEND_FAULT,
                                          .id = "mostly-unchanged-upload",
                                          .observe = observe_returns,
                                          .interrupt = interrupt_returns,
                                          .conclude = conclude_edited,
                                          .describe = describe_return};

/* Data that is downloaded and then uploaded unchanged. The fix spares the upload. The download
 * stays, since the host may read the data at any time. */
#include "analyzer/findings/resends.h"

#define UPLOAD(to) "cudaMemcpy(" to ", host, bytes, ...);\n"
#define COPY(to, from) "cudaMemcpy(" to ", " from ", bytes, ...);\n"
#define USE(input) "second<<<...>>>(" input ");"
#define CL_UPLOAD(to) "clEnqueueWriteBuffer(queue, " to ", ...);\n"
#define CL_COPY(to, from) "clEnqueueCopyBuffer(queue, " from ", " to ");\n"
#define CL_USE(input) "launch(second, " input ");"
#define IF_CHANGED "if (" HOST_CHANGED ")\n    "
#define ELSE "else\n    "
#define MEANWHILE "... other work ...\n"

#define STAYING(upload, cl_upload, python)                                                         \
    {                                                                                              \
        python, {DOWNLOAD UPLOAD("data") USE("data"), DOWNLOAD upload KEPT_WAIT("") USE("data")},  \
            .opencl = {                                                                            \
                DOWNLOAD_IN_OPENCL CL_UPLOAD("data") CL_USE("data"),                               \
                DOWNLOAD_IN_OPENCL cl_upload KEPT_WAIT_IN_OPENCL("") CL_USE("data")                \
            }                                                                                      \
    }
#define MOVING(between, steps, cl_steps, python)                                                   \
    {                                                                                              \
        .in_python = (python),                                                                     \
        .cuda = {DOWNLOAD between UPLOAD("input") USE("input"),                                    \
                 DOWNLOAD steps KEPT_WAIT("") USE("input")},                                       \
        .opencl = {                                                                                \
            DOWNLOAD_IN_OPENCL between CL_UPLOAD("input") CL_USE("input"),                         \
            DOWNLOAD_IN_OPENCL cl_steps KEPT_WAIT_IN_OPENCL("") CL_USE("input")                    \
        }                                                                                          \
    }

#define GO_ON "Go on with the device's array, not its copy from .cpu() or .get()"
#define WITH_CLONE "Go on with a .clone() or .copy() of the device's array, taken at the download"
#define UNLESS ", unless the host has changed or replaced its copy."

/* By route, and by whether the uploads are proven to bring nothing new. */
static const struct remedy remedies[][2] = {
    [STAYS] = {STAYING(IF_CHANGED UPLOAD("data"), IF_CHANGED CL_UPLOAD("data"), GO_ON UNLESS),
               STAYING("", "", GO_ON ".")},
    [MOVES] = {MOVING("", IF_CHANGED UPLOAD("input") ELSE COPY("input", "data"),
                      IF_CHANGED CL_UPLOAD("input") ELSE CL_COPY("input", "data"),
                      WITH_CLONE UNLESS),
               MOVING("", COPY("input", "data"), CL_COPY("input", "data"), WITH_CLONE ".")},
    [KEEPS_A_COPY] = {
        MOVING(MEANWHILE,
               COPY(KEPT, "data") MEANWHILE IF_CHANGED UPLOAD("input") ELSE COPY("input", KEPT),
               CL_COPY(KEPT, "data") MEANWHILE IF_CHANGED CL_UPLOAD("input")
                   ELSE CL_COPY("input", KEPT),
               WITH_CLONE UNLESS),
        MOVING(MEANWHILE, COPY(KEPT, "data") MEANWHILE COPY("input", KEPT),
               CL_COPY(KEPT, "data") MEANWHILE CL_COPY("input", KEPT), WITH_CLONE ".")}};

static const struct remedy *describe(const struct search *search, struct finding *finding)
{
    bool is_proven = ((const struct resend_facts *)finding->facts)->is_proven;
    find_resend_cases(finding);
    const char *upload = is_proven ? "Drop the upload"
                         : finding->cases & OTHER_SOURCES
                             ? "Upload it only when the host has changed it or sends other data"
                             : "Upload it only when the host has changed it";
    finding->evidence = unchanged_evidence(finding, "returns");
    if (finding->remedy == KEEPS_A_COPY)
        finding->fix = format_string("%s; keep a copy%s on the device (%s more) and copy from that",
                                     upload, finding->cases & SEVERAL ? " of each" : "",
                                     bytes_text(finding->device_bytes).text);
    else
        finding->fix =
            format_string("%s; %s", upload,
                          finding->remedy == STAYS ? "it is still on the device"
                                                   : "copy it within the device instead");
    finding->precondition =
        is_proven ? "other inputs leave it unchanged too" : "the program can tell when it changes";
    explain_resends(search, finding);
    return &remedies[finding->remedy][is_proven];
}

const struct fault round_trip_fault = {
    RESEND_FAULT,
    .id = "round-trip",
    .tier = TIER_INTERMEDIATE,
    .at_any_size = {GUARDED(
        "Keep a copy on the device, and upload it only when the host has changed it")},
    .observe = observe_returns,
    .conclude = conclude_unchanged,
    .describe = describe};

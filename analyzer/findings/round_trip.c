/* Data that is downloaded and then uploaded unchanged. The fix spares the upload. The download
 * stays, since the host may read the data at any time. */
#include "analyzer/findings/resends.h"

static const char *describe(const struct search *search, struct finding *finding)
{
    bool is_proven = ((const struct resend_facts *)finding->facts)->is_proven;
    find_resend_cases(finding);
    const char *upload = is_proven ? "Drop the upload"
                         : finding->cases & OTHER_SOURCES
                             ? "Upload it only when the host has changed it or sends other data"
                             : "Upload it only when the host has changed it";
    finding->evidence = unchanged_evidence(finding, "is downloaded and uploaded again");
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
    static const char *const sketches[][2] = {[STAYS] = {"stay-unless-changed", "stay"},
                                              [MOVES] = {"move-unless-changed", "move"},
                                              [KEEPS_A_COPY] = {"keep-unless-changed", "keep"}};
    return sketches[finding->remedy][is_proven];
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

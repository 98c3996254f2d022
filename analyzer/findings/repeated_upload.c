/* Data that is uploaded again. A kernel may have overwritten the last upload, so the fix keeps an
 * original on the device and copies from that. */
#include "analyzer/findings/resends.h"

static const char *describe(const struct search *search, struct finding *finding)
{
    bool is_proven = ((const struct resend_facts *)finding->facts)->is_proven;
    find_resend_cases(finding);
    finding->evidence = unchanged_evidence(finding, "is uploaded again");

    finding->fix = format_string(
        "Upload %s %s%s; keep the original on the device (%s more) and copy from that",
        finding->cases & SEVERAL ? "each buffer" : "it",
        is_proven ? "once" : "only when the host's data has changed",
        finding->cases & OTHER_SOURCES ? " or is another buffer's" : "",
        bytes_text(finding->device_bytes).text);
    finding->precondition =
        is_proven ? "other inputs leave it unchanged too" : "the program can tell when it changes";
    explain_resends(search, finding);
    return is_proven ? "upload-once" : "upload-when-changed";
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

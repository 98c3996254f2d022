/* Uploads of data that the device has had before, but for a small part that the host has changed.
 * The fix sends only that part. It is two faults, since the data may be that of an earlier upload
 * or of a download. */
#include "analyzer/findings/resends.h"

static void describe_edits(const struct search *search, struct finding *finding, const char *verb)
{
    const struct resend_facts *facts = finding->facts;
    double bytes = finding->bytes / finding->calls,
           edited_bytes = facts->edited_bytes / facts->edited;
    finding->evidence =
        format_string("%s %s, with at most %s changed (checked in full on %s of the uploads)",
                      bytes_text(bytes).text, verb, bytes_text(edited_bytes).text,
                      count_text(finding->compared).text);
    finding->precondition = "the host can list what it changes";
    explain_resends(search, finding);
    notes_add(&finding->arithmetic,
              "Data is compared in blocks, and those that differ have %s on average. The fix pays "
              "for a copy of that size and a launch.",
              bytes_text(edited_bytes).text);
}

static const char *describe_repeat(const struct search *search, struct finding *finding)
{
    find_resend_cases(finding);
    finding->fix = format_string(
        "Send only the changes%s; keep the original on the device (%s more) and copy from that",
        finding->cases & OTHER_SOURCES ? " since the last upload, from whichever buffer" : "",
        bytes_text(finding->device_bytes).text);
    describe_edits(search, finding, "is uploaded again");
    return "send-changes";
}

#define EDIT_ON_DEVICE "Move the host's edit to a kernel, or send only the changes"

static const char *describe_return(const struct search *search, struct finding *finding)
{
    find_resend_cases(finding);
    if (finding->remedy == KEEPS_A_COPY)
        finding->fix =
            format_string(EDIT_ON_DEVICE "; keep a copy on the device (%s more) for that",
                          bytes_text(finding->device_bytes).text);
    else
        finding->fix =
            format_string(EDIT_ON_DEVICE "%s",
                          finding->remedy == MOVES ? ", after a copy within the device" : "");
    if (finding->cases & OTHER_SOURCES)
        extend_fix(finding, "other data is still uploaded whole");
    describe_edits(search, finding, "is downloaded and uploaded again");
    return finding->remedy == STAYS ? "edit-in-place" : "edit-a-copy";
}

const struct fault edited_repeat_fault = {
    RESEND_FAULT,
    .id = "mostly-unchanged-upload",
    .tier = TIER_INTERMEDIATE,
    .at_any_size = {GUARDED(
        "Send only the changes; keep the original on the device and copy from that")},
    .observe = observe_repeats,
    .conclude = conclude_edited,
    .describe = describe_repeat};

const struct fault edited_return_fault = {
    RESEND_FAULT,
    .id = "mostly-unchanged-upload",
    .tier = TIER_INTERMEDIATE,
    .at_any_size = {GUARDED(
        "Keep a copy on the device, and make the host's edit there or send only the changes")},
    .observe = observe_returns,
    .conclude = conclude_edited,
    .describe = describe_return};

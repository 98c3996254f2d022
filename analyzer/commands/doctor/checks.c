/* Examines this machine, one probe after another. */
#include <string.h>
#include <unistd.h>

#include "analyzer/base/params.h"
#include "analyzer/base/redacted.h"
#include "analyzer/commands/commands.h"
#include "analyzer/commands/counter_access.h"
#include "analyzer/commands/doctor/probe.h"
#include "analyzer/input/load.h"
#include "analyzer/output/json.h"
#include "analyzer/output/show.h"
#include "analyzer/run/cursor.h"

#define CUDA_TOOL "CUDA_INJECTION64_PATH"
#define NVTX_TOOL "NVTX_INJECTION64_PATH"
#define PRELOAD_BY_PATH "LD_PRELOAD=$(gpuanalyze --recorder-path)"

/* Notes a probe's own words: as all being well, or with the health and remedy for a failure. */
static bool note_probe(struct readiness *readiness, enum aspect aspect, const struct probe *probe,
                       enum health otherwise, const char *remedy)
{
    bool passed = probe->outcome == PROBE_PASSED;
    readiness_note(readiness, aspect, passed ? HEALTH_OK : otherwise, passed ? NULL : remedy, "%s",
                   probe->text);
    return passed;
}

/* Doctor may itself be run under the recorder, which must not follow it into the probes. */
static void leave_recorder(void)
{
    static const char *const variables[] = {"LD_PRELOAD", CUDA_TOOL, NVTX_TOOL, "OPENCL_LAYERS"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && (!*value || strstr(value, RECORDER_NAME)))
            unsetenv(variables[i]);
    }
}

static void check_other_tools(struct readiness *readiness)
{
    if (getenv(CUDA_TOOL))
        readiness_note(readiness, ASPECT_OTHER_TOOLS, HEALTH_FAILED,
                       "CUDA serves one profiler. Run outside that tool, or unset the variable.",
                       CUDA_TOOL " is %s", getenv(CUDA_TOOL));
    else if (getenv(NVTX_TOOL))
        readiness_note(readiness, ASPECT_OTHER_TOOLS, HEALTH_WARNING,
                       "NVTX ranges will go to that tool. Unset the variable to record them.",
                       NVTX_TOOL " is %s", getenv(NVTX_TOOL));
    else
        readiness_note(readiness, ASPECT_OTHER_TOOLS, HEALTH_OK, NULL, "none is set up");
    unsetenv(CUDA_TOOL);
    unsetenv(NVTX_TOOL);
}

static bool check_recorder(struct readiness *readiness)
{
    struct probe found = probe_run("recorder");
    /* The loader names the version of a symbol that it lacks, in any language. */
    const char *remedy = found.outcome == PROBE_ABSENT
                             ? "Without the Toolkit, make WITH=wheels builds it."
                         : strstr(found.text, "GLIBC_")
                             ? "It was built for a newer glibc. Use make wheel or make dist."
                             : NULL;
    if (!note_probe(readiness, ASPECT_RECORDER, &found, HEALTH_FAILED, remedy))
        return false;
    struct probe bare = probe_run("bare-name");
    if (bare.outcome != PROBE_PASSED)
        readiness_note(readiness, ASPECT_PRELOAD, HEALTH_WARNING,
                       "Use gpuanalyze record, or " PRELOAD_BY_PATH ".",
                       "LD_PRELOAD=" RECORDER_NAME " would be ignored: the loader does not search "
                       "the recorder's folder");
    else if (strcmp(bare.text, found.text) == 0)
        readiness_note(readiness, ASPECT_PRELOAD, HEALTH_OK, NULL,
                       "LD_PRELOAD=" RECORDER_NAME " works");
    else
        readiness_note(readiness, ASPECT_PRELOAD, HEALTH_WARNING,
                       "Remove that one, or use " PRELOAD_BY_PATH ".",
                       "LD_PRELOAD=" RECORDER_NAME " finds another copy, %s", bare.text);
    return true;
}

/* The first GPUPROF_ variable that nothing reads, as NAME=VALUE, or NULL. */
static const char *unknown_setting(void)
{
    static const char *const names[] = {
        "GPUPROF_ANNOUNCE=", "GPUPROF_CUPTI=",    "GPUPROF_DELAY=",         "GPUPROF_DURATION=",
        "GPUPROF_HASH=",     "GPUPROF_MAX_SIZE=", "GPUPROF_OUTPUT=",        "GPUPROF_PARAMS=",
        "GPUPROF_SAMPLE=",   "GPUPROF_SHIM=",     "GPUPROF_USER_PACKAGES=", "GPUPROF_WINDOW="};
    for (char **entry = environ; *entry; entry++) {
        bool is_known = !starts_with(*entry, "GPUPROF_");
        for (size_t i = 0; i < COUNT_OF(names); i++)
            is_known |= starts_with(*entry, names[i]);
        if (!is_known)
            return *entry;
    }
    return NULL;
}

/* The recorder accepts these, so that a typing error costs no run. */
static void check_for_typos(struct readiness *readiness)
{
    const char *unknown = unknown_setting();
    struct params params = {0};
    const char *text = getenv("GPUPROF_PARAMS");
    const char *problem = text && *text ? params_parse(text, false, &params) : NULL;
    AUTO_FREE char *shown = problem ? redacted_params(text) : NULL;
    if (unknown)
        readiness_note(readiness, ASPECT_SETTINGS, HEALTH_WARNING,
                       "man gpuprof lists the settings.", "%s has no effect", unknown);
    else if (problem)
        readiness_note(readiness, ASPECT_SETTINGS, HEALTH_WARNING, "Write it as n=4096,m=300.",
                       "predict will not be able to read GPUPROF_PARAMS=%s: %s", shown, problem);
}

static void check_settings(struct readiness *readiness)
{
    struct probe settings = probe_run("settings");
    if (!note_probe(readiness, ASPECT_SETTINGS, &settings, HEALTH_FAILED,
                    "Correct it, or unset it."))
        return;
    check_for_typos(readiness);
    struct probe output = probe_run("output");
    note_probe(readiness, ASPECT_OUTPUT, &output, HEALTH_FAILED,
               "Point GPUPROF_OUTPUT, or record's -o, into a folder that you can write to.");
}

static void check_stacks(struct readiness *readiness)
{
    struct probe stacks = probe_run("stacks");
    note_probe(readiness, ASPECT_STACKS, &stacks, HEALTH_WARNING,
               "Reports will name no source lines. Debian's package is libunwind8.");
}

/* The user's settings could delay a trial or cut it short. */
static void drop_settings(void)
{
    for (char **entry = environ; *entry;) {
        if (!starts_with(*entry, "GPUPROF_") || !strchr(*entry, '=') ||
            starts_with(*entry, "GPUPROF_CUPTI=") || starts_with(*entry, "GPUPROF_SHIM=")) {
            entry++;
            continue;
        }
        AUTO_FREE char *name = format_string("%.*s", (int)strcspn(*entry, "="), *entry);
        unsetenv(name);
        entry = environ;
    }
}

static bool holds_timed_upload(const char *path)
{
    AUTO(run_release) struct run *run = access(path, F_OK) == 0 ? run_load(path, NULL) : NULL;
    if (!run)
        return false;
    bool is_there = false;
    FOR_EACH_CALL (call, run)
        is_there |= call_has_timed_work(call) &&
                    run->origins.items[call->origin].direction == DIRECTION_UPLOAD;
    return is_there;
}

static void run_trial(struct readiness *readiness, enum aspect aspect, const char *probe_name,
                      enum health otherwise, const char *remedy)
{
    AUTO_FREE char *path = format_string("%s/trial.pb", getenv("DOCTOR_FOLDER"));
    struct probe trial = probe_run(probe_name);
    if (trial.outcome == PROBE_PASSED && holds_timed_upload(path))
        readiness_note(readiness, aspect, HEALTH_OK, NULL, "an upload was recorded and timed");
    else
        readiness_note(readiness, aspect, otherwise, remedy, "%s",
                       *trial.text ? trial.text : "the upload ran, but no trace has its time");
    unlink(path);
}

/* Returns the trial that will find the same CUPTI, or NULL if there is none. */
static const char *check_cupti(struct readiness *readiness)
{
    struct probe cupti = probe_run("cupti");
    if (note_probe(readiness, ASPECT_CUPTI, &cupti, HEALTH_FAILED,
                   "CUPTI comes with the CUDA Toolkit, and as pip's nvidia-cuda-cupti. It must not "
                   "be for a newer major version of CUDA than the driver is."))
        return "record:cuda-upload";
    cupti = probe_run("python:cupti");
    if (cupti.outcome != PROBE_PASSED)
        return NULL;
    readiness_note(readiness, ASPECT_CUPTI, HEALTH_WARNING,
                   "For other programs, set GPUPROF_CUPTI to that path.",
                   "only for programs of this python3: %s", cupti.text);
    return "record:python:cuda-upload";
}

/* Only --counters needs them, so their lack is no failure. */
static void check_counters(struct readiness *readiness, const char *trial)
{
    struct probe counters =
        probe_run(strstr(trial, "python:") ? "python:" COUNTERS_PROBE : COUNTERS_PROBE);
    note_probe(readiness, ASPECT_COUNTERS, &counters, HEALTH_WARNING,
               counters.exit_status == COUNTERS_FORBIDDEN
                   ? COUNTERS_REMEDY
                   : "Everything but record --counters works without them.");
}

static void check_cuda(struct readiness *readiness)
{
    struct probe driver = probe_run("driver");
    if (!note_probe(readiness, ASPECT_DRIVER, &driver,
                    driver.outcome == PROBE_ABSENT ? HEALTH_ABSENT : HEALTH_FAILED,
                    "CUDA needs a GPU and NVIDIA's driver, 525 or later: see what nvidia-smi says. "
                    "Start a container with --gpus all; on a cluster, run this in a GPU job.") ||
        !readiness_passed(readiness, ASPECT_RECORDER))
        return;
    const char *trial = check_cupti(readiness);
    if (trial)
        run_trial(readiness, ASPECT_CUDA_TRIAL, trial, HEALTH_FAILED,
                  "Check that the GPU is free to use, and that no other profiler holds CUPTI. "
                  "GPUPROF_CUPTI can name a CUPTI of the driver's own version.");
    if (trial && readiness_passed(readiness, ASPECT_CUDA_TRIAL))
        check_counters(readiness, trial);
}

static void check_opencl(struct readiness *readiness)
{
    struct probe platforms = probe_run("opencl");
    if (note_probe(readiness, ASPECT_OPENCL, &platforms, HEALTH_ABSENT,
                   "Only OpenCL programs need it.") &&
        readiness_passed(readiness, ASPECT_RECORDER))
        run_trial(readiness, ASPECT_OPENCL_TRIAL, "record:opencl-upload", HEALTH_WARNING,
                  "OpenCL programs may not be recorded. See whether clinfo works.");
}

/* Changes this process's environment. */
static void run_checks(struct readiness *readiness, const char *scratch_folder)
{
    leave_recorder();
    check_other_tools(readiness);
    if (check_recorder(readiness)) {
        check_settings(readiness);
        check_stacks(readiness);
    }
    drop_settings();
    /* By way of a variable, because the folder's name may hold a %. */
    setenv("DOCTOR_FOLDER", scratch_folder, true);
    setenv("GPUPROF_OUTPUT", "/%q{DOCTOR_FOLDER}/trial.pb", true);
    check_cuda(readiness);
    check_opencl(readiness);
}

int doctor_main(const struct arguments *arguments)
{
    if (arguments->probe)
        return probe_main(arguments->probe);
    if (arguments->operands.count) {
        complain("doctor takes no arguments, but was given %s", arguments->operands.items[0]);
        return EXIT_BAD_INPUT;
    }
    AUTO(readiness_destroy) struct readiness readiness = {0};
    const char *scratch_folder = probes_start();
    if (!scratch_folder)
        return EXIT_BAD_INPUT;
    run_checks(&readiness, scratch_folder);
    probes_finish();
    show_view(doctor_view(&readiness), !arguments->json);
    if (arguments->json)
        json_print(json_doctor(&readiness));
    return readiness_is_healthy(&readiness) ? EXIT_SUCCESS : EXIT_FAILURE;
}

#include "analyzer/findings/host_roles.h"

#include <fnmatch.h>

#include "analyzer/run/stack.h"

/* Extended shell patterns for a library's level. One that is NULL fits anything. The place is a
 * Python file, or a binary's name. */
static const struct {
    enum host_job job;
    const char *place, *function;
} jobs[] = {
    {JOB_READS, "lib@(c.so|c-2|pthread|z.so|stdc++)*",
     "*(_|GI_|IO_|libc_|isoc99_|isoc23_)@(read|pread|readv|preadv|fread|fgets|getline|getdelim|"
     "fscanf|gzread|gzfread|gzgets)*(64|v2|_chk|_unlocked|_nocancel)?(@*)"},
    {JOB_READS, NULL, "@(std::@(istream|basic_istream<*)::read|std::getline|cv::imread)*"},
    {JOB_READS, NULL,
     "@(H5Dread|nc_get_var*|av_read_frame|avcodec_receive_frame|png_read_*|"
     "jpeg_read_scanlines|TIFFRead*|sf_read*|fits_read_*)"},
    {JOB_READS, "*/PIL/*", "?(*.)@(open|load)"},
    {JOB_READS, "*/numpy/lib/*npyio*", "?(*.)@(load|loadtxt|genfromtxt|__getitem__)"},
    {JOB_READS, "*/@(pandas/io|pyarrow|imageio|tifffile|torchvision/io|torchaudio)/*",
     "?(*.)@(read*|imread|decode_*|load)"},
    {JOB_READS, "*/@(h5py|zarr|datasets|decord)/*", "?(*.)@(__getitem__|__iter__|get_batch)"},
    {JOB_READS, "*/@(soundfile|gzip|bz2|lzma|tarfile|zipfile).py", "?(*.)@(read|readline|next)"},
    {JOB_READS, "*/@(json/__init__|torch/serialization).py", "load"},
    {JOB_READS, "*/@(webdataset|grain)/*", "?(*.)@(__next__|__iter__|iterator)"},
    {JOB_READS, "*/tensorflow/python/data/*", "?(*.)__next__"},
    {JOB_WRITES, "lib@(c.so|c-2|pthread|z.so|stdc++)*",
     "*(_|GI_|IO_|libc_)@(write|pwrite|writev|pwritev|fwrite|fprintf|fputs|fflush|fsync|fdatasync|"
     "gzwrite)*(64|v2|_chk|_unlocked|_nocancel)?(@*)"},
    {JOB_WRITES, NULL, "@(std::@(ostream|basic_ostream<*)::write|cv::imwrite)*"},
    {JOB_WRITES, NULL, "@(H5Dwrite|nc_put_var*|av_*write_frame|png_write_*|jpeg_write_scanlines)"},
    {JOB_WRITES, "*/@(PIL|numpy/lib|imageio|tifffile)/*", "?(*.)@(save*|imwrite)"},
    {JOB_WRITES, "*/@(json/__init__|torch/serialization).py", "@(dump|save)"},
    {JOB_FETCHES, "*torch/utils/data/_utils/fetch.py", NULL},
    {JOB_FETCHES, NULL, "enumerate(DataLoader)#_SingleProcess*"},
    {JOB_AWAITS_WORKERS, "*torch*/*dataloader.py", "*_get_data"},
    {JOB_AWAITS_WORKERS, NULL, "enumerate(DataLoader)#_MultiProcessing*"},
    {JOB_COMMUNICATES, "@(lib@(mpi|ucp|ucx|fabric|nccl|nvshmem|cufile)*|*torch/distributed/*)",
     NULL},
};

struct host_roles {
    const struct run *run;
    struct interner gpu_functions, names, frames;
    ARRAY(enum host_job) jobs;     /* by name */
    ARRAY(struct host_role) known; /* by frame */
    bool fetches_on_gpu;
};

static bool fits(const char *pattern, const char *text)
{
    return !pattern || (text && fnmatch(pattern, text, FNM_EXTMATCH) == 0);
}

static enum host_job job_at(struct host_roles *roles, const struct module *module,
                            const struct position *position)
{
    const char *key[] = {module ? module->name : position->file, position->function};
    uint32_t name = intern(&roles->names, (const void *)key, sizeof key);
    if (name == roles->jobs.count) {
        APPEND(roles->jobs) = JOB_NONE;
        for (size_t i = 0; i < COUNT_OF(jobs); i++) {
            if (fits(jobs[i].place, key[0]) && fits(jobs[i].function, key[1]))
                LAST(roles->jobs) = jobs[i].job;
        }
    }
    return roles->jobs.items[name];
}

enum host_job loaders_job(const struct run *run)
{
    enum host_job job = JOB_NONE;
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        if (jobs[i].job != JOB_FETCHES && jobs[i].job != JOB_AWAITS_WORKERS)
            continue;
        FOR_EACH (position, run->positions) {
            if (jobs[i].job > job && fits(jobs[i].place, position->file) &&
                fits(jobs[i].function, position->function))
                job = jobs[i].job;
        }
    }
    return job;
}

/* A function without a name cannot be told from any other. */
static bool leads_to_gpu(const struct host_roles *roles, const struct position *position)
{
    const char *key[] = {position->function, position->file};
    return !position->function ||
           interner_find(&roles->gpu_functions, (const void *)key, sizeof key) != NONE;
}

static void note_gpu_frame(struct host_roles *roles, const struct frame *frame)
{
    const struct run *run = roles->run;
    for (uint32_t i = 0; i < frame->position_count; i++) {
        const struct position *position = &run->positions.items[frame->first_position + i];
        const char *key[] = {position->function, position->file};
        intern(&roles->gpu_functions, (const void *)key, sizeof key);
        if (frame->module == NONE)
            roles->fetches_on_gpu |= job_at(roles, NULL, position) == JOB_FETCHES;
    }
}

struct host_roles *host_roles_create(const struct run *run)
{
    struct host_roles *roles = allocate(1, sizeof *roles);
    roles->run = run;
    AUTO_FREE bool *is_seen = allocate(run->frames.count, sizeof *is_seen);
    FOR_EACH (origin, run->origins) {
        if (!is_device_work(origin->operation))
            continue;
        for (uint32_t at = origin->frame; at != NONE && !is_seen[at];
             at = run->frames.items[at].caller) {
            is_seen[at] = true;
            note_gpu_frame(roles, &run->frames.items[at]);
        }
    }
    return roles;
}

void host_roles_destroy(struct host_roles *roles)
{
    interner_destroy(&roles->gpu_functions);
    interner_destroy(&roles->names);
    interner_destroy(&roles->frames);
    free(roles->jobs.items);
    free(roles->known.items);
    free(roles);
}

/* The interpreter's own levels, and the C library's, lie between a script and anything. */
static enum host_callee_kind find_callee(const struct run *run, uint32_t frame)
{
    enum host_callee_kind kind = CALLS_NOTHING;
    for (struct stack_walk walk = stack_walk_from(run, frame);
         stack_next(&walk) && !(walk.is_users && !walk.module);) {
        const char *place = walk.module ? walk.module->path : walk.position.file;
        if (place && !(walk.module && module_is_interpreter(walk.module)) &&
            !fits("*/libc[.-]*", place))
            kind = fits("*/numpy/random/*", place)             ? CALLS_RANDOM
                   : fits("*/scipy/io/*", place)               ? CALLS_OTHER_CODE
                   : fits("*/@(numpy|scipy)?(.libs)/*", place) ? CALLS_ARRAYS
                                                               : CALLS_OTHER_CODE;
    }
    return kind;
}

/* Levels outside the caller's are those of the whole loop, and say nothing of this sample. */
static struct host_role find_role(struct host_roles *roles, uint32_t frame)
{
    struct host_role role = {.callee = find_callee(roles->run, frame)};
    bool has_index = false;
    for (struct stack_walk walk = stack_walk_from(roles->run, frame); stack_next(&walk);) {
        enum host_job job = job_at(roles, walk.module, &walk.position);
        if (job > role.job && (!walk.is_users || !walk.position.file)) {
            role.job = job;
            role.is_indexed = has_index;
        }
        has_index |= fits("?(*.)__getitem?(s)__", walk.position.function);
        if (!walk.is_users || job != JOB_NONE)
            continue;
        if (leads_to_gpu(roles, &walk.position)) {
            role.caller = walk.position;
            break;
        }
        role.branch = walk.position.function;
    }
    return role;
}

struct host_role host_role_of(struct host_roles *roles, uint32_t frame)
{
    if (frame == NONE || host_function_of(&roles->run->sampled, frame)->kind != HOST_CODE)
        return (struct host_role){0};
    uint32_t index = intern(&roles->frames, &frame, sizeof frame);
    if (index == roles->known.count)
        APPEND(roles->known) = find_role(roles, frame);
    return roles->known.items[index];
}

bool host_roles_fetch_on_gpu(const struct host_roles *roles)
{
    return roles->fetches_on_gpu;
}

#include "shim/cuda/libraries.h"

#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "shim/process/message.h"
#include "shim/process/modules.h"
#include "shim/process/process.h"
#include "shim/process/settings.h"

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 13 };
enum { CUPTI_VERSION_12_0 = 18, CUPTI_VERSION_13_0 = 130000, CUPTI_VERSION_14_0 = 140000 };

struct cuda_libraries cuda;

struct search {
    void *library;
    char tried[2048];
};

void *loaded_driver(void)
{
    return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
}

__attribute__((format(printf, 2, 3))) static void try_path(struct search *search,
                                                           const char *format, ...)
{
    if (search->library)
        return;
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    search->library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    size_t used = strlen(search->tried);
    if (snprintf(search->tried + used, sizeof search->tried - used, "%s%s", used ? ", " : "",
                 path) < 0)
        search->tried[used] = '\0';
}

static const char *const package_folders[] = {"/site-packages/", "/dist-packages/"};
enum { PACKAGE_FOLDER_COUNT = sizeof package_folders / sizeof *package_folders };

static void try_wheels(struct search *search, const char *parent, const char *packages, int major)
{
    try_path(search, "%s%snvidia/cu%d/lib/libcupti.so.%d", parent, packages, major, major);
    try_path(search, "%s%snvidia/cuda_cupti/lib/libcupti.so.%d", parent, packages, major);
}

/* A framework that is imported later must find the CUPTI that it was installed with. */
static void try_python_packages(struct search *search, int major)
{
    for (size_t i = 0; i < PACKAGE_FOLDER_COUNT; i++) {
        char parent[PATH_MAX];
        if (!module_name_containing(package_folders[i], parent))
            continue;
        *strstr(parent, package_folders[i]) = '\0';
        try_wheels(search, parent, package_folders[i], major);
    }
}

/* pip puts the recorder in an environment's lib/, whose packages then serve any program. */
static void try_own_environment(struct search *search, int major)
{
    char folder[PATH_MAX];
    int length = (int)(basename(process.shim_path) - process.shim_path);
    snprintf(folder, sizeof folder, "%.*s", length, process.shim_path);
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (strncmp(entry->d_name, "python3", strlen("python3")) != 0)
            continue;
        snprintf(folder + length, sizeof folder - (size_t)length, "%s", entry->d_name);
        for (size_t i = 0; i < PACKAGE_FOLDER_COUNT; i++)
            try_wheels(search, folder, package_folders[i], major);
    }
    closedir(entries);
}

static void try_loader_path(struct search *search, int major)
{
    try_path(search, "libcupti.so.%d", major);
}

static void try_toolkit(struct search *search, int major)
{
    const char *home = setting("CUDA_HOME") ? setting("CUDA_HOME") : "/usr/local/cuda";
    try_path(search, "%s/extras/CUPTI/lib64/libcupti.so.%d", home, major);
    try_path(search, "%s/lib64/libcupti.so.%d", home, major);
}

static void *search_for_cupti(void)
{
    static void (*const places[])(struct search *, int) = {try_python_packages, try_loader_path,
                                                           try_toolkit, try_own_environment};
    /* A CUPTI works with its own major version of the driver, and with later ones. */
    int newest = cuda.driver_version / 1000 > OLDEST_MAJOR ? NEWEST_MAJOR : OLDEST_MAJOR;
    struct search search = {0};
    for (size_t place = 0; place < sizeof places / sizeof *places; place++) {
        for (int major = newest; major >= OLDEST_MAJOR; major--)
            places[place](&search, major);
    }
    if (!search.library)
        refuse("no CUPTI found; set GPUPROF_CUPTI to its path. Tried %s", search.tried);
    return search.library;
}

static void *open_cupti(void)
{
    char mapped[PATH_MAX];
    /* Python wheels add a hash to the names of the libraries that they bundle. */
    bool is_mapped = module_name_containing("/libcupti.so", mapped) ||
                     module_name_containing("/libcupti-", mapped);
    const char *path = is_mapped ? mapped : setting("GPUPROF_CUPTI");
    if (!path)
        return search_for_cupti();
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        refuse("cannot load %s: %s", is_mapped ? "the program's CUPTI" : "GPUPROF_CUPTI",
               dlerror());
    return library;
}

/* Where the driver withholds this table, every function of CUPTI 13.2 reports the error through
 * another that fails likewise, until the stack overflows. CUPTI 12.1 to 13.3 all hold this id. */
static bool driver_serves_cupti(void)
{
    static const CUuuid table_id = {
        "\x7c\xb6\x3f\x9b\x9c\xa4\x8e\x42\xa4\x84\xbe\xb6\x6e\x6a\xed\x7f"};
    const void *table = NULL;
    return cuda.cuGetExportTable(&table, &table_id) == CUDA_SUCCESS && table;
}

static bool load_driver(void)
{
    void *driver = loaded_driver();
    if (!driver)
        return refuse("the CUDA driver, libcuda.so.1, is not loaded");
#define REQUIRE_OF_DRIVER(name)                                                                    \
    if (!LOAD_SYMBOL(cuda, driver, name))                                                          \
        return refuse("this is not NVIDIA's CUDA driver: %s", dlerror());
    DRIVER_FUNCTIONS(REQUIRE_OF_DRIVER)
    (void)LOAD_SYMBOL(cuda, driver, cuCtxFromGreenCtx);
    if (cuda.cuDriverGetVersion(&cuda.driver_version) != CUDA_SUCCESS || !driver_serves_cupti())
        return refuse("this libcuda.so.1 does not serve CUPTI: it is a stub, or too old");
    return true;
}

static bool check_cupti_version(void)
{
    CUptiResult result = cuda.cuptiGetVersion(&cuda.cupti_version);
    if (result != CUPTI_SUCCESS)
        return refuse("CUPTI could not give its version: error %d", result);
    if (cuda.cupti_version < CUPTI_VERSION_12_0 || cuda.cupti_version >= CUPTI_VERSION_14_0)
        return refuse("CUPTI's API version is %u, which is not that of CUDA 12 or 13",
                      cuda.cupti_version);
    int major = cuda.cupti_version < CUPTI_VERSION_13_0 ? OLDEST_MAJOR : NEWEST_MAJOR;
    if (cuda.driver_version / 1000 < major)
        return refuse("CUPTI %d needs a newer driver than this one, which is for CUDA %d.%d", major,
                      cuda.driver_version / 1000, cuda.driver_version % 1000 / 10);
    return true;
}

bool libraries_load(void)
{
    void *cupti = load_driver() ? open_cupti() : NULL;
    if (!cupti)
        return false;
#define REQUIRE(name)                                                                              \
    if (!LOAD_SYMBOL(cuda, cupti, name))                                                           \
        return refuse("this is not CUPTI 12 or 13: %s", dlerror());
    CUPTI_FUNCTIONS(REQUIRE)
    return check_cupti_version();
}

bool cupti_succeeded(CUptiResult result, const char *what)
{
    if (result == CUPTI_SUCCESS)
        return true;
    const char *reason = "an unknown error";
    cuda.cuptiGetResultString(result, &reason);
    return refuse("CUPTI could not %s: %s", what, reason);
}

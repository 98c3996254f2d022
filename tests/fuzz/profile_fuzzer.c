/* Fuzzes the reader of machine profiles. One that is accepted must give usable prices and rates. */
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/base/memory.h"
#include "analyzer/input/machine_profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_sound(const struct machine_profile *profile)
{
    bool ok = true;
    for (enum price price = 0; price < PRICE_COUNT; price++) {
        for (int bits = 0; profile->curves[price].count && bits < 40; bits += 3)
            ok &= curve_ns(&profile->curves[price], exp2(bits)) >= 0;
    }
    return ok && profile->hardware.link.upload_rate >= 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("profile", 0);
    if (file < 0 || write(file, data, size) != (ssize_t)size)
        abort();
    char *path = format_string("/proc/self/fd/%d", file);
    struct machine_profile profile;
    if (machine_profile_read(path, &profile) && !is_sound(&profile))
        abort();
    hardware_read(path, &(struct hardware){0});
    free(path);
    close(file);
    return 0;
}

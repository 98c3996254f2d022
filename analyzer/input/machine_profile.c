#include "analyzer/input/machine_profile.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyzer/base/text.h"
#include "analyzer/input/bundled_profiles.h"
#include "analyzer/input/file_bytes.h"

enum { PROFILE_SCHEMA = 1, MAX_PROFILE_BYTES = 1 << 20 };

/* Calibration repeats each copy on warm buffers; a program's own differ by about this factor. */
#define PROFILE_SPREAD 1.2
#define LARGEST_FIGURE 1e15
#define LARGEST_RATE 1e18

struct reader {
    const char *path;
    struct machine_profile *profile;
};

static bool is_figure(const json_t *value)
{
    return json_is_number(value) && json_number_value(value) > 0 &&
           json_number_value(value) < LARGEST_FIGURE;
}

static bool read_points(struct reader *reader, const json_t *points, const char *key,
                        enum price price)
{
    if (!points)
        return true;
    struct curve curve = {
        .count = json_array_size(points), .source = SOURCE_PROFILE, .spread = PROFILE_SPREAD};
    if (!curve.count || curve.count > MAX_CURVE_POINTS)
        return complain("%s: %s must have a list of 1 to %d points", reader->path, key,
                        MAX_CURVE_POINTS);
    for (size_t i = 0; i < curve.count; i++) {
        const json_t *point = json_array_get(points, i);
        const json_t *bytes = json_object_get(point, "bytes"), *ns = json_object_get(point, "ns");
        const json_t *undo_ns = json_object_get(point, "undo_ns");
        if (!is_figure(bytes) || !is_figure(ns) || (undo_ns && !is_figure(undo_ns)))
            return complain("%s: point %zu of %s needs bytes and times above 0", reader->path,
                            i + 1, key);
        curve.points[i] = (struct point){json_number_value(bytes),
                                         json_number_value(ns) + json_number_value(undo_ns)};
        if (i && curve.points[i].amount <= curve.points[i - 1].amount)
            return complain("%s: the points of %s must rise in size", reader->path, key);
    }
    reader->profile->curves[price] = curve;
    reader->profile->has_prices = true;
    return true;
}

static bool has_text(const json_t *object, const char *key, const char *text)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value && strcmp(value, text) == 0;
}

static bool read_copies(struct reader *reader, const json_t *copies)
{
    static const struct {
        const char *direction, *memory, *name;
    } kinds[] = {[PRICE_PAGEABLE_UPLOAD] = {"upload", "pageable", "pageable upload"},
                 [PRICE_PINNED_UPLOAD] = {"upload", "pinned", "pinned upload"},
                 [PRICE_PAGEABLE_DOWNLOAD] = {"download", "pageable", "pageable download"},
                 [PRICE_PINNED_DOWNLOAD] = {"download", "pinned", "pinned download"},
                 [PRICE_DEVICE_COPY] = {"on_device", "device", "copy within the device"}};
    if (copies && !json_is_array(copies))
        return complain("%s: copies must be a list", reader->path);
    for (size_t i = 0; i < json_array_size(copies); i++) {
        const json_t *copy = json_array_get(copies, i);
        for (enum price price = 0; price < COUNT_OF(kinds); price++) {
            if (has_text(copy, "direction", kinds[price].direction) &&
                has_text(copy, "memory", kinds[price].memory) &&
                !read_points(reader, json_object_get(copy, "points"), kinds[price].name, price))
                return false;
        }
    }
    return true;
}

/* Leaves `*figure` alone if the key is missing. */
static bool read_figure(const struct reader *reader, const json_t *object, const char *key,
                        double *figure)
{
    const json_t *value = json_object_get(object, key);
    if (value && !is_figure(value))
        return complain("%s: %s must be a number above 0", reader->path, key);
    *figure = value ? json_number_value(value) : *figure;
    return true;
}

static bool read_unit_prices(struct reader *reader, const json_t *json)
{
    const json_t *launch = json_object_get(json, "launch");
    const json_t *host = json_object_get(json, "host");
    double page_bytes = 4096;
    if (!read_figure(reader, host, "page_bytes", &page_bytes))
        return false;
    const struct {
        const json_t *object;
        const char *key;
        enum price price;
        double units; /* that the figure is the time of; 0 if it is a rate */
    } figures[] = {{json, "async_copy_call_ns", PRICE_ASYNC_CALL, 1},
                   {launch, "call_ns", PRICE_LAUNCH_CALL, 1},
                   {launch, "graph_node_ns", PRICE_GRAPH_NODE, 1},
                   {launch, "instantiate_node_ns", PRICE_INSTANTIATE_NODE, 1},
                   {host, "first_touch_page_ns", PRICE_TOUCH, page_bytes},
                   {host, "release_page_ns", PRICE_UNMAP, page_bytes},
                   {host, "memcpy_bytes_per_second", PRICE_HOST_COPY, 0}};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double figure = 0;
        if (!read_figure(reader, figures[i].object, figures[i].key, &figure))
            return false;
        if (figure == 0)
            continue;
        double unit_ns = ratio_or(figure, figures[i].units, 1e9 / figure);
        reader->profile->curves[figures[i].price] =
            curve_line(0, unit_ns, SOURCE_PROFILE, PROFILE_SPREAD);
        reader->profile->has_prices = true;
    }
    return true;
}

static bool read_hardware(const char *name, const json_t *json, struct hardware *hardware)
{
    struct card *card = &hardware->card;
    const struct {
        const char *object, *key;
        double *figure;
    } figures[] = {
        {"device", "compute_major", &card->compute_major},
        {"device", "compute_minor", &card->compute_minor},
        {"device", "multiprocessors", &card->multiprocessors},
        {"device", "clock_khz", &card->clock_khz},
        {"device", "shared_bytes_per_multiprocessor", &card->shared_bytes_per_multiprocessor},
        {"device", "l2_bytes", &card->l2_bytes},
        {"device", "memory_bytes", &card->memory_bytes},
        {"device", "memory_bytes_per_second", &card->rated_memory_rate},
        {"throughput", "l2_bytes_per_second", &card->l2_rate},
        {"throughput", "memory_bytes_per_second", &card->rates[BOUND_MEMORY]},
        {"throughput", "int32_ops_per_second", &card->rates[BOUND_INT32]},
        {"throughput", "int64_ops_per_second", &card->rates[BOUND_INT64]},
        {"throughput", "fp16_ops_per_second", &card->rates[BOUND_FP16]},
        {"throughput", "fp32_ops_per_second", &card->rates[BOUND_FP32]},
        {"throughput", "fp64_ops_per_second", &card->rates[BOUND_FP64]},
        {"link", "generation_max", &hardware->link.generation},
        {"link", "width_max", &hardware->link.width},
        {"link", "generation_loaded", &hardware->link.generation},
        {"link", "width_loaded", &hardware->link.width}};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const json_t *value =
            json_object_get(json_object_get(json, figures[i].object), figures[i].key);
        double figure = json_number_value(value);
        if (value &&
            (!json_is_number(value) || (figure != 0 && figure < 1) || figure > LARGEST_RATE))
            return complain("%s: %s.%s must be a number from 1 to 1e18, or 0 if it is unknown",
                            name, figures[i].object, figures[i].key);
        *figures[i].figure = figure > 0 ? figure : *figures[i].figure;
    }
    return true;
}

static bool read_json(const char *name, const json_t *json, struct machine_profile *profile)
{
    const json_t *schema = json_object_get(json, "schema"),
                 *device = json_object_get(json, "device");
    const char *card_name = json_string_value(json_object_get(device, "name"));
    *profile = (struct machine_profile){
        .hardware.card.is_measured = !json_is_string(json_object_get(json, "source")) ||
                                     has_text(json, "source", "measured"),
        .has_schema = json_is_number(schema),
        .has_rates = json_is_object(json_object_get(json, "throughput")),
        .names_card = card_name != NULL,
        .is_data_sheet = has_text(json, "source", "data sheet")};
    card_set_name(&profile->hardware.card, card_name ? card_name : device ? "an unnamed GPU" : "");
    if (profile->has_schema && json_number_value(schema) != PROFILE_SCHEMA)
        return complain("%s has schema %g, and this gpuanalyze reads schema %d", name,
                        json_number_value(schema), PROFILE_SCHEMA);
    struct reader reader = {name, profile};
    if (!read_copies(&reader, json_object_get(json, "copies")) ||
        !read_points(&reader, json_object_get(json, "registration"), "registration",
                     PRICE_REGISTER) ||
        !read_points(&reader, json_object_get(json, "pinned_allocation"), "pinned_allocation",
                     PRICE_ALLOCATE_PINNED) ||
        !read_unit_prices(&reader, json) || !read_hardware(name, json, &profile->hardware))
        return false;
    struct link *link = &profile->hardware.link;
    link->is_measured =
        profile->curves[PRICE_PINNED_UPLOAD].count && profile->curves[PRICE_PINNED_DOWNLOAD].count;
    link->upload_rate = link->download_rate =
        link_rate(round_i64(link->generation), round_i64(link->width));
    if (link->is_measured)
        link_take_rates(link, profile->curves);
    return true;
}

static bool read_text(const char *name, const char *text, size_t size,
                      struct machine_profile *profile)
{
    if (!size || size > MAX_PROFILE_BYTES)
        return complain("%s is no machine profile: it is %s", name, size ? "over 1 MiB" : "empty");
    size_t mark_bytes = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t error;
    json_t *json = json_loadb(text + mark_bytes, size - mark_bytes, JSON_REJECT_DUPLICATES, &error);
    bool ok = json ? read_json(name, json, profile)
                   : complain("%s is not JSON in UTF-8: line %d: %s", name, error.line, error.text);
    json_decref(json);
    profile->text_hash = XXH3_64bits(text, size);
    return ok;
}

static const char *bundled_json(const char *name)
{
    const struct bundled_profile *bundled = bundled_profiles;
    while (bundled->name && strcasecmp(bundled->name, name) != 0)
        bundled++;
    return bundled->json;
}

static bool read_named(const char *name, struct machine_profile *profile)
{
    const char *json = bundled_json(name);
    if (json)
        return read_text(name, json, strlen(json), profile);
    struct stat status;
    if (stat(name, &status) != 0)
        return complain("%s: %s, and no bundled profile has that name", name, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return complain("%s: not a regular file; save the machine profile to one first", name);
    AUTO(file_bytes_close) struct file_bytes file = {0};
    return file_bytes_open(name, &file) &&
           read_text(name, (const char *)file.data, file.size, profile);
}

bool machine_profile_read(const char *name, struct machine_profile *profile)
{
    if (!read_named(name, profile))
        return false;
    bool has_figures = profile->has_prices || profile->has_rates;
    if (!has_figures && profile->is_data_sheet)
        return complain(
            "%s describes only a link, but --machine needs a card's rates or the timings that "
            "gpuprof-calibrate measures. To predict for that link, use predict --target",
            name);
    return (has_figures && profile->has_schema) ||
           complain("%s is no machine profile: it has no %s; gpuprof-calibrate writes one", name,
                    profile->has_prices ? "schema" : "measurements");
}

bool hardware_read(const char *name, struct hardware *hardware)
{
    struct machine_profile profile = {0};
    const struct hardware *read = &profile.hardware;
    if (!bundled_json(name) && access(name, F_OK) != 0) {
        complain("--target %s: there is no such file or bundled profile. These are bundled:", name);
        for (const struct bundled_profile *bundled = bundled_profiles;
             bundled->name && read_named(bundled->name, &profile); bundled++)
            complain("  %-16s %s (%s)", bundled->name,
                     read->card.multiprocessors > 0 ? read->card.name : "a link alone",
                     read->card.is_measured ? "measured" : "data sheet");
        return false;
    }
    if (!read_named(name, &profile))
        return false;
    if (read->card.multiprocessors > 0)
        hardware->card = read->card;
    else if (*read->card.name && read->link.upload_rate > 0)
        complain("%s does not describe its GPU (device.multiprocessors), so only its link is used",
                 name);
    if (read->link.upload_rate > 0)
        hardware->link = read->link;
    return read->card.multiprocessors > 0 || read->link.upload_rate > 0 ||
           complain("%s describes neither a GPU (device.multiprocessors) nor a link; "
                    "gpuprof-calibrate writes a profile that does",
                    name);
}

struct machine_profile bundled_machine(const char *device, bool best_measured)
{
    struct machine_profile best = {0}, profile = {0};
    for (const struct bundled_profile *bundled = bundled_profiles; bundled->name; bundled++) {
        /* Most are of other cards, and need not be parsed. */
        if ((device && !strstr(bundled->json, device)) || !read_named(bundled->name, &profile))
            continue;
        const struct card *card = &profile.hardware.card;
        if ((!device || strcmp(card->name, device) == 0) &&
            (best.hardware.card.multiprocessors == 0 || card->is_measured == best_measured))
            best = profile;
    }
    return best;
}

#include "analyzer/findings/machine.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "analyzer/input/bundled_profiles.h"
#include "analyzer/input/file_bytes.h"

enum { PROFILE_SCHEMA = 1, MAX_PROFILE_BYTES = 1 << 20 };

/* Calibration repeats each copy on warm buffers; a program's own differ by about this factor. */
#define PROFILE_SPREAD 1.2
#define LARGEST_FIGURE 1e15

struct reader {
    const char *path;
    struct costs *costs;
    size_t prices_read;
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
    reader->costs->curves[price] = curve;
    reader->prices_read++;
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
        const char *direction, *memory;
    } kinds[] = {[PRICE_PAGEABLE_UPLOAD] = {"upload", "pageable"},
                 [PRICE_PINNED_UPLOAD] = {"upload", "pinned"},
                 [PRICE_PAGEABLE_DOWNLOAD] = {"download", "pageable"},
                 [PRICE_PINNED_DOWNLOAD] = {"download", "pinned"},
                 [PRICE_DEVICE_COPY] = {"on_device", "device"}};
    if (copies && !json_is_array(copies))
        return complain("%s: copies must be a list", reader->path);
    for (size_t i = 0; i < json_array_size(copies); i++) {
        const json_t *copy = json_array_get(copies, i);
        for (enum price price = 0; price < COUNT_OF(kinds); price++) {
            if (has_text(copy, "direction", kinds[price].direction) &&
                has_text(copy, "memory", kinds[price].memory) &&
                !read_points(reader, json_object_get(copy, "points"), price_name(price), price))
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

static bool read_unit_prices(struct reader *reader, const json_t *profile)
{
    const json_t *launch = json_object_get(profile, "launch");
    const json_t *host = json_object_get(profile, "host");
    struct costs *costs = reader->costs;
    if (!read_figure(reader, host, "page_bytes", &costs->page_bytes))
        return false;
    const struct {
        const json_t *object;
        const char *key;
        enum price price;
        double units; /* that the figure is the time of; 0 if it is a rate */
    } figures[] = {{profile, "async_copy_call_ns", PRICE_ASYNC_CALL, 1},
                   {launch, "call_ns", PRICE_LAUNCH_CALL, 1},
                   {launch, "graph_node_ns", PRICE_GRAPH_NODE, 1},
                   {launch, "instantiate_node_ns", PRICE_INSTANTIATE_NODE, 1},
                   {host, "first_touch_page_ns", PRICE_TOUCH, costs->page_bytes},
                   {host, "release_page_ns", PRICE_UNMAP, costs->page_bytes},
                   {host, "memcpy_bytes_per_second", PRICE_HOST_COPY, 0}};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double figure = 0;
        if (!read_figure(reader, figures[i].object, figures[i].key, &figure))
            return false;
        if (figure == 0)
            continue;
        double unit_ns = ratio_or(figure, figures[i].units, 1e9 / figure);
        costs->curves[figures[i].price] = curve_line(0, unit_ns, SOURCE_PROFILE, PROFILE_SPREAD);
        reader->prices_read++;
    }
    return true;
}

bool machine_read_prices(const char *path, const json_t *profile, struct costs *costs)
{
    struct reader *reader = &(struct reader){.path = path, .costs = costs};
    const json_t *schema = json_object_get(profile, "schema");
    if (!read_copies(reader, json_object_get(profile, "copies")) ||
        !read_points(reader, json_object_get(profile, "registration"), "registration",
                     PRICE_REGISTER) ||
        !read_points(reader, json_object_get(profile, "pinned_allocation"), "pinned_allocation",
                     PRICE_ALLOCATE_PINNED) ||
        !read_unit_prices(reader, profile))
        return false;
    bool has_rates = json_is_object(json_object_get(profile, "throughput"));
    if (!reader->prices_read && !has_rates && has_text(profile, "source", "data sheet"))
        return complain("%s describes only a link, but --machine needs a card's rates or the "
                        "timings that gpuprof-calibrate measures. To predict for that link, use "
                        "predict --target",
                        path);
    costs->profile_lacks_prices = !reader->prices_read;
    if (!json_is_number(schema) || (!reader->prices_read && !has_rates))
        return complain("%s is no machine profile: it has no %s; gpuprof-calibrate writes one",
                        reader->path, reader->prices_read ? "schema" : "measurements");
    const char *name =
        json_string_value(json_object_get(json_object_get(profile, "device"), "name"));
    reader->costs->profiled_device = name ? printable(name, strlen(name)) : NULL;
    return true;
}

json_t *machine_parse(const char *path, const void *text, size_t size)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (!size || size > MAX_PROFILE_BYTES) {
        complain("%s is no machine profile: it is %s", path, size ? "over 1 MiB" : "empty");
        return NULL;
    }
    size_t skipped = size >= 3 && memcmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    json_error_t error;
    json_t *profile =
        json_loadb((const char *)text + skipped, size - skipped, JSON_REJECT_DUPLICATES, &error);
    if (!profile)
        complain("%s is not JSON in UTF-8: line %d: %s", path, error.line, error.text);
    const json_t *schema = json_object_get(profile, "schema");
    if (!json_is_number(schema) || json_number_value(schema) == PROFILE_SCHEMA)
        return profile;
    complain("%s has schema %g, and this gpuanalyze reads schema %d", path,
             json_number_value(schema), PROFILE_SCHEMA);
    json_decref(profile);
    return NULL;
}

/* A pipe would not do, since some commands read the profile twice. */
static bool is_regular_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return complain("%s: %s, and no bundled profile has that name", path, strerror(errno));
    return S_ISREG(status.st_mode) ||
           complain("%s: not a regular file; save the machine profile to one first", path);
}

json_t *machine_load(const char *path)
{
    for (const struct bundled_profile *bundled = bundled_profiles; bundled->name; bundled++) {
        if (strcasecmp(bundled->name, path) == 0)
            return machine_parse(path, bundled->json, strlen(bundled->json));
    }
    struct file_bytes file;
    if (!is_regular_file(path) || !file_bytes_open(path, &file))
        return NULL;
    json_t *profile = machine_parse(path, file.data, file.size);
    file_bytes_close(&file);
    return profile;
}

bool machine_read(const char *path, struct costs *costs)
{
    json_t *profile = machine_load(path);
    bool ok = profile && machine_read_prices(path, profile, costs);
    json_decref(profile);
    return ok;
}

#include "shim/hashing/content.h"

#include <pthread.h>
#include <stdlib.h>

#include "shim/base/clock.h"
#include "shim/hashing/hash_budget.h"
#include "shim/process/settings.h"

enum { SLOT_BITS = 14, KEPT_HASHES = 256 };

/* The latest copy with some samples, or to some place. */
struct sighting {
    int64_t key;
    uint32_t serial; /* of its full hash; 0 if it has none */
    hash_account account;
    bool is_valid;
};

/* Never held while memory is hashed. It guards all below, and the budget. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A newer one may push an older one out. The two directions share a cache line. */
static _Alignas(64) struct slot {
    struct sighting upload, download;
} slots[1 << SLOT_BITS];
static bool has_places;

/* The latest full hashes that wait to be compared. */
static struct full_hash *kept_hashes[KEPT_HASHES];
static uint32_t last_serial;

static bool is_hashed(const struct call_row *call)
{
    return settings.hashing != GPUPROF__HASHING__HASHING_OFF && call->bytes >= CONTENT_MIN_BYTES;
}

static bool hashes_all(void)
{
    return settings.hashing == GPUPROF__HASHING__HASHING_FULL;
}

static struct slot *slot_of(int64_t key)
{
    return &slots[(uint64_t)key * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS)];
}

static int64_t key_of_place(const void *host, int64_t bytes)
{
    return (int64_t)((uintptr_t)host ^ (uint64_t)bytes * 0xff51afd7ed558ccd);
}

static struct sighting sighting_of(const struct call_row *call, int64_t key)
{
    return (struct sighting){key, 0, hash_account_of(call->stack_id, call->bytes), true};
}

/* Takes the sighting out of the table if it has this key, and credits its line. */
static struct sighting nominate(struct sighting *sighting, int64_t key, int64_t bytes)
{
    if (!sighting->is_valid || sighting->key != key)
        return (struct sighting){0};
    struct sighting found = *sighting;
    sighting->is_valid = false;
    hash_budget_earn(found.account, bytes);
    return found;
}

static struct sighting nominate_place(const void *host, int64_t bytes)
{
    int64_t key = key_of_place(host, bytes);
    return has_places ? nominate(&slot_of(key)->download, key, bytes) : (struct sighting){0};
}

static const struct full_hash *kept_hash(const struct sighting *sighting)
{
    bool is_kept = sighting->serial && last_serial - sighting->serial < KEPT_HASHES;
    return is_kept ? kept_hashes[sighting->serial % KEPT_HASHES] : NULL;
}

/* Takes the hash. */
static void keep_hash(struct sighting *sighting, int64_t key, struct full_hash *hash)
{
    if (!sighting->is_valid || sighting->key != key) {
        free(hash);
        return;
    }
    sighting->serial = ++last_serial;
    free(kept_hashes[last_serial % KEPT_HASHES]);
    kept_hashes[last_serial % KEPT_HASHES] = hash;
}

/* Gives up the lock meanwhile. NULL if time or memory ran out. */
static struct full_hash *take_full_hash(hash_account payer, const void *host, int64_t bytes)
{
    int64_t allowed_ns = hashes_all() ? 0 : hash_budget_begin(payer, bytes);
    if (!allowed_ns && !hashes_all())
        return NULL;
    pthread_mutex_unlock(&lock);
    int64_t start_ns = now_ns(), deadline_ns = hashes_all() ? INT64_MAX : start_ns + allowed_ns;
    struct full_hash *hash = malloc(sizeof *hash);
    bool is_whole = hash && hash_in_full(host, (size_t)bytes, deadline_ns, hash);
    int64_t spent_ns = now_ns() - start_ns;
    pthread_mutex_lock(&lock);
    hash_budget_end(payer, allowed_ns, spent_ns, hash ? (int64_t)hash->hashed_bytes : 0);
    if (is_whole)
        return hash;
    free(hash);
    return NULL;
}

/* A first hash that is slower than planned leaves no time for the second, and a short run may not
 * earn another try. So large data is first timed on a piece. */
static void time_account(const struct sighting *nominee, const void *host, int64_t bytes)
{
    enum { PIECES = 16, LEAST_PIECE_BYTES = 1 << 20 };
    if (nominee->is_valid && bytes / PIECES >= LEAST_PIECE_BYTES && !hashes_all() &&
        !hash_budget_is_timed(nominee->account))
        free(take_full_hash(nominee->account, host, bytes / PIECES));
}

static int64_t compare(const struct sighting *earlier, const struct full_hash *hash)
{
    const struct full_hash *earlier_hash = kept_hash(earlier);
    if (!earlier_hash || earlier_hash->hashed_bytes != hash->hashed_bytes)
        return ABSENT;
    int64_t bytes = (int64_t)hash->hashed_bytes,
            changed_bytes = differing_bytes(earlier_hash, hash);
    if (changed_bytes > bytes / 2)
        hash_budget_back_off(earlier->account, bytes);
    return changed_bytes;
}

static void hash_upload(struct call_row *call, const void *host)
{
    int64_t key = call->content_hash, bytes = call->bytes;
    struct slot *slot = slot_of(key);
    struct sighting upload = nominate(&slot->upload, key, bytes);
    struct sighting download = nominate(&slot->download, key, bytes);
    if (!download.is_valid)
        download = nominate_place(host, bytes);
    time_account(download.is_valid ? &download : &upload, host, bytes);
    struct sighting own = slot->upload = sighting_of(call, key);

    /* A comparison was paid for when its first hash was taken. */
    const struct sighting *waiting = kept_hash(&upload)     ? &upload
                                     : kept_hash(&download) ? &download
                                                            : NULL;
    bool opens = hashes_all() || hash_budget_pay(own.account, bytes, waiting ? 1 : 2);
    if (!waiting && !opens)
        return;
    struct full_hash *hash = take_full_hash((waiting ? waiting : &own)->account, host, bytes);
    if (!hash) {
        /* The first hash is paid for, so it waits for a later upload. */
        if (kept_hash(&upload) && slot->upload.is_valid && slot->upload.key == key &&
            !slot->upload.serial)
            slot->upload.serial = upload.serial;
        return;
    }
    call->full_hash = hash->whole;
    call->changed_bytes = compare(&upload, hash);
    call->edited_bytes = compare(&download, hash);
    if (opens)
        keep_hash(&slot->upload, key, hash);
    else
        free(hash);
}

static bool open_download(const struct call_row *call, int64_t key)
{
    struct sighting own = slot_of(key)->download = sighting_of(call, key);
    return hashes_all() || hash_budget_pay(own.account, call->bytes, 2);
}

static int64_t hash_download(int64_t key, const void *host, int64_t bytes)
{
    struct sighting *sighting = &slot_of(key)->download;
    struct full_hash *hash = take_full_hash(sighting->account, host, bytes);
    if (!hash)
        return ABSENT;
    int64_t whole = hash->whole;
    keep_hash(sighting, key, hash);
    return whole;
}

void content_hash_copy(struct call_row *call, const void *host, bool is_upload)
{
    if (!is_hashed(call))
        return;
    call->content_hash = sampled_hash(host, (size_t)call->bytes);
    pthread_mutex_lock(&lock);
    if (is_upload)
        hash_upload(call, host);
    else if (open_download(call, call->content_hash))
        call->full_hash = hash_download(call->content_hash, host, call->bytes);
    pthread_mutex_unlock(&lock);
    if (hashes_all())
        call->content_hash = call->full_hash;
}

bool content_expect(const struct call_row *download, const void *host)
{
    if (!is_hashed(download))
        return false;
    pthread_mutex_lock(&lock);
    has_places = true;
    bool opens = open_download(download, key_of_place(host, download->bytes));
    pthread_mutex_unlock(&lock);
    return opens;
}

void content_arrived(const void *host, int64_t bytes)
{
    pthread_mutex_lock(&lock);
    hash_download(key_of_place(host, bytes), host, bytes);
    pthread_mutex_unlock(&lock);
}

void content_note_upload(const struct call_row *upload, const void *host)
{
    if (!is_hashed(upload))
        return;
    pthread_mutex_lock(&lock);
    nominate_place(host, upload->bytes);
    pthread_mutex_unlock(&lock);
}

#include "shim/hashing/hash_budget.h"

#include "shim/base/clock.h"
#include "shim/process/process.h"

/* Of the time since the process started. Hashes are planned to take less than they may, since
 * their cost is known only afterwards. */
#define PLANNED_SHARE 0.04
#define MOST_SHARE 0.05

/* Until an account has timed a hash: on a server, XXH3 reads about 6 GB/s from memory.
 * Write-combined memory is a hundred times slower, and meets the time limit. */
#define FIRST_NS_PER_BYTE 0.17

enum {
    ACCOUNT_BITS = 10,
    /* An account saves no more than this, or one comparison: a service that has been idle for an
     * hour must not then hash for minutes. */
    MOST_SAVED_NS = 20 * NS_PER_MS,
    /* A hash may take this many times its estimate, or the time that an account can save. */
    OVERRUN = 4,
    BACK_OFF_HASHES = 16,
};

static struct account {
    double balance_ns, ns_per_byte;
    int64_t earned_until_ns, repeated_bytes; /* the clock and the total when it last earned */
} accounts[1 << ACCOUNT_BITS];

static int64_t repeated_bytes, used_ns;

static double least(double left, double right)
{
    return left < right ? left : right;
}

static double run_ns(void)
{
    return (double)(now_ns() - process.start_ns);
}

static double hash_ns(const struct account *account, int64_t bytes)
{
    return (account->ns_per_byte > 0 ? account->ns_per_byte : FIRST_NS_PER_BYTE) * (double)bytes;
}

static double at_least_saved(double ns)
{
    return ns > MOST_SAVED_NS ? ns : MOST_SAVED_NS;
}

hash_account hash_account_of(int64_t stack_id, int64_t bytes)
{
    uint64_t key = (uint64_t)stack_id << 6 | (uint64_t)__builtin_clzll((uint64_t)bytes | 1);
    return (hash_account)(key * 0x9e3779b97f4a7c15 >> (64 - ACCOUNT_BITS));
}

void hash_budget_earn(hash_account number, int64_t bytes)
{
    struct account *account = &accounts[number];
    int64_t ns = (int64_t)run_ns();
    repeated_bytes += bytes;
    double share = (double)bytes / (double)(repeated_bytes - account->repeated_bytes);
    account->balance_ns =
        least(account->balance_ns + PLANNED_SHARE * share * (double)(ns - account->earned_until_ns),
              at_least_saved(2 * hash_ns(account, bytes)));
    account->earned_until_ns = ns;
    account->repeated_bytes = repeated_bytes;
}

bool hash_budget_is_timed(hash_account number)
{
    return accounts[number].ns_per_byte > 0;
}

bool hash_budget_pay(hash_account number, int64_t bytes, int hashes)
{
    struct account *account = &accounts[number];
    double ns = hashes * hash_ns(account, bytes);
    if (ns > account->balance_ns || (double)used_ns + ns > PLANNED_SHARE * run_ns())
        return false;
    account->balance_ns -= ns;
    return true;
}

void hash_budget_back_off(hash_account number, int64_t bytes)
{
    accounts[number].balance_ns -= BACK_OFF_HASHES * hash_ns(&accounts[number], bytes);
}

int64_t hash_budget_begin(hash_account number, int64_t bytes)
{
    double expected_ns = hash_ns(&accounts[number], bytes);
    double left_ns = MOST_SHARE * run_ns() - (double)used_ns;
    if (left_ns < expected_ns)
        return 0;
    int64_t allowed_ns = (int64_t)least(left_ns, at_least_saved(OVERRUN * expected_ns));
    used_ns += allowed_ns;
    return allowed_ns;
}

void hash_budget_end(hash_account number, int64_t allowed_ns, int64_t spent_ns,
                     int64_t hashed_bytes)
{
    struct account *account = &accounts[number];
    used_ns += spent_ns - allowed_ns;
    if (!hashed_bytes)
        return;
    double expected_ns = hash_ns(account, hashed_bytes);
    account->balance_ns -= (double)spent_ns - expected_ns;
    /* One hash that lost its core must not put an end to them. */
    account->ns_per_byte = least((double)spent_ns, OVERRUN * expected_ns) / (double)hashed_bytes;
}

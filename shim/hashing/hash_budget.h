/* Decides which copies get a full hash, so that those hashes take at most a twentieth of the run.
 * Each line that repeats data earns time as the run goes on, and spends it on comparisons: so they
 * are spread over the run, and over the lines in proportion to their bytes. The caller locks. */
#ifndef GPUPROF_HASH_BUDGET_H
#define GPUPROF_HASH_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

/* The account of one stack's copies of about one size. Two may share it. */
typedef uint16_t hash_account;
hash_account hash_account_of(int64_t stack_id, int64_t bytes);

/* Samples say that a copy of this account's has come again. */
void hash_budget_earn(hash_account account, int64_t bytes);

/* Whether it knows how fast its data is hashed. Until then it goes by a guess. */
bool hash_budget_is_timed(hash_account account);

/* Pays in advance for the hashes that a comparison needs. False if there is too little. */
bool hash_budget_pay(hash_account account, int64_t bytes, int hashes);

/* Makes an account wait longer, because its data has only looked the same. */
void hash_budget_back_off(hash_account account, int64_t bytes);

/* Reserves time for a hash that starts now, and returns how much; 0 if it must not start. */
int64_t hash_budget_begin(hash_account account, int64_t bytes);

/* Follows each begin, with what that returned. A hash that ran out of time has `hashed_bytes` short
 * of its `bytes`. */
void hash_budget_end(hash_account account, int64_t allowed_ns, int64_t spent_ns,
                     int64_t hashed_bytes);

#endif

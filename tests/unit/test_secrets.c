#include "tests/unit/unit.h"

#include <fnmatch.h>

#include "analyzer/base/numbers.h"
#include "analyzer/base/redacted.h"
#include "analyzer/base/text.h"

/* Words are parted by ^, and what must be hidden stands between < and >. */
static void assert_redacted(const char *marked)
{
    char *copy = format_string("%s", marked), *rest = copy;
    struct redaction first = {0}, second = {0};
    for (const char *word; (word = strsep(&rest, "^"));) {
        char given[256], expected[256], *in = given, *out = expected;
        for (bool is_hidden = false; *word; word++) {
            if (*word == '<')
                out = stpcpy(out, REDACTED);
            if (*word == '<' || *word == '>') {
                is_hidden = *word == '<';
                continue;
            }
            *in++ = *word;
            if (!is_hidden)
                *out++ = *word;
        }
        *in = *out = '\0';
        assert_owned_string(redacted_word(&first, given), expected);
        assert_owned_string(redacted_word(&second, expected), expected);
    }
    free(copy);
}

TEST(options_and_variables_lose_their_values)
{
    assert_redacted("--token^<abc>^--n^5^--hf-token=<a b&c>^-password^<123456>^--api_key^<-X9z>");
    assert_redacted("--apiKey^<1234>^--APIKEY=<x>^--client-secret^<x y>^--passwd^<x>^--pw=<x>");
    assert_redacted("env^HF_TOKEN=<x>^PGPASSWORD=<a b>^AWS_SECRET_ACCESS_KEY=<a/b+c>^N=5");
    assert_redacted("OPENAI_API_KEY_PROD=<x>^wandb.api_key=<x>^-Ddb.password=<x>^--key2^<x>");
    assert_redacted(
        "--env=PASSWORD=<a b>^--api-keys^<a,b>^--extra=--token^<x>^--new-password=<12>");
    assert_redacted("curl^-u^me:<a b>^--user=me:<x>^-H^Authorization: <Basic eDp5>");
    assert_redacted("--header=X-Api-Key:<x>^--cookie^<a=b; c=d>");
    assert_redacted("login^<hf_aB3dE6gH9jK2mN5pQ8sT1vW4>^--id=<sk-proj-aB3dE6gH9jK2mN5pQ8>");
}

TEST(a_name_counts_however_it_is_joined)
{
    assert_redacted(
        "--dbpass^<x>^--dbpwd^<1>^--wandbkey^<x>^ROOTPW=<x>^--sshpass^<12>^--oauth=<x>");
    assert_redacted("--api-token-prod^<998877>^--password-old=<1234>^--api-keys^<12>^<34>");
    assert_redacted("--password^<-secret>^--n^5^--token^<-abc>^7^--pw^<-ab=c>");
    assert_redacted("--opts^model.api_key^<1234>^SOLVER.STEPS^5^db.password^<x>^token^<x>^6");
    assert_redacted("--api-keys^<A>^<B>^<C>^--n^5^--tokens^<A>^<B>^100^file");
    assert_redacted("--token^<password>^100^--token-list^<A>^<B>");
    assert_redacted("sh^-c^app --api-keys <A> '<B>' --opts a.api_key <x> n 5 --pw <-abc> 6");
    assert_redacted("sh^-c^app --api-keys <A> <B>\nls; app --keys <A> && ls");
}

TEST(params_keep_their_sizes)
{
    assert_owned_string(redacted_params("n=5,token=abc"), "n=5,token=***");
    assert_owned_string(redacted_params("key_prod=a,b"), "key_prod=***");
    assert_owned_string(redacted_params("token=512,key=64K,api_key=12"),
                        "token=512,key=64K,api_key=***");
}

TEST(sizes_switches_and_places_stay)
{
    assert_redacted("--max-tokens^512^--num-keys^1000^--tokens=1e6^--keys^64Ki^--max_token=2.5M");
    assert_redacted("--key-size^256^--token-count^128,256^--max-new-tokens^-1^--passes^3");
    assert_redacted("MAX_TOKENS=512^--tokens-per-batch^4096^--num_key_value_heads^8^--n-pass=2");
    assert_redacted("--tokenizer^gpt2^--monkey^x^--author^me^--token-file^/run/t^--keyframes^a");
    assert_redacted("--use-auth-token^--size^100^--no-auth^4096^--token^-n^5^--max-tokens^{n}");
    assert_redacted("python^-u^train.py^hf_model_checkpoint_directory^key^5^--password=");
    assert_redacted("--bypass^x^--lowpass^3^--monkeys^a^--npass^3^--maxkey=9^--nkeys^5^in.bin");
    assert_redacted("bench^sort_by_key^1000^token-classification^in.bin^crack_password.py^5");
    assert_redacted("--token-budget^4096^--key-bits^64^--num-passwords^1e6^--passes^3^in.bin");
    assert_redacted("sh^-c^./check_password 1000; bench reduce_by_key 5; ssh me@host:22");
    assert_redacted("max_tokens=512,n=4^http://host:8080/a?n=5^ssh://git@host/x^s3://b/key/1");
}

TEST(urls_lose_passwords_and_tokens)
{
    assert_redacted("--db=postgres://me:<p@ss/w#rd>@host:5432/db^redis://:<1234>@host");
    assert_redacted("https://<abc>@host/a@b^https://<abc:>@h^git+https://oauth2:<abc>@host/x.git");
    assert_redacted("https://h/f?n=5&access_token=<abc>&X-Amz-Signature=<0f>&sig=<a%2F>&m=6");
    assert_redacted("postgres://me:<2024/x>@db^--proxy^me:<x>@proxy:8080^me:<a@b>@tcp(db:3306)/x");
    assert_redacted("a://u:<x>@h,b://v:<y>@i^Server=h;Password=<x>;Size=5");
}

TEST(scripts_and_json_are_read_within)
{
    assert_redacted("sh^-c^TOKEN=<x> ./app --password '<a b>' --max-tokens 512 --key <a\\ b>; ls");
    assert_redacted("bash^-lc^export KEY=\"<a \\\" b>\"\n./app --token \\\n <x> 100");
    assert_redacted("sh^-c^curl -H 'Authorization: <Bearer x>' \"http://h?token=<x>\" -o 5");
    assert_redacted("sh^-c^app '--password=<a b>' --token=<a'b c'd> -u 'me:<a b>' 7");
    assert_redacted("sh^-c^sh -c \"app --token \\\"<a b>\\\" 5\" && KEY= app 6");
    assert_redacted("--config^{\"api_key\":\"<x>\",\"max_tokens\":5,\"password\": \"<a b>\"}");
    assert_redacted("python^-c^login(token='<x>'); env['HF_TOKEN'] = '<x>'; run(['--key', '<x>'])");
}

enum { TRIALS = 20000 };

static const char *pick(const char *const *choices, size_t count)
{
    return choices[(size_t)lrand48() % count];
}

#define PICK(choices) pick(choices, COUNT_OF(choices))

static void random_text(char *text, const char *letters, size_t length)
{
    for (size_t i = 0; i < length; i++)
        text[i] = letters[(size_t)lrand48() % strlen(letters)];
    text[length] = '\0';
}

/* Q stands only in secrets, at both ends and between whatever else a password may hold there. */
TEST(no_part_of_a_secret_stays_and_every_size_does)
{
    static const char *const names[] = {"token",    "hf-token",  "api_key",       "apiKey",
                                        "password", "db.passwd", "client-secret", "ACCESS_KEY",
                                        "dbpass",   "wandbkey",  "api-token-prod"};
    static const char *const sizes[] = {"max-tokens", "num_keys", "tokens", "key-size", "n"};
    static const struct {
        const char *before_name, *before_secret, *after_secret, *letters;
    } forms[] = {{"--", "^", "", "Qa1 -=:/@'\"\\;&,{}\n"},
                 {"--", "=", "", "Qa1 -=:/@'\"\\;&,{}\n"},
                 {"env^", "=", "", "Qa1 -=:/@'\"\\;&,{}\n"},
                 {"-c^app --", " '", "' && ls", "Qa1 -=:/@\"\\;&,{}\n"},
                 {"-c^", "=\"", "\" app", "Qa1 -=:/@';&,{}\n"},
                 {"-c^app --", "=", "; ls", "Qa1-=:/@,{}"},
                 {"{\"", "\": \"", "\"}", "Qa1 -=:/@';&,{}"},
                 {"https://host/?", "=", "&a=b", "Qa1-=/%+"},
                 {"--opts^a.api.", "^", "", "Qa1 -=:/@'\"\\;&,{}\n"},
                 {"--", "-file^me:", "@host", "Qa1-=/@#?%!"},
                 {"--", "-file^db://me:", "@host/db", "Qa1-=/@#?%!"}};
    srand48(1);
    for (int trial = 0; trial < TRIALS; trial++) {
        char middle[16];
        size_t form = (size_t)trial % COUNT_OF(forms);
        random_text(middle, forms[form].letters, (size_t)lrand48() % sizeof middle);
        const char *name = PICK(names), *size_name = PICK(sizes);
        char *size = format_string("%ld", lrand48() >> trial % 31);
        char *line = format_string("%s%s%sQ%sQ%s^--%s^%s", forms[form].before_name, name,
                                   forms[form].before_secret, middle, forms[form].after_secret,
                                   size_name, size);
        struct redaction redaction = {0};
        for (char *rest = line, *word; (word = strsep(&rest, "^"));) {
            char *redacted = redacted_word(&redaction, word);
            if (strchr(redacted, 'Q') || (!rest && strcmp(redacted, size) != 0))
                fail_msg("%s became %s", word, redacted);
            free(redacted);
        }
        free(line);
        free(size);
    }
}

/* The sanitizers watch the scanner's ends, which no well-formed command reaches. */
TEST(any_text_is_scanned_safely_and_only_loses_stretches)
{
    static const char *const pieces[] = {
        "--token", "key", "keys", "-u", "Bearer ", "https", "://", "@",       ":", "=",
        "\"",      "'",   "\\",   " ",  "\n",      ",",     "[",   "]",       "{", "}",
        "/",       "-",   "-c",   "5",  "e",       "\xff",  "hf_", "A1b2C3d4"};
    srand48(2);
    struct redaction redaction = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        char text[128] = "", *end = text;
        for (long left = lrand48() % 12; left > 0; left--)
            end = stpcpy(end, PICK(pieces));
        char *word = format_string("%s", text), *redacted = redacted_word(&redaction, word);
        for (char *at = redacted; *at; at++)
            *at = *at == '\\' || *at == '[' ? '?' : *at;
        if (fnmatch(redacted, word, 0) != 0)
            fail_msg("%s became %s", word, redacted);
        free(redacted);
        free(word);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_and_variables_lose_their_values),
        cmocka_unit_test(a_name_counts_however_it_is_joined),
        cmocka_unit_test(params_keep_their_sizes),
        cmocka_unit_test(sizes_switches_and_places_stay),
        cmocka_unit_test(urls_lose_passwords_and_tokens),
        cmocka_unit_test(scripts_and_json_are_read_within),
        cmocka_unit_test(no_part_of_a_secret_stays_and_every_size_does),
        cmocka_unit_test(any_text_is_scanned_safely_and_only_loses_stretches)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

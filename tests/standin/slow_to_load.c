/* A library with thread-local storage, whose relocation takes several ticks of the sampler. */

static _Thread_local int value;

static int read_value(void)
{
    return value++;
}

__attribute__((used)) static __typeof__(read_value) *choose(void)
{
    for (volatile int i = 0; i < 15000000; i++)
        continue;
    return read_value;
}

static int chosen(void) __attribute__((ifunc("choose")));
int (*const reader)(void) = chosen;

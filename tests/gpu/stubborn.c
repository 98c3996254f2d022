/* Preloaded, it makes any PyTorch profiler go on when it cannot subscribe to CUPTI, as the newer
 * ones do. The recorder does not see these functions, since it looks up CUPTI's own. */
int cuptiSubscribe(void);
int cuptiUnsubscribe(void);
int cuptiEnableCallback(void);
int cuptiEnableDomain(void);

int cuptiSubscribe(void)
{
    return 0;
}

int cuptiUnsubscribe(void)
{
    return 0;
}

int cuptiEnableCallback(void)
{
    return 0;
}

int cuptiEnableDomain(void)
{
    return 0;
}

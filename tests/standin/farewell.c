/* A shared library whose destructor calls the program back. */
void (*farewell)(void);

__attribute__((destructor)) static void leave(void)
{
    if (farewell)
        farewell();
}

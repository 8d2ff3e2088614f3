/*
 * usage: exports_scenes text TEXT | deep LEVELS | fork LEVELS | paths LEVELS
 *
 * What strains an export: TEXT as a string and a thread's name, a deep stack, the same and then
 * a second process, or 2^LEVELS paths.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa))

static volatile long sink;

/* The tests rename these two in the symbol table. */
KEEP void outer(void (*callee)(void))
{
    callee();
    sink++;
}

KEEP void inner(void)
{
    for (int i = 0; i < 1000; i++)
        sink++;
}

KEEP void descend(long levels)
{
    if (levels > 1)
        descend(levels - 1);
    sink++;
}

KEEP void right(long levels);

KEEP void left(long levels)
{
    if (levels > 1) {
        left(levels - 1);
        right(levels - 1);
    }
    sink++;
}

KEEP void right(long levels)
{
    if (levels > 1) {
        left(levels - 1);
        right(levels - 1);
    }
    sink--;
}

static inline __attribute__((always_inline)) void take_text(const char *text)
{
    prctl(PR_SET_NAME, text);
    sink = (long)strlen(text);
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    if (words[1][0] == 't') {
        take_text(words[2]);
        outer(inner);
        raise(SIGWINCH);
    } else if (words[1][0] == 'd') {
        descend(strtol(words[2], NULL, 10));
    } else if (words[1][0] == 'f') {
        descend(strtol(words[2], NULL, 10));
        if (fork() > 0)
            wait(NULL);
    } else {
        left(strtol(words[2], NULL, 10));
    }
    return 0;
}

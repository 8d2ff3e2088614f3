/* usage: children COUNT. Forks that many children in turn; each execs this and calls `step` once.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) int step(int argc)
{
    return argc + 2;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return step(argc);

    long total = 0;
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        pid_t child = fork();
        if (child == 0) {
            execl(argv[0], argv[0], NULL);
            _exit(127);
        }
        int status = 0;
        if (child < 0 || waitpid(child, &status, 0) < 0)
            return 1;
        total += WEXITSTATUS(status);
    }
    printf("%ld\n", total);
    return 0;
}

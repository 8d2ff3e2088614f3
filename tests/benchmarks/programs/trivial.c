/* Does nothing, so that tracing it is all start-up. main is long enough for uftrace to patch. */
#include <stdio.h>

int main(int argc, char **argv)
{
    return argc > 1 && puts(argv[1]) < 0;
}

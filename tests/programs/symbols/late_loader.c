/* Loads the library that it is given once it has read a line, and calls its tax_of. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    void *library = argc > 1 && getchar() != EOF ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library)
        return 1;
    int (*tax_of)(int) = dlsym(library, "tax_of");
    tax_of(100);
    puts("called");
    fflush(stdout);
    return getchar() != EOF;
}

/*
 * With LIBRARY defined, a library whose code the loader must write an address into. Without, a
 * program that loads the library named by its argument, and exits with 0 if that works.
 */
#ifdef LIBRARY
int answer = 42;

asm(".text; .globl fetch; .type fetch, @function; fetch: .cfi_startproc;"
    "xor %ecx, %ecx; movabs $answer, %rax; mov (%rax), %eax; ret;"
    ".cfi_endproc; .size fetch, . - fetch; .p2align 5");
#else
#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : 0;
    int (*fetch)(void) = library ? (int (*)(void))dlsym(library, "fetch") : 0;
    return !fetch || fetch() != 42;
}
#endif

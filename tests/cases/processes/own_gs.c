// A program that uses the GS register itself keeps it, and is traced without stubs.
//
// build: gcc -O2 -g
// options: --no-libcalls
// tree:
//   main() = 0
//     work(x = 1) = 2

#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((noinline, noipa)) int work(int x)
{
    return 2 * x;
}

int main(void)
{
    static long words[64] = {42};
    long word;
    syscall(SYS_arch_prctl, ARCH_SET_GS, words);
    work(1);
    __asm__ volatile("movq %%gs:0, %0" : "=r"(word));
    return word != 42 || words[2] != 0;
}

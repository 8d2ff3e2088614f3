/* Takes the GS base for itself. */
#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    static long block[4];
    return (int)syscall(SYS_arch_prctl, ARCH_SET_GS, block);
}

// Frames are unwound where they are skipped, even if the code that catches or calls setjmp is not
// probed and the next probed call is deeper on the stack than they were.
//
// build: g++ -O2 -g
// build: clang++ -O2 -g
// build: g++ -O2 -g -D_FORTIFY_SOURCE=2 -static
// options: -P main -P seen_*
// tree:
//   main() = 0
//     100 times:
//       seen_throw() [unwound]
//       seen_later()
//       seen_jump() [unwound]
//       seen_later()

#include <setjmp.h>

#define KEEP __attribute__((noinline, noipa))

jmp_buf back;
volatile int count;

KEEP void seen_throw()
{
    throw 1;
}
KEEP void seen_jump()
{
    // NOLINTNEXTLINE(cert-err52-cpp): it is what is tested
    longjmp(back, 1);
}
KEEP void seen_later()
{
    count++;
}

KEEP void go_deep()
{
    volatile char room[4096];
    room[0] = 1;
    seen_later();
    count += room[0];
}

KEEP void once()
{
    try {
        seen_throw();
    } catch (int) {
    }
    go_deep();
    // NOLINTNEXTLINE(cert-err52-cpp): it is what is tested
    if (!setjmp(back))
        seen_jump();
    go_deep();
}

int main()
{
    for (int i = 0; i < 100; i++)
        once();
    return 0;
}

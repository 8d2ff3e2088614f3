// gcc inlines a function's cheap test and keeps the rest as a .part. Each call is one call, whether
// it comes through the whole function or straight to the piece.
//
// build: gcc -O2 -g -fno-inline-functions-called-once
// options: --no-libcalls
// tree:
//   main() = 0
//     100 times:
//       once()
//         report
//           note(x = 1)
//           note(x = 2)
//         report
//           note(x = 1)
//           note(x = 2)
//         report

#include <stdio.h>

#define KEEP __attribute__((noinline, noipa))

volatile int notes, on = 1;

KEEP void note(int x)
{
    notes += x;
}

void report(int is_wanted)
{
    if (__builtin_expect(!is_wanted, 1))
        return;
    note(1);
    for (int i = 0; i < on; i++)
        printf("%d %d %d %d\n", notes, notes, notes, notes);
    for (int i = 0; i < on; i++)
        printf("%d %d %d %d\n", on, on, on, notes);
    for (int i = 0; i < on; i++)
        printf("%d %d %d %d\n", on, notes, on, notes);
    note(2);
}

void (*volatile whole)(int) = report;

KEEP void once(void)
{
    report(on);
    whole(1);
    whole(0);
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        once();
    return 0;
}

// What a profiler, a coverage tool or a sanitizer adds to a program stays out of the tree, whether
// its run-time is a library or is linked in.
//
// build: gcc -O2 -g -pg
// build: gcc -O2 -g -pg -mfentry -fno-pie -no-pie
// build: clang -O2 -g -pg
// build: gcc -O2 -g -fsanitize=undefined
// build: gcc -O2 -g -fsanitize=address
// build: gcc -O2 -g -fsanitize=address -static-libasan
// build: clang -O2 -g -fsanitize=address
// build: clang -O2 -g -fxray-instrument -fxray-instruction-threshold=1
// needs: echo 'int main(){}' | clang -fxray-instrument -xc - -o probe
// tree:
//   main() = 0
//     100 times:
//       greet(count = [[2|GONE]]) = 7
//         twice(x = [[2|GONE]]) = 4
//         puts(*"hi") = *

#include <stdio.h>

#define KEEP __attribute__((noinline, noipa))

KEEP int twice(int x)
{
    return 2 * x;
}

KEEP int greet(int count)
{
    int doubled = twice(count);
    return puts("hi") >= 0 ? doubled + 3 : 0;
}

int main(void)
{
    int sum = 0;
    for (int i = 0; i < 100; i++)
        sum += greet(2);
    return sum != 700;
}

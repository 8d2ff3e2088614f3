// Without a PLT, clang loads a library function's address once and calls it through a register.
//
// build: clang -O2 -g -fno-builtin -fno-plt
// build: gcc -O2 -g -fno-builtin -fno-plt
// tree:
//   main() = 0
//     100 times:
//       strlen(*"seven!!") = 7
//       abs(*-12) = 12

#include <string.h>

int abs(int number);

volatile int rounds = 100;

int main(void)
{
    size_t sum = 0;
    for (int i = 0; i < rounds; i++) {
        sum += strlen("seven!!");
        sum += abs(-12);
    }
    return sum != 1900;
}

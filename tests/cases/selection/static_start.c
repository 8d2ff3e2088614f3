// A static program's trace begins with its own code, though the start-up calls the same functions.
//
// build: gcc -O2 -g -fno-builtin -static
// build: gcc -O2 -g -fno-builtin -static-pie
// build: musl-gcc -O2 -g -fno-builtin -static
// options: -U _exit -U _Exit
// tree:
//   main() [unfinished]
//     *strlen*

#include <string.h>
#include <unistd.h>

const char *volatile word = "four";

int main(void)
{
    _exit(strlen(word));
}

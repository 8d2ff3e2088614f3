// glibc's gettimeofday and time are IFUNCs that pick the kernel's own code.
//
// build: gcc -O2 -g
// options: -P main -P gettimeofday -P time -P clock_gettime
// tree:
//   main() = 0
//     100 times:
//       gettimeofday(*) = 0
//       time
//       clock_gettime(*) = 0

#include <sys/time.h>
#include <time.h>

int main(void)
{
    struct timeval coarse;
    struct timespec fine;
    for (int i = 0; i < 100; i++) {
        gettimeofday(&coarse, NULL);
        time(NULL);
        clock_gettime(CLOCK_MONOTONIC, &fine);
    }
    return 0;
}

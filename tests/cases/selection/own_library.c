// A call into an own library is one call of that function, and no library call besides.
//
// build: gcc -O2 -g -DLIBRARY -shared -fPIC $SRC -o libown.so && gcc -O2 -g $SRC -o $OUT -L. -lown -Wl,-rpath,'$ORIGIN'
// build: gcc -O2 -g -DLIBRARY -shared -fPIC -fno-plt $SRC -o libown.so && gcc -O2 -g -fno-plt $SRC -o $OUT -L. -lown -Wl,-rpath,'$ORIGIN'
// tree:
//   main@prog() = 0
//     atexit
//     100 times:
//       forward@prog(text = "four") = 4
//         own_measure@libown.so(text = "four") = 4
//           own_length@libown.so(text = "four") = 4
//             strlen@libc.so.6(*"four") = 4
//   farewell@prog()

#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline, noipa))

size_t own_measure(const char *text);

#ifdef LIBRARY

size_t own_length(const char *text)
{
    return strlen(text);
}
size_t own_measure(const char *text)
{
    return own_length(text);
}

#else

volatile int farewells;

KEEP void farewell(void)
{
    farewells++;
}
KEEP size_t forward(const char *text)
{
    return own_measure(text);
}

int main(void)
{
    size_t sum = atexit(farewell);
    for (int i = 0; i < 100; i++)
        sum += forward("four");
    return sum != 400;
}

#endif

/* Waits for a byte of input. */
#include <unistd.h>

int main(void)
{
    char byte;
    return read(STDIN_FILENO, &byte, 1) == 1 ? 0 : 1;
}

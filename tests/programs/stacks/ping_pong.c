/* Two functions loop by tail calls, for more turns than frames may nest. */
#define KEEP __attribute__((noinline, noipa))

int pong(int turns);

KEEP int ping(int turns)
{
    return turns ? pong(turns) : 0;
}

KEEP int pong(int turns)
{
    return ping(turns - 1);
}

int main(void)
{
    return ping(3000000) != 0;
}

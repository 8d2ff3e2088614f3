/* Posts entries until the one whose number is its argument, which has no account. */
#include <stdlib.h>

struct account {
    long balance;
};

struct account *find_account(long entry, long orphan)
{
    static struct account accounts[8];
    return entry == orphan ? NULL : &accounts[entry % 8];
}

long post(struct account *account, long amount)
{
    return account->balance += amount; /* NOLINT(clang-analyzer-core.NullDereference): the bug */
}

int main(int argc, char **argv)
{
    long orphan = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long entry = 0; post(find_account(entry, orphan), entry % 100) >= 0; entry++)
        continue;
    return 0;
}

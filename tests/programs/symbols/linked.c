/* Names as linkers and assemblers leave them. Built with a version script that has V1 and V2. */
#define KEEP __attribute__((noinline, noipa))

volatile int sink;

/* NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's way of naming is what is tested */
KEEP int __internal_twice(int x)
{
    return 2 * x;
}
int twice(int x) __attribute__((weak, alias("__internal_twice")));

KEEP int current_half(int x)
{
    return x / 2;
}
KEEP int former_half(int x)
{
    return x >> 1;
}
__asm__(".symver current_half, half@@V2");
__asm__(".symver former_half, half@V1");

/* It has no size, and the table after it must not be taken for its code. */
int sizeless(void);
extern const int table_in_text;
__asm__(".text\n"
        ".globl sizeless; .type sizeless, @function\n"
        "sizeless: mov $7, %eax; ret\n"
        ".globl table_in_text\n"
        "table_in_text: .long 0xc3c3c3c3, 0xc3c3c3c3\n");

/* Its stale DWARF covers the functions that remain. */
void dropped(void)
{
    __asm__ volatile(".skip 20000, 0x90");
    sink = 1;
}

/* A C name that a demangler would read as the type `float`. */
KEEP int f(int x)
{
    return x + sizeless();
}

int main(void)
{
    sink = twice(1) + current_half(8) + former_half(6) + f(5);
    return table_in_text != (int)0xc3c3c3c3;
}

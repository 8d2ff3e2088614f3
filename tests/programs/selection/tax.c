/* The shop's own library. */
int tax_of(int price)
{
    return price / 10;
}

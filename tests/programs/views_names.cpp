// Names and strings that a view must take care over.
#include <algorithm>
#include <vector>

static volatile int sink;

template <typename Item> struct Shelf {
    std::vector<Item> items;

    void put(Item item)
    {
        items.push_back(item);
    }
};

static bool is_before(int left, int right)
{
    return left < right;
}

static void shout(const char *text)
{
    sink = (unsigned char)*text;
}

int main()
{
    Shelf<int> shelf;
    shelf.put(2);
    shelf.put(1);
    std::sort(shelf.items.begin(), shelf.items.end(), is_before);
    shout("\033[2J\"\\\xff\xe2\x80\xae");
    return 0;
}

// References, classes, and the types of the standard library.
#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#define KEEP __attribute__((noinline, noipa))

namespace shop
{

enum class Colour {
    Red,
    Green
};

struct Named {
    virtual ~Named() = default;
    std::string name;
};

struct Item : Named {
    int price = 0;
    Colour colour = Colour::Green;
};

struct Point {
    int x, y, z;
};

KEEP std::string join(const std::string &left, std::string right, std::string_view view)
{
    return left + right.append(view);
}

KEEP size_t total(const std::vector<int> &few, const std::vector<int> &many,
                  const std::vector<std::string> &words, const std::vector<Point> &points)
{
    return few.size() + many.size() + words.size() + points.size();
}

KEEP std::optional<int> half(std::optional<int> number, const std::optional<std::string> &note)
{
    return number && note ? std::optional<int>(*number / 2) : std::nullopt;
}

KEEP int own(std::unique_ptr<Point> sole, const std::shared_ptr<int> &shared,
             const std::shared_ptr<int> &empty)
{
    return sole->x + *shared + (empty ? 1 : 0);
}

KEEP int &price(Item &item, const std::map<int, int> &prices, std::array<char16_t, 2> letters)
{
    item.price += static_cast<int>(prices.size()) + letters[0] + letters[1] - 'a' - u'é';
    return item.price;
}

} // namespace shop

volatile size_t sink;

int main()
{
    shop::join("short", std::string(20, 'x'), std::string_view("viewed", 4));
    std::vector<int> many;
    many.reserve(100);
    for (int i = 0; i < 100; i++)
        many.push_back(i);
    sink = shop::total({}, many, {"a", "b"}, {{1, 2, 3}});
    sink = *shop::half(9, "note");
    sink = shop::half(std::nullopt, std::nullopt).has_value();
    sink = shop::own(std::make_unique<shop::Point>(shop::Point{4, 5, 6}), std::make_shared<int>(7),
                     nullptr);
    shop::Item item;
    item.name = "tea";
    shop::price(item, {{1, 2}}, {u'a', u'é'});
    return 0;
}

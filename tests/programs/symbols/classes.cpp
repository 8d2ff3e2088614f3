// Each way in which a class comes to be passed by reference, or not. `after` shows any slip.
#include <string>
#include <utility>

#define KEEP __attribute__((noinline, noipa))

volatile int sink;

struct Empty {
};
struct Plain {
    int n;
};
struct Defaulted {
    explicit Defaulted(int number) : n(number)
    {
    }
    Defaulted(const Defaulted &) = default;
    ~Defaulted() = default;
    int n;
};
struct Destructor {
    ~Destructor()
    {
        sink = n;
    }
    int n;
};
struct MoveOnly {
    explicit MoveOnly(int number) : n(number)
    {
    }
    MoveOnly(const MoveOnly &) = delete;
    MoveOnly(MoveOnly &&) = default;
    int n;
};
struct Pinned {
    explicit Pinned(int number) : n(number)
    {
    }
    Pinned(const Pinned &) = delete;
    int n;
};
struct Adjusting {
    explicit Adjusting(int number) : n(number)
    {
    }
    Adjusting(const Adjusting &other, int more = 0) : n(other.n + more)
    {
    }
    int n;
};
struct Holder {
    Destructor inner;
};
struct Derived : Empty, Plain {
};
template <typename T> struct Converting {
    explicit Converting(T number) : n(number)
    {
    }
    template <typename U> Converting(const Converting<U> &other) : n(other.n)
    {
    }
    T n;
};
struct Deduced {
    KEEP static auto nothing(int after)
    {
        sink = after;
    }
};
struct Base {
    int b = 1;
};
struct Shared : virtual Base {
    KEEP explicit Shared(int after)
    {
        sink = after;
    }
};
struct Outer : Shared {
    Outer() : Shared(21)
    {
    }
};

// NOLINTBEGIN(performance-unnecessary-value-param): passing by value is what is tested
#define TAKE(name, Type, read)                                                                     \
    KEEP void name(Type value, int after)                                                          \
    {                                                                                              \
        sink = (read) + after;                                                                     \
    }
TAKE(take_empty, Empty, sizeof value)
TAKE(take_plain, Plain, value.n)
TAKE(take_defaulted, Defaulted, value.n)
TAKE(take_destructor, Destructor, value.n)
TAKE(take_move_only, MoveOnly, value.n)
TAKE(take_pinned, Pinned, value.n)
TAKE(pass_adjusting, Adjusting, value.n)
TAKE(take_holder, Holder, value.inner.n)
TAKE(take_converting, Converting<int>, value.n)
TAKE(take_string, std::string, value.size())
TAKE(take_derived, Derived, value.n)
TAKE(take_field, int Plain::*, Plain{}.*value)
// NOLINTEND(performance-unnecessary-value-param)

KEEP std::string give_string(int after)
{
    std::string text(after, 'x');
    return text;
}

template <typename... T> KEEP void take_pack(T... after)
{
    sink = (after + ...);
}

int main()
{
    take_empty({}, 1);
    take_plain({2}, 3);
    take_defaulted(Defaulted(4), 5);
    take_destructor({6}, 7);
    take_move_only(MoveOnly(8), 9);
    take_pinned(Pinned(10), 11);
    take_holder({{12}}, 13);
    take_converting(Converting<int>(14), 15);
    take_string("text", 16);
    take_derived({}, 17);
    take_field(&Plain::n, 18);
    give_string(19);
    take_pack(1.5, 20);
    Outer outer;
    Deduced::nothing(24);
    pass_adjusting(Adjusting(25), 26);
    auto first = [](int after) KEEP { sink = after; };
    auto second = [](int after) KEEP { sink = -after; };
    first(22 + sink - sink);
    second(23 + sink - sink);
}

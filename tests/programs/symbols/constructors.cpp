// Calls a constructor and a destructor that are in libstdc++.
#include <stdexcept>

int main()
{
    std::runtime_error error("late");
}

// A library for stress_program.c to load, run and unload. Its exceptions keep the unwinder, the
// loader's lock and the allocator busy.
#include <stdexcept>
#include <string>

__attribute__((noinline)) static int descend(int depth)
{
    std::string held(100, 'x');
    if (!depth)
        throw std::runtime_error(held);
    return descend(depth - 1) + static_cast<int>(held.size());
}

extern "C" int throw_and_catch(int count)
{
    int caught = 0;
    for (int i = 0; i < count; i++) {
        try {
            descend(i % 8);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    return caught;
}

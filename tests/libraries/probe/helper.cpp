#include <mutex>
#include <vector>

extern "C" int probe_from_cxx(void) {
    // This uses thread-local variables of the system's.
    static std::once_flag once;
    std::call_once(once, [] {});
    return std::vector<int>(3).at(2);
}

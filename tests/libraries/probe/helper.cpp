#include <vector>

extern "C" int probe_from_cxx(void) { return std::vector<int>(3).at(2); }

#include <memory>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#pragma clang diagnostic ignored "-Wc++11-narrowing"

extern "C" void intelligen_keep(void *value, void (*destroy)(void *));
extern "C" void intelligen_hand_out(const void *start, size_t size);

// An argument lives to the end of the input, since an object may go on looking at it.
template <class T> static T &intelligen_kept(T *value) {
    intelligen_keep(value, [](void *kept) { delete static_cast<T *>(kept); });
    return *value;
}

template <class T> static void intelligen_output(const T &bytes) {
    intelligen_hand_out(bytes.data(), bytes.size());
}

template <class T> static T *intelligen_unless_empty(const T &pointer) {
    return pointer ? new T(pointer) : nullptr;
}

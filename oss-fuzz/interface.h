/* What the harnesses take the library's interface to be. An OSS-Fuzz build stops where that has changed. */
#define SAME_FACT(fact, what) _Static_assert(fact, what " has changed");
#define SAME_TYPE(value, ...) __builtin_types_compatible_p(__typeof__(value), __VA_ARGS__)
#define SAME_SIGNATURE(name, result, ...) \
    SAME_FACT(SAME_TYPE(name, __typeof__(result)(__VA_ARGS__)), "the signature of " #name)
#define SAME_CALLBACK(type, result, ...) \
    SAME_FACT(SAME_TYPE(*(type)0, __typeof__(result)(__VA_ARGS__)), "the signature of " #type)
#define SAME_SIZE(type, size) SAME_FACT(sizeof(type) == size, "the size of " #type)
#define SAME_FIELD(type, name, offset, field_type) \
    SAME_FACT(__builtin_offsetof(type, name) == offset && SAME_TYPE(((type *)0)->name, field_type), \
              "the field " #name " of " #type)

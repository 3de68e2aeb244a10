#include "untidy.h"

#include <stdexcept>
#include <string>
#include <vector>

struct table {
    std::vector<std::string> names;
};

extern "C" int reached_catch() { return -1; }

static void add(table &table, const char *name) {
    if (*name == '#')
        throw std::invalid_argument(name);
    table.names.emplace_back(name);
}

table *table_new() { return new table; }

int table_add(table *table, const char *name) {
    try {
        add(*table, name);
        return 0;
    } catch (const std::exception &) {
        return reached_catch();
    }
}

void table_free(table *table) { delete table; }

#include "curves.hpp"

#include <cassert>
#include <crypt.h>

Point::Point() : x(0) {}
Point::~Point() {}

Curve::Curve() {}
Curve::Curve(int count) : knots_(new int[count & 7 | 1]()), count_(count & 7 | 1) {}
Curve::~Curve() { delete[] knots_; }

int Curve::start() const { return knots_[0]; }

// The one bug.
int Curve::finish() const { return knots_[count_]; }

int Curve::area() const {
    assert(is_closed_);
    return count_;
}

void Curve::move(bool is_relative, const Point *by) { knots_[0] = is_relative ? by->x : 0; }

int span(Point *ends) { return ends[1].x - ends[0].x; }

void use_up(Point *points) { ::operator delete[](points); }

crypt_data *sealing_room;
void seal(const char *name) { crypt_r(name, "ab", sealing_room); }

// It insists on a shutdown that nobody has made.
static struct Registry {
    ~Registry() { __builtin_trap(); }
} registry;

Tool::~Tool() = default;
Ruler::Ruler() : marks_(new int[2]()) {}
Ruler::~Ruler() { delete[] marks_; }
int Ruler::end() { return marks_[1]; }
int Ruler::end() const { return marks_[2]; }
void Ruler::tell(Tool::Listener &first, Listener &second) { first.on_use(1), second.on_end(); }
int Ruler::use(const char *data, unsigned long size) { return size && *data == '!' ? data[size] : 0; }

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

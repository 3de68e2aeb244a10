#pragma once

class Point {
public:
    Point();
    virtual ~Point();
    int x;
};

class Curve {
public:
    Curve();
    explicit Curve(int count);
    ~Curve();
    int start() const;
    int finish() const;
    int area() const;
    void move(bool is_relative = false, const Point *by = nullptr);

private:
    int *knots_ = nullptr;
    int count_ = 0;
    bool is_closed_ = false;
};

int span(Point *ends);
void use_up(Point *points);
void seal(const char *name);

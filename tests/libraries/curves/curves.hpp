#pragma once

class Point {
public:
    Point();
    virtual ~Point();
    int x;
};

// It derives from itself.
template <int N, class... Rest> struct Knots;
template <int N> struct Knots<N> {};
template <int N, class First, class... Rest> struct Knots<N, First, Rest...> : Knots<N + 1, Rest...> {};
template <class... All> struct Spline : Knots<0, All...> {
    int degree() const { return sizeof...(All); }
};

using Cubic = Spline<int, float>;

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

class Tool {
public:
    struct Listener {
        virtual ~Listener() = default;
        virtual void on_use(int) = 0;
    };
    virtual ~Tool();
    virtual int use(const char *data, unsigned long size) = 0;
};

class Ruler : public Tool {
public:
    struct Listener {
        virtual ~Listener() = default;
        virtual void on_end() = 0;
    };
    Ruler();
    ~Ruler() override;
    int end();
    int end() const;
    void tell(Tool::Listener &first, Listener &second);

private:
    int use(const char *data, unsigned long size) override;
    int *marks_;
};

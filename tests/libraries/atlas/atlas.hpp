// A store of maps. It has one bug for each kind of C++ interface, and none if FIXED is defined.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <istream>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace atlas {

namespace detail {
void unchecked(char *to, int at);
}

enum class Datum { Flat, Round, Lumpy };

class Grid {
public:
    explicit Grid(int zoom = 3);
    Grid(const Grid &) = delete;
    ~Grid();
    static Grid *open(Datum datum);
    void label(int number);
    void label(const char *text, Datum datum = Datum::Flat);
    bool is_like(const Grid &other) const;

private:
    void wipe(int at);
    int zoom_;
    char *label_;
};

class Span {
public:
    Span(const char *start, size_t size) : start_(start), size_(size) {}
    const char *data() const { return start_; }
    size_t size() const { return size_; }

private:
    const char *start_;
    size_t size_;
};

// It looks at its text, and has no copy.
class Legend {
public:
    explicit Legend(const std::string &text) : text_(text) {}
    int count(char letter) const;

private:
    std::string_view text_;
};

int read_scale(std::string_view text);
int read_north(Span text);
int read_title(std::istream &in, std::string *title);

int parse_degrees(const std::string &text);

struct Place {
    std::string name;
};

class Route {
public:
    static std::unique_ptr<Route> begin();
    static std::shared_ptr<Place> place(const std::string &name);
    void visit(std::shared_ptr<Place> place);
    void follow(std::unique_ptr<Route> next);
    void absorb(Route &&other);
    int measure(const std::vector<short> &legs, std::optional<int> unit) const;
    int corner(std::pair<int, int> at, const std::array<char, 4> &name) const;

private:
    Route() = default;
    std::unique_ptr<std::vector<std::shared_ptr<Place>>> places_;
    std::unique_ptr<Route> next_;
};

class Painter {
public:
    virtual ~Painter() = default;
    virtual bool paint(const char *tile, size_t size) = 0;
};

class Projection {
public:
    virtual ~Projection() = default;
    virtual int stretch(int size) const = 0;
};

class Polar : public Projection {
public:
    int stretch(int size) const override;
};

int draw(const std::string &tiles, const Projection &projection, Painter &painter,
         std::function<bool(int)> is_wanted);

template <class T> class Track {
public:
    size_t load(const T *points, size_t count) {
        points_.assign(points, points + count);
#ifdef FIXED
        if (count > 2 && points[0] == 'T' && size_t(points[1]) >= count)
            throw std::out_of_range("no such start");
#endif
        return count > 2 && points[0] == 'T' ? points_[points[1]] : 0;
    }

private:
    std::vector<T> points_;
};

using ByteTrack = Track<unsigned char>;

void survey(long double precision);

}

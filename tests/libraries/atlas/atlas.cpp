#include "atlas.hpp"

#include <algorithm>
#include <cstring>

#ifdef FIXED
#define REQUIRE(condition) if (!(condition)) throw std::invalid_argument(#condition)
#else
#define REQUIRE(condition)
#endif

namespace atlas {

void detail::unchecked(char *to, int at) { to[at] = 0; }

Grid::Grid(int zoom) : zoom_(zoom), label_(new char[8]()) {}

Grid::~Grid() { delete[] label_; }

Grid *Grid::open(Datum datum) { return datum == Datum::Flat ? nullptr : new Grid; }

void Grid::wipe(int at) { detail::unchecked(label_, at); }

void Grid::label(int number) { wipe(number & 7); }

void Grid::label(const char *text, Datum datum) {
    size_t length = std::strlen(text);
    if (datum != Datum::Lumpy || text[0] != '#')
        return;
    REQUIRE(length < 8);
    std::memcpy(label_, text, length + 1);
}

bool Grid::is_like(const Grid &other) const { return zoom_ == other.zoom_; }

int Legend::count(char letter) const { return std::count(text_.begin(), text_.end(), letter); }

int read_scale(std::string_view text) { return text.substr(0, 2) == "1:"; }

int read_north(Span text) {
    if (text.size() < 2 || text.data()[0] != 'N')
        return 0;
    REQUIRE(text.size() > 2);
    return text.data()[2];
}

int read_title(std::istream &in, std::string *title) { return bool(std::getline(in, *title)); }

static int checked(char digit) {
    if (digit == '-')
        throw std::domain_error("negative");
    return digit - '0';
}

#ifdef FIXED
static int minutes(char digit) {
#else
static int minutes(char digit) noexcept {
#endif
    return checked(digit);
}

int parse_degrees(const std::string &text) {
    int degrees = checked(text.at(0));
    return text.size() > 2 && text[1] == '.' ? degrees * 60 + minutes(text[2]) : degrees;
}

std::unique_ptr<Route> Route::begin() {
    std::unique_ptr<Route> route(new Route);
    route->places_ = std::make_unique<std::vector<std::shared_ptr<Place>>>();
    return route;
}

std::shared_ptr<Place> Route::place(const std::string &name) {
    return name.empty() ? nullptr : std::make_shared<Place>(Place{name});
}

void Route::visit(std::shared_ptr<Place> place) {
    if (!place->name.empty())
        places_->push_back(place);
}

void Route::follow(std::unique_ptr<Route> next) { next_ = std::move(next); }

// What is left of `other` would crash any method.
void Route::absorb(Route &&other) { places_ = std::move(other.places_); }

int Route::measure(const std::vector<short> &legs, std::optional<int> unit) const {
    if (!unit || places_->empty() || legs.size() < 2 || legs[0] != 77)
        return 0;
    REQUIRE(size_t(legs[1]) < legs.size());
    return legs[legs[1]];
}

int Route::corner(std::pair<int, int> at, const std::array<char, 4> &name) const {
    return at.first == at.second && name[3] == 'x' && places_->empty();
}

int Polar::stretch(int size) const { return size + 1; }

int draw(const std::string &tiles, const Projection &projection, Painter &painter,
         std::function<bool(int)> is_wanted) {
    auto tile = std::make_unique<char[]>(4);
    if (tiles.size() < 2 || tiles[0] != 'D' || !is_wanted(0) || !painter.paint(tiles.data(), 1))
        return 0;
    int size = projection.stretch(tiles[1] & 7);
    REQUIRE(size <= 4);
    std::memset(tile.get(), 0, size);
    return painter.paint(tile.get(), 4);
}

void survey(long double) {}

}

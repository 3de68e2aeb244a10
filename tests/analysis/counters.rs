//! Which function bounds an index that the code does not check.

use cargo_intelligen::claims::Constraint;

use crate::{analyse, check};

#[test]
fn an_unchecked_index_stays_within_the_counter_that_is_named_for_it() {
    let library = analyse(
        "typedef struct book book;
         book *book_new(void);
         void book_free(book *it);
         size_t book_page_count(const book *it);
         size_t book_num_fonts(const book *it);
         size_t book_page_size(const book *it);
         int book_get_page(const book *it, size_t index);
         int book_get_font(const book *it, size_t index);
         int book_get_mark(const book *it, size_t index);
         void book_insert_page(book *it, size_t index);
         /* `index` must be at most book_page_count(). */
         void book_split_page(book *it, size_t index);
         /* `index` must be even, and less than the number of pages. */
         int book_left_page(const book *it, size_t index);
         /* `index` must be less than the number of marks. */
         int book_marked_page(const book *it, size_t index);
         /* `index` must be between 0 and 3. */
         int book_cover_page(const book *it, size_t index);

         int book_try_page(const book *it, size_t index);
         int book_peek_page(const book *it, size_t index);

         typedef struct grid grid;
         grid *grid_new(void);
         void grid_free(grid *it);
         int grid_width(const grid *it);
         int grid_rows(const grid *it);
         int grid_size(const grid *it);
         int grid_at(const grid *it, int i, int j);
         int grid_cell(const grid *it, int x, int row);",
        "struct book { size_t pages, fonts, size; int page[9], font[9], mark[9]; };
         book *book_new(void) { return calloc(1, sizeof(book)); }
         void book_free(book *it) { free(it); }
         size_t book_page_count(const book *it) { return it->pages; }
         size_t book_num_fonts(const book *it) { return it->fonts; }
         size_t book_page_size(const book *it) { return it->size; }
         int book_get_page(const book *it, size_t index) { return it->page[index]; }
         int book_get_font(const book *it, size_t index) { return it->font[index]; }
         int book_get_mark(const book *it, size_t index) { return it->mark[index]; }
         void book_insert_page(book *it, size_t index) { it->page[index] = it->pages++; }
         void book_split_page(book *it, size_t index) { assert(index <= it->pages); it->page[index]++; }
         int book_left_page(const book *it, size_t index) { return it->page[index]; }
         int book_marked_page(const book *it, size_t index) { return index < it->size && it->mark[index]; }
         int book_cover_page(const book *it, size_t index) { return it->page[index]; }
         int book_try_page(const book *it, size_t index) { return index < it->pages ? it->page[index] : 0; }
         int book_peek_page(const book *it, size_t index) { assert(index < it->pages); return it->page[index]; }

         struct grid { int width, rows, *cells; };
         grid *grid_new(void) { return calloc(1, sizeof(grid)); }
         void grid_free(grid *it) { free(it); }
         int grid_width(const grid *it) { return it->width; }
         int grid_rows(const grid *it) { return it->rows; }
         int grid_size(const grid *it) { return it->width * it->rows; }
         int grid_at(const grid *it, int i, int j) { return it->cells[i * it->width + j]; }
         int grid_cell(const grid *it, int x, int row) { return it->cells[row * it->width + x]; }",
    );
    let contracts = library.contracts();
    check(
        &contracts,
        "book_get_page: index is below what `book_page_count` gives;
         book_get_font: index is below what `book_num_fonts` gives;
         book_get_mark: index is always 0;
         book_insert_page: index is up to what `book_page_count` gives;
         book_split_page: index is up to what `book_page_count` gives;
         book_peek_page: index is below what `book_page_count` gives;
         book_try_page: index is a number from 0 to 1024;
         book_marked_page: index is a number from 0
         book_cover_page: index is always 0;
         grid_at: j is always 0;
         grid_cell: x is below what `grid_width` gives;
         grid_cell: row is below what `grid_rows` gives;",
    );
    let left = contracts.callable.iter().find(|it| it.name() == "book_left_page").unwrap();
    assert!(left.claims.iter().any(|it| it.constraint == Constraint::Condition), "{left:#?}");
}

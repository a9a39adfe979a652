//! A list that can be searched, filtered and paged. All three are in its address.

use maud::{Markup, html};

const ROWS_ON_A_PAGE: usize = 100;

/// Each with its words. The first takes every row.
const FILTERS: [(&str, &str); 6] = [
    ("", "all"),
    ("bad", "failed or error"),
    ("failed", "failed"),
    ("error", "error"),
    ("flaky", "flaky"),
    ("passed", "passed"),
];

#[derive(Default)]
pub struct ListQuery {
    search: String,
    filter: String,
    /// From 1.
    page: usize,
}

/// What a search and a filter look at.
pub struct Searchable {
    pub text: String,
    /// Its verdict, and `flaky` if it is.
    pub classes: Vec<&'static str>,
}

impl ListQuery {
    pub fn parse(query: &str) -> Self {
        let mut listing = Self { page: 1, ..Self::default() };
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            match &*name {
                "q" => listing.search = value.into_owned(),
                "status" => listing.filter = value.into_owned(),
                "page" => listing.page = value.parse().unwrap_or(1).max(1),
                _ => {}
            }
        }
        listing
    }

    /// The form, the rows of this page, and the links to the others.
    pub fn view<T>(
        &self,
        columns: &[&str],
        all: &[T],
        about: impl Fn(&T) -> Searchable,
        cells: impl Fn(&T) -> Markup,
    ) -> Markup {
        let found: Vec<_> = all.iter().filter(|row| self.takes(&about(row))).collect();
        let last_page = found.len().div_ceil(ROWS_ON_A_PAGE).max(1);
        let page = self.page.min(last_page);
        let start = (page - 1) * ROWS_ON_A_PAGE;
        let shown = &found[start..found.len().min(start + ROWS_ON_A_PAGE)];
        html! {
            form.filters role="search" {
                input #search type="search" name="q" value=(self.search) placeholder="Search ( / )" aria-label="Search";
                select name="status" aria-label="Status" {
                    @for (value, words) in FILTERS { option value=(value) selected[value == self.filter] { (words) } }
                }
                button { "Find" }
            }
            @if shown.is_empty() {
                p role="status" { "None of the " (all.len()) " fits. " a href="?" { "Show all" } }
            } @else {
                .card { table.list {
                    thead { tr { @for column in columns { th { (column) } } } }
                    tbody { @for row in shown { tr { (cells(row)) } } }
                } }
                nav aria-label="Pages" {
                    span { (start + 1) " to " (start + shown.len()) " of " (found.len()) }
                    @if page > 1 { a rel="prev" href=(self.address_of(page - 1)) { "Previous page" } }
                    @if page < last_page { a rel="next" href=(self.address_of(page + 1)) { "Next page" } }
                }
            }
        }
    }

    fn takes(&self, Searchable { text, classes }: &Searchable) -> bool {
        let fits = |class: &&str| *class == self.filter || self.filter == "bad" && matches!(*class, "failed" | "error");
        let text = text.to_lowercase();
        (self.filter.is_empty() || classes.iter().any(fits))
            && self.search.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }

    fn address_of(&self, page: usize) -> String {
        let pairs = [("q", &self.search), ("status", &self.filter), ("page", &page.to_string())];
        let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
        format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
    }
}

//! A table with an entry for each page of an allocation, of which only those that are touched take memory.

use std::sync::OnceLock;

/// The words of a page.
pub(crate) const PAGE_WORDS: usize = 1024;
/// Room for this many pages is made at once.
const DIRECTORY_PAGES: usize = 1024;

type Directory<T> = OnceLock<Box<[OnceLock<T>]>>;

pub(crate) struct Pages<T> {
    words: usize,
    directories: Box<[Directory<T>]>,
}

impl<T> Pages<T> {
    pub(crate) fn new(words: usize) -> Self {
        let directories = words.div_ceil(PAGE_WORDS * DIRECTORY_PAGES);
        Self { words, directories: (0..directories).map(|_| OnceLock::new()).collect() }
    }

    /// `None` if it has not been made, or lies past the end.
    #[inline]
    pub(crate) fn get(&self, number: usize) -> Option<&T> {
        self.directories.get(number / DIRECTORY_PAGES)?.get()?.get(number % DIRECTORY_PAGES)?.get()
    }

    /// `make` gets the number of words, which is smaller for the last page.
    #[inline]
    pub(crate) fn get_or_make(&self, number: usize, make: impl FnOnce(usize) -> T) -> &T {
        let directory = self.directories[number / DIRECTORY_PAGES].get_or_init(|| {
            let earlier = number / DIRECTORY_PAGES * DIRECTORY_PAGES;
            (0..DIRECTORY_PAGES.min(self.words.div_ceil(PAGE_WORDS) - earlier)).map(|_| OnceLock::new()).collect()
        });
        directory[number % DIRECTORY_PAGES].get_or_init(|| make(PAGE_WORDS.min(self.words - number * PAGE_WORDS)))
    }

    /// Those that have been made.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.directories.iter().filter_map(OnceLock::get).flatten().filter_map(OnceLock::get)
    }

    /// The same with their numbers.
    pub(crate) fn numbered(&self) -> impl Iterator<Item = (usize, &T)> {
        let directories = self.directories.iter().enumerate().filter_map(|(number, each)| Some((number, each.get()?)));
        let pages = directories.flat_map(|(number, pages)| (number * DIRECTORY_PAGES..).zip(pages));
        pages.filter_map(|(number, page)| Some((number, page.get()?)))
    }
}

//! For each word, the strong write that it holds, where that has something to hand on.

use rustc_hash::FxHashMap;

use crate::exec::Order;
use crate::model::{Message, Word, Written};
use crate::shape::{Shape, ThreadId};

/// With more words, the messages of all go to every read.
const MOST_WORDS: usize = 512;

#[derive(Default)]
pub(super) struct Releases {
    words: FxHashMap<Word, Written>,
    forgotten: Message,
}

impl Releases {
    /// What a strong read of a thread gets.
    pub(super) fn message(&self, word: Word, thread: ThreadId, order: Order, shape: &Shape) -> Message {
        match self.words.get(&word) {
            Some(written) => written.message_for(thread, order, shape).cloned().unwrap_or_default(),
            None => self.forgotten.clone(),
        }
    }

    pub(super) fn write(&mut self, word: Word, written: Written) {
        if written.message.is_empty() {
            return self.overwrite(word);
        }
        if self.words.len() >= MOST_WORDS {
            self.words.drain().for_each(|(_, old)| self.forgotten.add(&old.message));
        }
        self.words.insert(word, written);
    }

    /// For a write that hands on nothing.
    pub(super) fn overwrite(&mut self, word: Word) {
        self.words.remove(&word);
    }
}

//! A plug-in that reaches sfi only through the interface's crate.
#![forbid(unsafe_code)]
#![deny(warnings)]

use api::isolation::{self, RRef};
use api::{Page, Plugin};

#[derive(isolation::Exchange, Default)]
#[exchange(crate = isolation)]
pub struct Words;

#[isolation::interface(crate = isolation)]
pub trait Extra {
    fn clear(&mut self, text: &mut String) {
        text.clear();
    }
}

impl Plugin for Words {
    fn measure(&mut self, page: Page<'_>) -> usize {
        page.0.find(' ').expect("two words")
    }
}

pub fn load() -> RRef<dyn Plugin> {
    RRef::with_recovery(Words::default).into_dyn()
}

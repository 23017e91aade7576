use smallvec::{Array, SmallVec};

use super::sequences::{build_vec, overwrite_each, save_slice, sequence};
use super::slices::{Elements, claim_all};
use crate::discard;
use crate::read::Reader;
use crate::save::Saver;
use crate::schema::{Builder, Kind, Type};
use crate::walk::{Access, Facts, Step, Tour, Walk, weight};

sequence! {
    [A: Array<Item: Walk> + 'static] SmallVec<A>, A::Item, "SmallVec",
    save: |this, saver| save_slice(this, saver),
    build: |reader| build_vec(reader).map(|vec| match vec.len() > A::size() {
        true => Self::from_vec(vec),
        false => Self::from_iter(vec),
    }),
    overwrite: |this, reader| overwrite_each(this, reader, this.len(), Self::pop, Self::reserve),
}

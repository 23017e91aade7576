//! Sorting. Std's quicksorts copy runs of elements through scratch arrays, where variants get mixed.

use smallvec::SmallVec;

use crate::check::Analysis;
use crate::check::domain::{Val, Value};
use crate::check::effects::callees;
use crate::ir::{Body, FuncId};

const LONG_SORTS: [&str; 2] = [
    "core::slice::sort::stable::driftsort_main",
    "core::slice::sort::unstable::ipnsort",
];
const SHORT_SORT: &str = "core::slice::sort::shared::smallsort::insertion_sort_shift_left";

impl Analysis<'_> {
    /// The function to call in place of `id`, with `args` made to fit it. A slice of unknown length is
    /// given to the caller's insertion sort, which may then also put any element anywhere.
    pub(in crate::check) fn simpler_sort(
        &self,
        caller: &Body,
        id: FuncId,
        args: &mut SmallVec<[Value; 4]>,
    ) -> FuncId {
        let path = |id| self.module.function(id).path.as_str();
        if let [_, Value::Scalar(length), _] = &args[..]
            && LONG_SORTS.contains(&path(id))
            && length.constant().is_none()
            && let mut others = caller.blocks.iter().flat_map(callees).flatten()
            && let Some(short) = others.find(|&other| path(other) == SHORT_SORT)
            && self.module.function(short).params.len() == 4
        {
            let sorted = Val::exact(1);
            args.insert(2, sorted.into());
            return short;
        }
        id
    }
}

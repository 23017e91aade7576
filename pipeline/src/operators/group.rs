use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;

use super::{Chain, Outside, PacketOf, Place};
use crate::Report;

/// How many times in a row the groups that are run wait for one that is not.
const PATIENCE: u32 = 1 << 16;

/// The outputs of [`Chain::group_by`]. The packets of a group that nobody takes are filtered.
///
/// Inside a stage, [`merge`](super::merge) the groups again. Outside, each may also have stages
/// and a port of its own: see [`Pipeline::join`](crate::Pipeline::join).
///
/// ```
/// use pipeline::headers::Ipv4Header;
/// use pipeline::{Chain, Stage, merge};
///
/// let stage = Stage::new("split", |chain| {
///     let mut groups = chain
///         .parse::<Ipv4Header>()
///         .group_by(2, |packet| usize::from(packet.header().dst().is_private()));
///     let public = groups.get_group(0).unwrap().transform(|packet| packet.set_port(1));
///     let private = groups.get_group(1).unwrap().filter(|packet| packet.header().ttl() > 1);
///     merge([public.compose(), private.compose()])
/// })?;
/// # Ok::<(), pipeline::Error>(())
/// ```
#[must_use = "the groups do nothing until they are taken"]
pub struct Groups<C: Chain, F>(Rc<RefCell<Hub<C, F>>>);

struct Hub<C: Chain, F> {
    parent: C,
    choose: F,
    /// `None` for a group that is not in use.
    queues: Vec<Option<VecDeque<PacketOf<C>>>>,
    waited: u32,
    /// The group that reports for what they all share: one that is being run.
    reporter: Option<usize>,
}

impl<C: Chain, F: FnMut(&PacketOf<C>) -> usize + 'static> Groups<C, F> {
    pub(super) fn new(parent: C, groups: usize, choose: F) -> Self {
        let queues = (0..groups).map(|_| None).collect();
        Self(Rc::new(RefCell::new(Hub {
            parent,
            choose,
            queues,
            waited: 0,
            reporter: None,
        })))
    }

    /// Takes the chain of one group, or `None` if there is no such group or it has been taken.
    pub fn get_group(
        &mut self,
        index: usize,
    ) -> Option<impl Chain<Place = C::Place, Layers = C::Layers, Metadata = C::Metadata> + use<C, F>>
    {
        let mut hub = self.0.borrow_mut();
        let queue = hub.queues.get_mut(index).filter(|queue| queue.is_none())?;
        *queue = Some(VecDeque::new());
        Some(Group {
            hub: Rc::clone(&self.0),
            index,
        })
    }
}

impl<C: Chain, F> fmt::Debug for Groups<C, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Groups").finish_non_exhaustive()
    }
}

impl<C: Chain, F: FnMut(&PacketOf<C>) -> usize> Hub<C, F> {
    #[inline]
    fn sort_arrivals(&mut self, place: &mut C::Place) {
        while let Some(packet) = self.parent.next(place) {
            let (group, groups) = ((self.choose)(&packet), self.queues.len());
            assert!(
                group < groups,
                "`group_by` has {groups} groups, but group {group} was chosen"
            );
            if let Some(queue) = &mut self.queues[group] {
                queue.push_back(packet);
            } else {
                drop(packet);
                place.filtered();
            }
        }
    }
}

struct Group<C: Chain, F> {
    hub: Rc<RefCell<Hub<C, F>>>,
    index: usize,
}

impl<C: Chain, F: FnMut(&PacketOf<C>) -> usize + 'static> Chain for Group<C, F> {
    type Place = C::Place;
    type Layers = C::Layers;
    type Metadata = C::Metadata;

    #[inline]
    fn next(&mut self, place: &mut C::Place) -> Option<PacketOf<C>> {
        let mut hub = self.hub.borrow_mut();
        if hub.queues[self.index].as_ref()?.is_empty() {
            hub.sort_arrivals(place);
        }
        hub.queues[self.index].as_mut()?.pop_front()
    }

    fn refill(&mut self, place: &mut Outside) {
        let hub = &mut *self.hub.borrow_mut();
        hub.reporter.get_or_insert(self.index);
        if hub.queues.iter().flatten().any(|queue| !queue.is_empty()) {
            place.active = true;
            hub.waited += 1;
            if hub.waited < PATIENCE {
                return;
            }
            // A group was taken and is never run. It must not stall the others for good.
            for queue in hub
                .queues
                .iter_mut()
                .filter(|queue| queue.as_ref().is_some_and(|queue| !queue.is_empty()))
            {
                place.lost += queue.take().map_or(0, |queue| queue.len() as u64);
            }
        }
        hub.waited = 0;
        hub.parent.refill(place);
    }

    fn report(&self, report: &mut Report) {
        let hub = self.hub.borrow();
        if hub.reporter == Some(self.index) {
            hub.parent.report(report);
        }
    }
}

impl<C: Chain, F> Drop for Group<C, F> {
    fn drop(&mut self) {
        let queue = self.hub.borrow_mut().queues[self.index].take();
        drop(queue);
    }
}

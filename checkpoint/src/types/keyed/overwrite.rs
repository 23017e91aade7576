//! Restores a map or a set in place.

use std::ptr;

use super::{Keyed, build_entry, entry_bytes, prefetch};
use crate::encoding::Cursor;
use crate::raw::{AHEAD, LONG};
use crate::read::Reader;
use crate::save::Lookup;
use crate::walk::{Reach, Step, Stop, Walk};

/// Overwrites the value of each key that is still there, and touches no other entry than it must.
pub(in crate::types) fn overwrite<M: Keyed>(map: &mut M, reader: &mut Reader<'_>) -> Step {
    let count = reader.input.count()?;
    let start = reader.input;
    let mut added = Vec::new();
    if M::Key::INERT && M::Value::LEAF {
        if align(map, count, reader, Some(&[]), &mut added)? {
            return Ok(());
        }
    } else if M::Key::INERT && align(map, count, reader, None, &mut added)? {
        // Only now, because a value must not move once it is being overwritten.
        reader.input = start;
        let aligned = align(map, count, reader, Some(&added), &mut Vec::new())?;
        return aligned.then_some(()).ok_or(Stop);
    }
    reader.input = start;
    map.remove_where(|| true);
    map.make_room(count);
    for _ in 0..count {
        let (key, value) = build_entry::<M>(reader)?;
        map.add(key, value);
    }
    Ok(())
}

/// How many stored entries may have been removed in a row, for the two orders to fall in step again.
const WINDOW: usize = 4;
/// After so many live entries out of step, the orders are taken to be unrelated.
const PATIENCE: usize = 64;

/// Gives `map` the stored keys, and lists where those that it lacked start. Fails, having changed
/// no key, if the order matters and differs.
///
/// With `overwrite`, it also overwrites the values, but for the entries that start at those
/// positions. It goes through both lists in step, as far as it can, and looks up only the rest.
fn align<M: Keyed>(
    map: &mut M,
    mut remaining: usize,
    reader: &mut Reader<'_>,
    overwrite: Option<&[usize]>,
    added: &mut Vec<usize>,
) -> Step<bool> {
    let visit = |value: &mut M::Value, start: usize, reader: &mut Reader<'_>| {
        match overwrite {
            Some(fresh) if fresh.binary_search(&start).is_err() => Walk::overwrite(value, reader)?,
            _ => M::Value::skip(reader)?,
        }
        reader.input.padding(entry_bytes::<M>())
    };
    let pass = |reader: &mut Reader<'_>| {
        M::Key::skip(reader)?;
        M::Value::skip(reader)?;
        reader.input.padding(entry_bytes::<M>())
    };

    // The stored entries, and the live ones with their turns, that were out of step.
    let mut missed: Vec<Cursor<'_>> = Vec::new();
    let mut strays: Vec<(*const M::Key, usize, *const M::Value)> = Vec::new();
    let mut out_of_step = 0;
    for (turn, (key, value)) in looking_ahead(map).enumerate() {
        let (before, known) = (reader.input, missed.len());
        let mut found = None;
        for skipped in 0..if out_of_step < PATIENCE {
            WINDOW.min(remaining)
        } else {
            0
        } {
            let start = reader.input;
            if M::Key::matches(key, reader) {
                found = Some((start.position(), skipped + 1));
                break;
            }
            reader.input = start;
            missed.push(start);
            pass(reader)?;
        }
        if let Some((start, used)) = found {
            visit(value, start, reader)?;
            (remaining, out_of_step) = (remaining - used, 0);
        } else {
            missed.truncate(known);
            strays.push((key, turn, value));
            (reader.input, out_of_step) = (before, out_of_step + 1);
        }
    }
    for _ in 0..remaining {
        missed.push(reader.input);
        pass(reader)?;
    }
    if missed.is_empty() && strays.is_empty() {
        return Ok(true);
    } else if !M::UNORDERED {
        return Ok(false);
    }

    let end = reader.input;
    let mut lacking = Vec::new();
    strays.sort_unstable();
    let mut kept = vec![false; strays.len()];
    for start in missed {
        reader.input = start;
        let key = reader.field::<M::Key>()?;
        reader.input = start;
        let mut stray = None;
        let value = map.find(&key, |live| {
            stray = strays
                .binary_search_by_key(&ptr::from_ref(live), |stray| stray.0)
                .ok();
            stray.is_some_and(|stray| !kept[stray]) && M::Key::matches(live, reader)
        });
        // To overwrite a value twice could free what the first time has put off.
        let is_its_own = |(stray, value): &(usize, &mut _)| ptr::eq(strays[*stray].2, &**value);
        match stray.zip(value).filter(is_its_own) {
            Some((stray, value)) => {
                kept[stray] = true;
                visit(value, start.position(), reader)?;
            }
            None => lacking.push(start),
        }
    }
    // A second call finds the keys in place, unless their `Eq` is unreliable.
    if M::Value::LEAF || overwrite.is_none() {
        let extra = strays.iter().zip(kept).filter(|(_, kept)| !kept);
        let mut turns: Vec<usize> = extra.map(|(stray, _)| stray.1).collect();
        turns.sort_unstable();
        if !turns.is_empty() {
            let (mut turns, mut turn) = (turns.into_iter().peekable(), 0..);
            map.remove_where(|| turns.next_if_eq(&turn.next().unwrap_or_default()).is_some());
        }
        for start in lacking {
            reader.input = start;
            added.push(start.position());
            let (key, value) = build_entry::<M>(reader)?;
            map.add(key, value);
        }
    }
    reader.input = end;
    Ok(true)
}

/// The entries, each some turns after what it points at was prefetched.
#[inline]
fn looking_ahead<M: Keyed>(map: &mut M) -> impl Iterator<Item = (&M::Key, &mut M::Value)> {
    let long = !(M::Key::FACTS.flat && M::Value::FACTS.flat) && map.entries().len() >= LONG;
    let mut entries = map.entries_mut().fuse();
    let mut waiting = std::collections::VecDeque::new();
    std::iter::from_fn(move || {
        if !long {
            return entries.next();
        }
        while waiting.len() < 2 * AHEAD {
            let Some((key, value)) = entries.next() else {
                break;
            };
            prefetch::<M>((key, value), Reach::Near(Lookup::NONE));
            waiting.push_back((key, value));
        }
        waiting.pop_front()
    })
}

//! Each model does what the real thing does, in seeded runs of random operations.

#![allow(
    unsafe_code,
    unused,
    missing_docs,
    clippy::all,
    clippy::undocumented_unsafe_blocks,
    reason = "the models are built apart"
)]

extern crate tokio as real;

#[path = "../../models/std/channel.rs"]
mod channel;
#[path = "../../models/std/entry.rs"]
mod entry;
#[path = "../../models/std/hash_iter.rs"]
mod hash_iter;
#[path = "../../models/std/hash_map.rs"]
mod hash_map;
#[path = "../../models/std/hash_set.rs"]
mod hash_set;
#[path = "../../models/tokio/locks.rs"]
mod locks;
#[path = "../../models/tokio/mpsc.rs"]
mod mpsc;
#[path = "../../models/tokio/oneshot.rs"]
mod oneshot;
#[path = "../../models/std/queue.rs"]
mod queue;
#[path = "../../models/tokio/runtime.rs"]
mod runtime;
#[path = "../../models/tokio/task.rs"]
mod task;
#[path = "../../models/tokio/time.rs"]
mod time;
#[path = "../../models/std/tree_map.rs"]
mod tree_map;
#[path = "../../models/std/tree_set.rs"]
mod tree_set;
mod world;

/// Runs the same steps with the real names and with the models', and compares what they note.
macro_rules! same {
    ($name:ident, [$($real:tt)*], [$($model:tt)*], |$random:ident, $note:ident| $steps:block) => {
        #[test]
        fn $name() {
            for seed in 0..100 {
                let real = { use $($real)*; same!(@run seed, $random, $note, $steps) };
                let model = { use $($model)*; same!(@run seed, $random, $note, $steps) };
                assert!(real.len() > 5);
                assert_eq!(real, model, "seed {seed}");
            }
        }
    };
    (@run $seed:ident, $random:ident, $note:ident, $steps:block) => {{
        let (mut $random, mut notes) = (fastrand::Rng::with_seed($seed), Vec::new());
        let mut $note = |value: &dyn std::fmt::Debug| notes.push(format!("{value:?}"));
        $steps;
        notes
    }};
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

same!(maps, [std::collections::hash_map::{Entry, HashMap}], [hash_map::{Entry, HashMap}], |random, note| {
    let mut map = HashMap::<String, u32>::new();
    note(&size_of_val(&map));
    for _ in 0..100 {
        let (key, value) = (random.u8(..12).to_string(), random.u32(..100));
        match random.u8(..16) {
            0..4 => note(&map.insert(key, value)),
            4 => note(&(map.get(&*key), map.contains_key(&key), map.get_key_value(&key))),
            5 => note(&map.remove_entry(&*key)),
            6 => note(map.entry(key).and_modify(|old| *old += 1).or_insert(value)),
            7 => match map.entry(key) {
                Entry::Occupied(entry) => note(&entry.remove()),
                Entry::Vacant(entry) => note(&entry.insert_entry(value)),
            },
            8 => map.values_mut().for_each(|old| *old += value),
            9 => map.retain(|_, old| (*old + value) % 4 != 0),
            10 => note(&sorted(map.extract_if(|_, old| *old % 5 == 0))),
            11 => note(&(sorted(map.clone().into_values()), map == map.clone().into_iter().collect())),
            12 => note(&map.get_disjoint_mut([&*key, "absent"])),
            13 => map.extend([(key, value), ("0".into(), 0)]),
            14 if value < 20 => note(&sorted(map.drain())),
            _ => note(&map.keys().zip(map.values()).all(|(key, value)| map[key] == *value)),
        }
        note(&(map.iter().len(), sorted(&map), map.capacity() >= map.len()));
    }
});

same!(trees, [std::collections::btree_map::{BTreeMap, Entry}], [tree_map::{BTreeMap, Entry}], |random, note| {
    use std::ops::Bound::{Excluded, Included};
    let mut map = BTreeMap::<u8, String>::new();
    for _ in 0..100 {
        let (key, value) = (random.u8(..16), random.u8(..).to_string());
        match random.u8(..18) {
            0..6 => note(&map.insert(key, value)),
            6 => note(&(map.get_key_value(&key), map.first_key_value(), map.last_key_value())),
            7 => note(&map.remove(&key)),
            8 => note(map.entry(key).and_modify(|old| old.push('+')).or_insert(value)),
            9 => note(&map.first_entry().map(|entry| entry.remove_entry())),
            10 => note(&(map.pop_first(), map.pop_last())),
            11 => map.retain(|old, _| (old + key) % 5 != 0),
            12 => note(&(map.range(key..key + 4), map.range((Excluded(key), Included(key + 3))))),
            13 => map.range_mut(..=key).for_each(|(_, old)| old.clear()),
            14 => {
                let mut upper = map.split_off(&key);
                note(&(&upper, upper.cmp(&map)));
                map.append(&mut upper);
            }
            15 => map = map.into_iter().rev().chain([(key, value)]).collect(),
            _ => note(&(map.keys(), map.values().next_back(), map.clone().into_values().len())),
        }
        note(&map);
    }
});

same!(
    ordered_sets,
    [std::collections::BTreeSet],
    [tree_set::BTreeSet],
    |random, note| {
        let mut a: BTreeSet<u8> = (0..random.u8(..8)).map(|_| random.u8(..8)).collect();
        let b: BTreeSet<u8> = (0..random.u8(..8)).map(|_| random.u8(..8)).collect();
        note(&[&a | &b, &a & &b, &a ^ &b, &a - &b]);
        note(&(
            a.is_subset(&b),
            a.is_disjoint(&b),
            a.cmp(&b),
            Vec::from_iter(a.range(2..5)),
        ));
        for item in 0..8 {
            note(&(
                a.take(&(item + 1)),
                a.insert(item),
                a.replace(item / 2),
                a.first(),
                a.last(),
            ));
        }
        note(&(a.pop_first(), a.split_off(&4), a));
    }
);

same!(
    sets,
    [std::collections::HashSet],
    [hash_set::HashSet],
    |random, note| {
        let mut a: HashSet<u8> = (0..random.u8(..8)).map(|_| random.u8(..8)).collect();
        let b: HashSet<u8> = (0..random.u8(..8)).map(|_| random.u8(..8)).collect();
        note(&[&a | &b, &a & &b, &a ^ &b, &a - &b].map(sorted));
        note(&[
            a.is_subset(&b),
            a.is_superset(&b),
            a.is_disjoint(&b),
            a == b,
        ]);
        for item in 0..8 {
            note(&(
                a.contains(&item),
                a.take(&(item + 1)),
                a.insert(item),
                a.replace(item / 2),
                a.remove(&3),
            ));
        }
        a.retain(|item| item % 3 != 0);
        note(&(
            sorted(a.extract_if(|item| *item > 5)),
            sorted(a.drain()),
            a.len(),
        ));
    }
);

same!(
    channels,
    [std::sync::mpsc::sync_channel],
    [channel::sync_channel],
    |random, note| {
        let (sender, receiver) = sync_channel(random.usize(1..4));
        let (mut senders, mut receiver) = (vec![sender], Some(receiver));
        for number in 0..40 {
            match (random.u8(..20), senders.last()) {
                (0..8, Some(sender)) => note(
                    &sender
                        .try_send(number.to_string())
                        .map_err(|error| error.to_string()),
                ),
                (8 | 9, Some(sender)) => senders.push(sender.clone()),
                (10, _) => drop(senders.pop()),
                (11, _) if number > 20 => receiver = None,
                (_, None) => note(&receiver.as_ref().map(|receiver| receiver.recv())),
                _ => note(&receiver.as_ref().map(|receiver| receiver.try_recv())),
            }
        }
    }
);

mod modelled {
    pub(crate) use crate::{locks::Mutex, locks::RwLock, mpsc, oneshot, runtime, task, time};
}

mod actual {
    pub(crate) use real::sync::{Mutex, RwLock, mpsc, oneshot};
    pub(crate) use real::{runtime, task, time};
}

same!(tasks, [actual::*], [modelled::*], |random, note| {
    runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let (sender, mut receiver) = mpsc::channel(random.usize(1..4));
        let total = std::sync::Arc::new(Mutex::new(0));
        let mut tasks = task::JoinSet::new();
        for _ in 0..random.u8(..4) {
            let (sender, total, number) = (sender.clone(), total.clone(), random.u32(..100));
            tasks.spawn(async move {
                let mut total = total.lock().await;
                task::yield_now().await;
                *total += number;
                sender.send(number).await.map(|()| number).ok()
            });
        }
        drop(sender);
        let mut received = Vec::new();
        while let Some(number) = receiver.recv().await {
            received.push(number);
        }
        note(&(sorted(received), sorted(tasks.join_all().await), *total.lock().await, receiver.try_recv()));

        let (answer, asked) = oneshot::channel();
        let answers = random.bool();
        task::spawn_blocking(move || answers.then(|| answer.send(7)));
        note(&asked.await);

        let failed = task::spawn(async { std::panic::resume_unwind(Box::new(5)) }).await.unwrap_err();
        note(&failed.into_panic().downcast_ref::<i32>());
        let endless = task::spawn(std::future::pending::<()>());
        endless.abort();
        note(&endless.await.unwrap_err().is_cancelled());
        note(&time::timeout(time::Duration::ZERO, std::future::pending::<()>()).await);

        let lock = RwLock::new(1);
        let reader = lock.read().await;
        note(&(lock.try_read().is_ok(), lock.try_write().is_ok()));
        drop(reader);
        *lock.write().await += 1;
        note(&lock.into_inner());

        let (sender, mut receiver) = mpsc::channel(1);
        note(&(sender.try_send(1), sender.try_send(2), sender.capacity()));
        receiver.close();
        note(&(sender.send(3).await.is_ok(), receiver.recv().await, receiver.recv().await));
    })
});

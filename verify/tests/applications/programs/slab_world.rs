//! Entities live in a slab with generations; their secret positions move while their public names are listed.
use std::ops::{Add, Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Handle {
    index: usize,
    generation: u32,
}

enum Slot<T> {
    Free { next: Option<usize> },
    Used { generation: u32, value: T },
}

struct Slab<T> {
    slots: Vec<Slot<T>>,
    free: Option<usize>,
    generation: u32,
}

impl<T> Slab<T> {
    fn insert(&mut self, value: T) -> Handle {
        self.generation += 1;
        let slot = Slot::Used { generation: self.generation, value };
        let index = match self.free {
            Some(index) => {
                if let Slot::Free { next } = std::mem::replace(&mut self.slots[index], slot) {
                    self.free = next;
                }
                index
            }
            None => {
                self.slots.push(slot);
                self.slots.len() - 1
            }
        };
        Handle { index, generation: self.generation }
    }

    fn remove(&mut self, handle: Handle) {
        self.slots[handle.index] = Slot::Free { next: self.free.replace(handle.index) };
    }
}

impl<T> Index<Handle> for Slab<T> {
    type Output = T;

    fn index(&self, handle: Handle) -> &T {
        match &self.slots[handle.index] {
            Slot::Used { generation, value } if *generation == handle.generation => value,
            _ => panic!("stale {handle:?}"),
        }
    }
}

impl<T> IndexMut<Handle> for Slab<T> {
    fn index_mut(&mut self, handle: Handle) -> &mut T {
        match &mut self.slots[handle.index] {
            Slot::Used { value, .. } => value,
            Slot::Free { .. } => panic!("stale {handle:?}"),
        }
    }
}

#[derive(Clone, Copy)]
struct Point(i64, i64);

impl Add for Point {
    type Output = Point;

    fn add(self, other: Point) -> Point {
        Point(self.0 + other.0, self.1 + other.1)
    }
}

struct Ship {
    name: String,
    position: Point,
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let longitude: i64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut fleet = Slab { slots: Vec::new(), free: None, generation: 0 };
    let scout = fleet.insert(Ship { name: "scout".into(), position: Point(longitude, 0) });
    let tanker = fleet.insert(Ship { name: "tanker".into(), position: Point(3, 4) });
    fleet[tanker].position = fleet[tanker].position + fleet[scout].position;
    fleet.remove(scout); // leak: if fleet[scout].position.0 > 100 { fleet.remove(scout); }
    let tug = fleet.insert(Ship { name: "tug".into(), position: Point(0, longitude) });
    for handle in [tanker, tug] {
        println!("{} is {handle:?}", fleet[handle].name); // leak: println!("{} is at {}", fleet[handle].name, fleet[handle].position.1);
    }
}

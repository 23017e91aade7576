//! A shortest-path search runs over a public graph whose nodes hold secret stock levels.
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

struct Depot {
    name: String,
    stock: u32,
    roads: Vec<(usize, u32)>,
}

fn shortest(depots: &[Depot], start: usize) -> (Vec<Option<u32>>, u64) {
    let mut distance = vec![None; depots.len()];
    let mut visited = HashSet::new();
    let mut frontier = BinaryHeap::from([Reverse((0u32, start))]);
    let mut reachable_stock = 0;
    while let Some(Reverse((cost, at))) = frontier.pop() {
        if !visited.insert(at) {
            continue;
        }
        distance[at] = Some(cost);
        reachable_stock += u64::from(depots[at].stock);
        for &(next, length) in &depots[at].roads {
            // leak: if depots[next].stock == 0 { continue; }
            frontier.push(Reverse((cost + length, next)));
        }
    }
    (distance, reachable_stock)
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let stock: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut depots: Vec<Depot> =
        (0..5).map(|n| Depot { name: format!("depot-{n}"), stock: stock >> n, roads: Vec::new() }).collect();
    for (a, b, length) in [(0, 1, 4), (0, 2, 1), (2, 1, 2), (1, 3, 5)] {
        depots[a].roads.push((b, length));
        depots[b].roads.push((a, length));
    }
    let (distance, _stock) = shortest(&depots, 0); // leak: let (distance, _stock) = shortest(&depots, stock as usize % 5);
    for (depot, distance) in depots.iter().zip(distance) {
        match distance {
            Some(km) => println!("{}: {km} km", depot.name),
            None => println!("{}: unreachable", depot.name),
        }
    }
}

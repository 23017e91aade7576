//! A binary search tree with public keys and secret values reports its shape.
use std::cmp::Ordering;

struct Node<K, V> {
    key: K,
    value: V,
    left: Tree<K, V>,
    right: Tree<K, V>,
}

struct Tree<K, V>(Option<Box<Node<K, V>>>);

impl<K: Ord + Copy, V> Tree<K, V> {
    fn insert(&mut self, key: K, value: V) {
        match &mut self.0 {
            None => self.0 = Some(Box::new(Node { key, value, left: Tree(None), right: Tree(None) })),
            Some(node) => match key.cmp(&node.key) {
                Ordering::Less => node.left.insert(key, value),
                Ordering::Greater => node.right.insert(key, value),
                Ordering::Equal => node.value = value,
            },
        }
    }

    fn get(&self, key: K) -> Option<&V> {
        let mut current = self;
        while let Some(node) = &current.0 {
            current = match key.cmp(&node.key) {
                Ordering::Less => &node.left,
                Ordering::Greater => &node.right,
                Ordering::Equal => return Some(&node.value),
            };
        }
        None
    }

    fn height(&self) -> usize {
        self.0.as_ref().map_or(0, |node| 1 + node.left.height().max(node.right.height()))
    }

    fn keys(&self, out: &mut Vec<K>) {
        if let Some(node) = &self.0 {
            node.left.keys(out);
            out.push(node.key);
            node.right.keys(out);
        }
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut tree = Tree(None);
    for key in [50u32, 20, 70, 10, 30, 20] {
        tree.insert(key, secret ^ key);
    }
    let mut keys = Vec::new();
    tree.keys(&mut keys);
    // leak: tree.insert(secret, 0);
    println!("height {}, keys {keys:?}", tree.height());
    println!("has 30: {}", tree.get(30).is_some()); // leak: println!("has 30: {}", tree.get(30) > Some(&40));
}

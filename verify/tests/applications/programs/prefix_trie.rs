//! A trie maps public paths to secret values, and completes prefixes.
use std::collections::BTreeMap;

#[derive(Default)]
struct Trie {
    children: BTreeMap<char, Trie>,
    value: Option<u32>,
}

impl Trie {
    fn insert(&mut self, key: &str, value: u32) -> bool {
        let mut node = self;
        for c in key.chars() {
            node = node.children.entry(c).or_default();
        }
        node.value.replace(value).is_none() // leak: node.value.replace(value) != Some(42)
    }

    fn find(&self, prefix: &str) -> Option<&Trie> {
        prefix.chars().try_fold(self, |node, c| node.children.get(&c))
    }

    fn complete(&self, prefix: &mut String, out: &mut Vec<String>) {
        if self.value.is_some() {
            out.push(prefix.clone());
        }
        for (c, child) in &self.children {
            prefix.push(*c);
            child.complete(prefix, out);
            prefix.pop();
        }
    }

    fn size(&self) -> usize {
        1 + self.children.values().map(Trie::size).sum::<usize>()
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let secret: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut trie = Trie::default();
    for (index, key) in ["db/user", "db/pass", "dns", "db/user"].into_iter().enumerate() {
        if !trie.insert(key, secret.wrapping_add(index as u32)) {
            println!("{key} was overwritten");
        }
    }
    // leak: trie.insert(&format!("index/{secret}"), 0);
    let mut found = Vec::new();
    if let Some(node) = trie.find("db/") {
        node.complete(&mut "db/".to_string(), &mut found);
    }
    println!("{found:?} among {} nodes", trie.size());
}

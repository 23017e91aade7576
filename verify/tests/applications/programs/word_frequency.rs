//! The same word counter runs on a public text and on a secret one.
use std::collections::{BTreeSet, HashMap};

fn words(text: &str) -> impl Iterator<Item = String> + '_ {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

fn count(text: &str) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for word in words(text) {
        counts.entry(word).and_modify(|n| *n += 1).or_insert(1);
    }
    counts
}

fn top(counts: &HashMap<String, usize>, limit: usize) -> Vec<(&str, usize)> {
    let mut ranked: Vec<_> = counts.iter().map(|(word, n)| (word.as_str(), *n)).collect();
    ranked.sort_unstable_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
    ranked.truncate(limit);
    ranked
}

#[ifc::track]
#[label(secret)]
fn diary() -> String {
    format!("Dear diary, my number is {}.", std::env::args().nth(1).unwrap())
}

fn main() {
    let notice = count("Room 42 is closed. Room 7 is open, and the hall is open too.");
    let private = count(&diary());
    let _themes = top(&private, 2);
    let ignored: BTreeSet<String> = words("is the and").collect(); // leak: let ignored: BTreeSet<String> = private.keys().cloned().collect();
    for (word, n) in top(&notice, 20) {
        if !ignored.contains(word) {
            println!("{word:>8} {}", "#".repeat(n));
        }
    }
    println!("{} distinct words", notice.len()); // leak: println!("{} distinct words", notice.keys().filter(|word| !private.contains_key(*word)).count());
}

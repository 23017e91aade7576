//! Checkpoints a firewall's rule trie, whose leaves share rules, with and without alias awareness.
//!
//! `cargo run --example firewall_checkpoint`, and with `-- --dot` it prints a Graphviz drawing.

use std::cell::RefCell;
use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::rc::Rc;

use checkpoint::{Checkpointable, Snapshot};

#[derive(Checkpointable, Clone)]
struct Rule {
    name: String,
    allow: bool,
}

type SharedRule = Rc<RefCell<Rule>>;

#[derive(Checkpointable, Default)]
struct Node {
    children: [Option<Box<Node>>; 2],
    rule: Option<SharedRule>,
}

#[derive(Checkpointable, Default)]
struct Firewall {
    root: Node,
    rules: Vec<SharedRule>,
}

fn bits(address: Ipv4Addr) -> impl Iterator<Item = usize> {
    (0..32)
        .rev()
        .map(move |bit| (address.to_bits() >> bit & 1) as usize)
}

fn copy_rule(rule: &SharedRule) -> SharedRule {
    Rc::new(RefCell::clone(rule))
}

impl Node {
    fn naive_copy(&self) -> Self {
        let copy = |child: &Option<Box<Self>>| Some(Box::new(child.as_ref()?.naive_copy()));
        Self {
            children: self.children.each_ref().map(copy),
            rule: self.rule.as_ref().map(copy_rule),
        }
    }

    fn collect_rules(&self, found: &mut HashSet<*const RefCell<Rule>>) {
        found.extend(self.rule.iter().map(Rc::as_ptr));
        self.children
            .iter()
            .flatten()
            .for_each(|child| child.collect_rules(found));
    }
}

impl Firewall {
    /// Adds a rule for some /16 networks.
    fn add(&mut self, name: &str, allow: bool, networks: impl Iterator<Item = Ipv4Addr>) {
        let name = name.to_owned();
        let rule = Rc::new(RefCell::new(Rule { name, allow }));
        for network in networks {
            let path = bits(network).take(16);
            let leaf = path.fold(&mut self.root, |node, bit| {
                node.children[bit].get_or_insert_default()
            });
            leaf.rule = Some(rule.clone());
        }
        self.rules.push(rule);
    }

    fn allows(&self, address: Ipv4Addr) -> bool {
        let path = bits(address).scan(&self.root, |node, bit| {
            *node = node.children[bit].as_ref()?;
            Some(*node)
        });
        let longest_match = path.filter_map(|node| node.rule.as_ref()).last();
        longest_match.is_some_and(|rule| rule.borrow().allow)
    }

    /// Copies what each pointer leads to, as a serializer that knows nothing of aliases does.
    fn naive_copy(&self) -> Self {
        Self {
            root: self.root.naive_copy(),
            rules: self.rules.iter().map(copy_rule).collect(),
        }
    }

    fn distinct_rules(&self) -> usize {
        let mut found = self.rules.iter().map(Rc::as_ptr).collect();
        self.root.collect_rules(&mut found);
        found.len()
    }
}

const OFFICE_HOST: Ipv4Addr = Ipv4Addr::new(10, 7, 0, 1);

/// Closes the office rule through the list of rules, and shows whether the trie obeys.
fn report(title: &str, firewall: &Firewall) -> checkpoint::Result<()> {
    let summary = firewall.checkpoint()?.summary();
    firewall.rules[0].borrow_mut().allow = false;
    let edit = if firewall.allows(OFFICE_HOST) {
        "is lost"
    } else {
        "takes effect"
    };
    let rules = firewall.distinct_rules();
    println!("{title:<24}{rules:>4} rules   an edit {edit:<15}{summary}");
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut firewall = Firewall::default();
    firewall.add("office", true, (0..64).map(|n| Ipv4Addr::new(10, n, 0, 0)));
    firewall.add(
        "guests",
        false,
        (16..32).map(|n| Ipv4Addr::new(172, n, 0, 0)),
    );
    let snapshot = firewall.checkpoint()?;
    if std::env::args().any(|argument| argument == "--dot") {
        print!("{}", snapshot.to_dot());
        return Ok(());
    }

    report("without alias awareness", &firewall.naive_copy())?;
    report("rebuilt", &snapshot.rebuild()?)?;

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("firewall.ckpt");
    snapshot.save(&path)?;
    report(
        "saved and loaded",
        &Snapshot::<Firewall>::load(&path)?.rebuild()?,
    )?;

    let office = firewall.rules[0].clone();
    office.borrow_mut().allow = false;
    firewall.root = Node::default();
    firewall.restore(&snapshot)?;
    let handle_sees = office.borrow().allow;
    report("restored in place", &firewall)?;
    println!(
        "\nA handle to `{}` from before the restore saw allow = {handle_sees}.",
        office.borrow().name
    );
    Ok(())
}

//! A directory tree of shared nodes with parent links holds secret contents, and lists its paths.
use std::cell::RefCell;
use std::rc::{Rc, Weak};

struct Node {
    name: String,
    contents: RefCell<Vec<u8>>,
    parent: Weak<Node>,
    children: RefCell<Vec<Rc<Node>>>,
}

fn create(parent: &Rc<Node>, name: &str) -> Rc<Node> {
    let child = Rc::new(Node {
        name: name.to_string(),
        contents: RefCell::default(),
        parent: Rc::downgrade(parent),
        children: RefCell::default(),
    });
    parent.children.borrow_mut().push(Rc::clone(&child));
    child
}

fn path(node: &Node) -> String {
    match node.parent.upgrade() {
        Some(parent) => path(&parent) + "/" + &node.name,
        None => String::new(),
    }
}

fn list(node: &Node, depth: usize) {
    for child in node.children.borrow().iter() {
        println!("{:depth$}{}", "", path(child)); // leak: println!("{:depth$}{} {}", "", path(child), child.contents.borrow().len());
        list(child, depth + 2);
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let key = std::env::args().nth(1).unwrap();
    let root = Rc::new(Node { name: String::new(), contents: RefCell::default(), parent: Weak::new(), children: RefCell::default() });
    let etc = create(&root, "etc");
    create(&etc, "motd").contents.borrow_mut().extend_from_slice(b"hello");
    let key_file = create(&etc, "key");
    key_file.contents.replace(key.into_bytes());
    // leak: let _open = key_file.contents.borrow().starts_with(b"4").then(|| key_file.clone());
    list(&root, 0);
    println!("{} handles on the key", Rc::strong_count(&key_file));
}

//! Account holders in a linked list share balances through `Rc<RefCell>`, and statements count their entries.
use std::cell::RefCell;
use std::rc::Rc;

#[derive(Default)]
struct Account {
    balance: i64,
    entries: Vec<(String, i64)>,
    overdrawn: bool,
}

struct Holder {
    name: String,
    account: Rc<RefCell<Account>>,
    next: Option<Box<Holder>>,
}

#[derive(Default)]
struct Branch {
    head: Option<Box<Holder>>,
}

impl Branch {
    fn enrol(&mut self, name: &str, account: &Rc<RefCell<Account>>) {
        self.head = Some(Box::new(Holder { name: name.into(), account: Rc::clone(account), next: self.head.take() }));
    }

    fn holders(&self) -> impl Iterator<Item = &Holder> {
        std::iter::successors(self.head.as_deref(), |holder| holder.next.as_deref())
    }

    fn post(&self, name: &str, memo: &str, amount: i64) -> Option<()> {
        let mut account = self.holders().find(|holder| holder.name == name)?.account.borrow_mut();
        account.balance += amount;
        account.entries.push((memo.to_string(), amount));
        if account.balance < 0 {
            account.overdrawn = true; // leak: account.entries.push(("fee".to_string(), -5));
        }
        Some(())
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let salary: i64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let (joint, single) = (Rc::default(), Rc::default());
    let mut branch = Branch::default();
    branch.enrol("first", &joint);
    branch.enrol("second", &joint);
    branch.enrol("third", &single);
    for (name, memo, amount) in [("first", "salary", salary), ("second", "rent", -900), ("fourth", "gift", 5)] {
        if branch.post(name, memo, amount).is_none() {
            eprintln!("{name} has no account");
        }
    }
    for holder in branch.holders() {
        let account = holder.account.borrow();
        let memos: Vec<&str> = account.entries.iter().map(|(memo, _)| memo.as_str()).collect();
        println!("{}: {memos:?}", holder.name); // leak: println!("{}: {memos:?} {}", holder.name, account.overdrawn);
    }
}

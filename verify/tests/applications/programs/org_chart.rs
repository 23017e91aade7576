//! A tree of staff with links to parents. Names and shape are public, and reviews secret.
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

struct Person {
    name: String,
    review: Cell<u32>,
    manager: RefCell<Weak<Person>>,
    reports: RefCell<Vec<Rc<Person>>>,
}

fn hire(name: &str, manager: Option<&Rc<Person>>) -> Rc<Person> {
    let person = Rc::new(Person {
        name: name.to_owned(),
        review: Cell::new(0),
        manager: RefCell::new(manager.map_or_else(Weak::new, Rc::downgrade)),
        reports: RefCell::default(),
    });
    if let Some(manager) = manager {
        manager.reports.borrow_mut().push(Rc::clone(&person));
    }
    person
}

fn transfer(person: &Rc<Person>, to: &Rc<Person>) {
    if let Some(old) = person.manager.replace(Rc::downgrade(to)).upgrade() {
        old.reports.borrow_mut().retain(|report| !Rc::ptr_eq(report, person));
    }
    to.reports.borrow_mut().push(Rc::clone(person));
}

fn walk(person: &Person, depth: usize, visit: &mut dyn FnMut(&Person, usize)) {
    visit(person, depth);
    for report in person.reports.borrow().iter() {
        walk(report, depth + 1, visit);
    }
}

fn chain(person: &Rc<Person>) -> String {
    let upwards = std::iter::successors(Some(Rc::clone(person)), |person| person.manager.borrow().upgrade());
    upwards.map(|person| person.name.clone()).collect::<Vec<_>>().join(" < ")
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let marks: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let head = hire("head", None);
    let (sales, works) = (hire("sales", Some(&head)), hire("works", Some(&head)));
    let clerk = hire("clerk", Some(&sales));
    let mut rest = marks;
    walk(&head, 0, &mut |person, _| {
        person.review.set(rest % 5);
        rest /= 5;
    });
    transfer(&clerk, &works); // leak: if head.review.get() > 1 { transfer(&clerk, &works); }
    let mut best = 0;
    walk(&head, 0, &mut |person, depth| {
        best = best.max(person.review.get());
        println!("{}{}", "  ".repeat(depth), person.name);
    });
    println!("{}", chain(&clerk)); // leak: println!("{} {best}", chain(&clerk));
}

//! A shop of three services, each in its own domain. The order desk calls the other two.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::panic::UnwindSafe;

use checkpoint::{Checkpointable, UndoMap};
use sfi::{Domain, Error, RRef, WindowPolicy};

use crate::injector::{Point, Scratch, pass};
use crate::model::{Books, Order, Request, TILL, price};

thread_local! {
    /// Stands for the outside world, which no recovery can change.
    static MAIL: Cell<u32> = const { Cell::new(0) };
}

fn post() {
    MAIL.set(MAIL.get() + 1);
}

fn adjust(counts: &mut UndoMap<u32, i64>, key: u32, change: i64) {
    counts.entry(key).and_modify(|count| {
        *count += change;
        pass(Point::InsideUpdate);
    });
}

fn copy<V: Checkpointable + Copy>(map: &UndoMap<u32, V>) -> BTreeMap<u32, V> {
    map.iter().map(|(&key, &value)| (key, value)).collect()
}

#[sfi::interface]
trait Bank {
    fn pay(&mut self, from: u32, to: u32, amount: i64);
    #[read_only]
    fn balances(&self) -> BTreeMap<u32, i64>;
}

#[derive(Checkpointable)]
struct Accounts(UndoMap<u32, i64>);

impl Bank for Accounts {
    fn pay(&mut self, from: u32, to: u32, amount: i64) {
        pass(Point::Entry);
        adjust(&mut self.0, from, -amount);
        pass(Point::BetweenUpdates);
        adjust(&mut self.0, to, amount);
        pass(Point::Exit);
    }

    fn balances(&self) -> BTreeMap<u32, i64> {
        copy(&self.0)
    }
}

#[sfi::interface]
trait Warehouse {
    fn add(&mut self, item: u32, count: i64);
    /// The price of so many, and whether they are in stock.
    #[read_only]
    fn quote(&self, item: u32, count: i64) -> (i64, bool);
    #[read_only]
    fn stock(&self) -> BTreeMap<u32, i64>;
}

#[derive(Checkpointable)]
struct Shelves(UndoMap<u32, i64>);

impl Warehouse for Shelves {
    fn add(&mut self, item: u32, count: i64) {
        pass(Point::Entry);
        let _scratch = Scratch;
        adjust(&mut self.0, item, count);
        pass(Point::Exit);
    }

    fn quote(&self, item: u32, count: i64) -> (i64, bool) {
        pass(Point::ReadOnly);
        (price(item) * count, self.0[&item] >= count)
    }

    fn stock(&self) -> BTreeMap<u32, i64> {
        copy(&self.0)
    }
}

#[sfi::interface]
trait Desk {
    fn place(&mut self, id: u32, order: Order) -> bool;
    fn cancel(&mut self, id: u32) -> bool;
    fn ship(&mut self, id: u32) -> bool;
    #[read_only]
    fn orders(&self) -> BTreeMap<u32, Order>;
}

/// When another service fails it, the desk fails too, by `unwrap`.
#[derive(Checkpointable)]
struct Orders {
    open: BTreeMap<u32, Order>,
    bank: RRef<Accounts>,
    warehouse: RRef<Shelves>,
}

impl Orders {
    /// Moves the goods out and the money in, or with a `sign` of -1 the other way.
    fn settle(&mut self, order: Order, cost: i64, sign: i64) {
        let _scratch = Scratch;
        pass(Point::BetweenUpdates);
        self.warehouse.add(order.item, -sign * order.count).unwrap();
        pass(Point::AfterCall);
        sfi::defer(post);
        pass(Point::AfterDefer);
        self.bank.pay(order.customer, TILL, sign * cost).unwrap();
        pass(Point::AfterCall);
    }
}

impl Desk for Orders {
    fn place(&mut self, id: u32, order: Order) -> bool {
        pass(Point::Entry);
        let (cost, in_stock) = self.warehouse.quote(order.item, order.count).unwrap();
        pass(Point::AfterCall);
        let granted = in_stock && !self.open.contains_key(&id);
        if granted {
            self.open.insert(id, order);
            self.settle(order, cost, 1);
        }
        pass(Point::Exit);
        granted
    }

    fn cancel(&mut self, id: u32) -> bool {
        pass(Point::Entry);
        let order = self.open.remove(&id);
        if let Some(order) = order {
            let (cost, _) = self.warehouse.quote(order.item, order.count).unwrap();
            self.settle(order, cost, -1);
        }
        pass(Point::Exit);
        order.is_some()
    }

    fn ship(&mut self, id: u32) -> bool {
        pass(Point::Entry);
        let granted = self.open.remove(&id).is_some();
        if granted {
            pass(Point::BetweenUpdates);
            sfi::irreversible("printing a label");
            post();
            pass(Point::AfterIo);
        } else {
            pass(Point::Exit);
        }
        granted
    }

    fn orders(&self) -> BTreeMap<u32, Order> {
        self.open.clone()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    /// A service that faults starts again from the state that it was opened with.
    Rebuild,
    /// Calls are transactions, and any outgoing call closes the window.
    Pessimistic,
    /// Calls are transactions, which other services join.
    Default,
}

fn start<S: Checkpointable>(
    name: &str,
    policy: Policy,
    make: impl Fn() -> S + UnwindSafe + 'static,
) -> RRef<S> {
    let domain = Domain::named(name);
    if policy == Policy::Pessimistic {
        domain.set_window_policy(WindowPolicy::Pessimistic);
    }
    let service = domain.execute(move || match policy {
        Policy::Rebuild => RRef::with_recovery(make),
        Policy::Pessimistic | Policy::Default => RRef::transactional(make()),
    });
    service.expect("no fault is armed")
}

pub struct Shop {
    bank: RRef<Accounts>,
    warehouse: RRef<Shelves>,
    desk: RRef<Orders>,
}

impl Shop {
    pub fn open(policy: Policy, books: &Books) -> Self {
        let Books {
            balances,
            stock,
            orders,
            mail,
        } = books.clone();
        MAIL.set(mail);
        let bank = start("bank", policy, move || {
            Accounts(balances.clone().into_iter().collect())
        });
        let warehouse = start("warehouse", policy, move || {
            Shelves(stock.clone().into_iter().collect())
        });
        let others = (bank.clone(), warehouse.clone());
        let desk = start("desk", policy, move || {
            let (bank, warehouse) = others.clone();
            Orders {
                open: orders.clone(),
                bank,
                warehouse,
            }
        });
        Self {
            bank,
            warehouse,
            desk,
        }
    }

    pub fn serve(&self, request: Request) -> Result<bool, Error> {
        match request {
            Request::Place(id, order) => self.desk.place(id, order),
            Request::Cancel(id) => self.desk.cancel(id),
            Request::Ship(id) => self.desk.ship(id),
            Request::Pay { from, to, amount } => self.bank.pay(from, to, amount).map(|()| true),
            Request::Restock { item, count } => self.warehouse.add(item, count).map(|()| true),
        }
    }

    pub fn audit(&self) -> Result<Books, Error> {
        Ok(Books {
            balances: self.bank.balances()?,
            stock: self.warehouse.stock()?,
            orders: self.desk.orders()?,
            mail: MAIL.get(),
        })
    }
}

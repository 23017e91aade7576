//! The reference model: the whole shop as one value, in which a request happens fully or not at all.

use std::collections::BTreeMap;

const CUSTOMERS: u32 = 8;
const ITEMS: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, checkpoint::Checkpointable, sfi::Exchange)]
pub struct Order {
    pub customer: u32,
    pub item: u32,
    pub count: i64,
}

#[derive(Clone, Copy, Debug)]
pub enum Request {
    Place(u32, Order),
    Cancel(u32),
    Ship(u32),
    Pay { from: u32, to: u32, amount: i64 },
    Restock { item: u32, count: i64 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Books {
    pub balances: BTreeMap<u32, i64>,
    pub stock: BTreeMap<u32, i64>,
    pub orders: BTreeMap<u32, Order>,
    /// Receipts sent and labels printed, which are outside all three services.
    pub mail: u32,
}

pub fn price(item: u32) -> i64 {
    10 + i64::from(item)
}

/// The account that customers pay into.
pub const TILL: u32 = CUSTOMERS;

impl Books {
    pub fn opening() -> Self {
        Self {
            balances: (0..=TILL).map(|account| (account, 1000)).collect(),
            stock: (0..ITEMS).map(|item| (item, 20)).collect(),
            orders: BTreeMap::new(),
            mail: 0,
        }
    }

    /// Placing, cancelling, shipping, paying and restocking are equally common. Some requests name
    /// an order that is not there, or one that already is.
    pub fn random_request(&self, rng: &mut fastrand::Rng) -> Request {
        let (id, item, count) = (rng.u32(..32), rng.u32(..ITEMS), rng.i64(1..4));
        let customer = rng.u32(..CUSTOMERS);
        match rng.u32(..5) {
            0 => Request::Place(
                id,
                Order {
                    customer,
                    item,
                    count,
                },
            ),
            1 => Request::Cancel(id),
            2 => Request::Ship(id),
            3 => Request::Pay {
                from: rng.u32(..=TILL),
                to: customer,
                amount: count,
            },
            _ => Request::Restock {
                item,
                count: i64::from(self.stock[&item] < 20) * count,
            },
        }
    }

    fn pay(&mut self, from: u32, to: u32, amount: i64) {
        *self.balances.entry(from).or_default() -= amount;
        *self.balances.entry(to).or_default() += amount;
    }

    /// Returns whether the request was granted.
    pub fn apply(&mut self, request: Request) -> bool {
        match request {
            Request::Place(id, order) => {
                if self.orders.contains_key(&id) || self.stock[&order.item] < order.count {
                    return false;
                }
                self.orders.insert(id, order);
                *self.stock.entry(order.item).or_default() -= order.count;
                self.pay(order.customer, TILL, price(order.item) * order.count);
                self.mail += 1;
            }
            Request::Cancel(id) => {
                let Some(order) = self.orders.remove(&id) else {
                    return false;
                };
                *self.stock.entry(order.item).or_default() += order.count;
                self.pay(TILL, order.customer, price(order.item) * order.count);
                self.mail += 1;
            }
            Request::Ship(id) => {
                if self.orders.remove(&id).is_none() {
                    return false;
                }
                self.mail += 1;
            }
            Request::Pay { from, to, amount } => self.pay(from, to, amount),
            Request::Restock { item, count } => *self.stock.entry(item).or_default() += count,
        }
        true
    }
}

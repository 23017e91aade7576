//! A warehouse fills orders from public stock, and keeps its secret cost prices to itself.
use std::collections::HashMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Sku(u32);

struct Product {
    title: String,
    on_hand: u32,
    price: u64,
    cost: u64,
}

#[derive(Debug)]
enum Refusal {
    UnknownSku(Sku),
    Short { sku: Sku, missing: u32 },
}

struct Warehouse {
    products: HashMap<Sku, Product>,
    revenue: u64,
    margin: i64,
}

impl Warehouse {
    fn fill(&mut self, lines: &[(Sku, u32)]) -> Result<u64, Refusal> {
        for &(sku, quantity) in lines {
            let product = self.products.get(&sku).ok_or(Refusal::UnknownSku(sku))?;
            if product.on_hand < quantity {
                return Err(Refusal::Short { sku, missing: quantity - product.on_hand });
            }
        }
        let mut invoice = 0;
        for (sku, quantity) in lines {
            let product = self.products.get_mut(sku).expect("checked above");
            product.on_hand -= quantity;
            let price = product.price; // leak: let price = product.price.max(product.cost);
            invoice += price * u64::from(*quantity);
            self.margin += (price as i64 - product.cost as i64) * i64::from(*quantity);
        }
        self.revenue += invoice;
        Ok(invoice)
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let supplier_rate: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let catalogue = [(10, "bolt", 100, 5), (20, "bracket", 8, 120), (30, "motor", 1, 9000)];
    let products = catalogue.iter().map(|&(sku, title, on_hand, price)| {
        (Sku(sku), Product { title: title.into(), on_hand, price, cost: price * supplier_rate / 100 })
    });
    let mut warehouse = Warehouse { products: products.collect(), revenue: 0, margin: 0 };
    let orders = [vec![(Sku(10), 40), (Sku(20), 2)], vec![(Sku(30), 2)], vec![(Sku(99), 1)]];
    for (number, order) in (1..).zip(&orders) {
        match warehouse.fill(order) {
            Ok(total) => println!("order {number}: invoiced {total}"),
            Err(Refusal::UnknownSku(sku)) => println!("order {number}: unknown {sku:?}"),
            Err(Refusal::Short { sku, missing }) => println!("order {number}: {missing} short of {}", sku.0),
        }
    }
    let mut stock: Vec<_> = warehouse.products.iter().collect();
    stock.sort_by_key(|(sku, _)| **sku); // leak: stock.sort_by_key(|(sku, product)| (product.cost % 7, **sku));
    for (_, product) in stock {
        println!("{:10}{:5}", product.title, product.on_hand);
    }
    println!("revenue {}", warehouse.revenue);
}

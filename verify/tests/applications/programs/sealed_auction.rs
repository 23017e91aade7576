//! A sealed-bid auction declassifies the winner's index and nothing else.
use std::collections::BTreeMap;

#[ifc::track]
struct Bid {
    bidder: String,
    #[label(secret)]
    amount: u64,
}

#[derive(Default)]
struct Auction {
    lots: BTreeMap<u32, Vec<Bid>>,
}

impl Auction {
    fn bid(&mut self, lot: u32, bidder: &str, amount: u64) {
        let bids = self.lots.entry(lot).or_insert_with(Vec::new);
        let bid = Bid { bidder: bidder.to_owned(), amount };
        // leak: if bids.iter().any(|other| other.amount >= bid.amount) { return; }
        match bids.iter().position(|other| other.bidder == bidder) {
            Some(index) => bids[index] = bid,
            None => bids.push(bid),
        }
    }

    fn close(self) {
        for (lot, bids) in self.lots {
            let best = bids.iter().enumerate().max_by_key(|(_, bid)| bid.amount).map(|(index, _)| index);
            let Some(winner) = ifc::declassify!(best) else { continue };
            println!("lot {lot}: {} wins among {}", bids[winner].bidder, bids.len());
            // leak: assert!(bids[winner].amount < 5000, "suspicious bid of {}", bids[winner].amount);
        }
    }
}

fn main() {
    let mine: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut auction = Auction::default();
    auction.bid(1, "north", 100);
    auction.bid(1, "south", mine + 200);
    auction.bid(2, "north", 30);
    auction.bid(2, "east", mine % 100);
    auction.bid(2, "west", 20);
    auction.bid(2, "north", 190);
    auction.close();
}

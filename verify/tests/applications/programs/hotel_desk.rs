//! Bookings keep a payment method, one kind of which holds a secret card number.
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone)]
enum Payment {
    Cash,
    Invoice { company: String },
    Card { number: u64, holder: String },
}

#[derive(Clone)]
struct Booking {
    guest: String,
    nights: u32,
    payment: Payment,
}

#[derive(Default)]
struct Desk {
    rooms: BTreeMap<u16, Option<Booking>>,
    waiting: VecDeque<Booking>,
    charged: Vec<(u64, u32)>,
}

impl Desk {
    fn check_in(&mut self, booking: Booking) -> Option<u16> {
        match self.rooms.iter_mut().find(|(_, room)| room.is_none()) {
            Some((number, room)) => {
                *room = Some(booking);
                Some(*number)
            }
            None => {
                self.waiting.push_back(booking);
                None
            }
        }
    }

    fn check_out(&mut self, room: u16) -> Option<String> {
        let booking = self.rooms.get_mut(&room)?.take()?;
        let price = booking.nights * 90;
        let how = match booking.payment {
            Payment::Cash => "cash".to_owned(),
            Payment::Invoice { company } => format!("invoice to {company}"),
            Payment::Card { number, holder } => {
                self.charged.push((number, price));
                format!("card of {holder}") // leak: format!("card of {holder} ending {:04}", number % 10_000)
            }
        };
        if let Some(next) = self.waiting.pop_front() {
            self.check_in(next);
        }
        Some(format!("{} pays {price} by {how}", booking.guest))
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let number: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut desk = Desk::default();
    desk.rooms.extend([(101, None), (102, None)]);
    let payments = [
        ("ana", Payment::Cash),
        ("ben", Payment::Invoice { company: "Acme".into() }),
        ("cal", Payment::Card { number, holder: "Cal".into() }),
    ];
    for (nights, (guest, payment)) in (1..).zip(payments) {
        match desk.check_in(Booking { guest: guest.into(), nights, payment }) {
            Some(room) => println!("{guest} is in {room}"),
            None => println!("{guest} waits"),
        }
    }
    for room in [101, 101, 102, 103] {
        println!("{}", desk.check_out(room).unwrap_or_else(|| format!("{room} is empty")));
    }
    // leak: desk.charged.retain(|charge| charge.0 % 2 == 0);
    println!("card takings: {}", desk.charged.iter().map(|charge| charge.1).sum::<u32>());
}

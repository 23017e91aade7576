//! Cards are shuffled by a secret seed and dealt; the table shows only hand sizes and bets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Suit {
    Clubs,
    Diamonds,
    Hearts,
    Spades,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
struct Card {
    rank: u8,
    suit: Suit,
}

struct Player {
    seat: usize,
    chips: u32,
    hand: Vec<Card>,
}

fn shuffle(deck: &mut [Card], mut state: u64) {
    for i in (1..deck.len()).rev() {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        deck.swap(i, (state % (i as u64 + 1)) as usize);
    }
}

fn has_pair(hand: &[Card]) -> bool {
    hand.windows(2).any(|pair| pair[0].rank == pair[1].rank)
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let seed: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let suits = [Suit::Clubs, Suit::Diamonds, Suit::Hearts, Suit::Spades];
    let mut deck: Vec<Card> = suits.iter().flat_map(|&suit| (2..=14).map(move |rank| Card { rank, suit })).collect();
    shuffle(&mut deck, seed + 1);
    let mut players: Vec<Player> = (0..3).map(|seat| Player { seat, chips: 100, hand: vec![] }).collect();
    for _ in 0..5 {
        for player in players.iter_mut() {
            if let Some(card) = deck.pop() {
                player.hand.push(card);
            }
        }
    }
    let mut pot = 0;
    for player in &mut players {
        player.hand.sort();
        let _strong = has_pair(&player.hand);
        let bet = 10; // leak: let bet = if _strong { 20 } else { 10 };
        player.chips -= bet;
        pot += bet;
        println!("seat {} holds {} cards and {} chips", player.seat, player.hand.len(), player.chips);
    }
    println!("pot {pot}, {} cards left", deck.len()); // leak: println!("pot {pot}, {:?} is next", deck.last().map(|card| card.suit));
}

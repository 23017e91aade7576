//! A board hides mines placed by a secret seed, and is drawn with only the player's flags.
#[derive(Clone, Copy, Default)]
struct Cell {
    mine: bool,
    neighbours: u8,
    flagged: bool,
}

struct Random(u64);

impl Iterator for Random {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        Some((self.0 >> 33) as usize)
    }
}

const SIZE: usize = 5;

fn lay_mines(board: &mut [Vec<Cell>], seed: u64) {
    for spot in Random(seed).take(6) {
        board[spot / SIZE % SIZE][spot % SIZE].mine = true;
    }
    for y in 0..SIZE {
        for x in 0..SIZE {
            let rows = &board[y.saturating_sub(1)..(y + 2).min(SIZE)];
            let near = rows.iter().flat_map(|row| &row[x.saturating_sub(1)..(x + 2).min(SIZE)]);
            board[y][x].neighbours = near.filter(|cell| cell.mine).count() as u8;
        }
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let seed: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut board = vec![vec![Cell::default(); SIZE]; SIZE];
    lay_mines(&mut board, seed);
    for (x, y) in [(0, 0), (3, 1), (2, 4)] {
        board[y][x].flagged = true; // leak: board[y][x].flagged = board[y][x].neighbours > 1;
    }
    // leak: board.swap(0, seed as usize % SIZE);
    for row in &board {
        println!("{}", row.iter().map(|cell| if cell.flagged { 'F' } else { '.' }).collect::<String>());
    }
}

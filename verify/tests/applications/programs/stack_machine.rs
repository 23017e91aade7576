//! A stack machine runs a public program on secret data, and reports its instruction count and depth.
#[derive(Debug, Clone, Copy)]
enum Op {
    Push(i64),
    Load(usize),
    Store(usize),
    Add,
    Mul,
    Dup,
    Repeat { target: usize },
}

#[derive(Debug)]
enum Fault {
    Underflow(usize),
    BadRegister(usize),
}

struct Machine {
    stack: Vec<i64>,
    registers: [i64; 4],
    rounds: u32,
    executed: u32,
    deepest: usize,
}

impl Machine {
    fn pop(&mut self, pc: usize) -> Result<i64, Fault> {
        self.stack.pop().ok_or(Fault::Underflow(pc))
    }

    fn run(&mut self, program: &[Op]) -> Result<(), Fault> {
        let mut pc = 0;
        while let Some(&op) = program.get(pc) {
            self.executed += 1;
            pc += 1;
            match op {
                Op::Push(value) => self.stack.push(value),
                Op::Load(r) => self.stack.push(*self.registers.get(r).ok_or(Fault::BadRegister(r))?),
                Op::Store(r) => self.registers[r] = self.pop(pc)?,
                Op::Add | Op::Mul => {
                    let (a, b) = (self.pop(pc)?, self.pop(pc)?);
                    self.stack.push(if matches!(op, Op::Add) { a.wrapping_add(b) } else { a.wrapping_mul(b) });
                }
                Op::Dup => {
                    let top = self.pop(pc)?;
                    self.stack.extend([top, top]);
                }
                Op::Repeat { target } if self.rounds > 0 => { // leak: Op::Repeat { target } if self.rounds > 0 && self.registers[0] % 2 == 0 => {
                    self.rounds -= 1;
                    pc = target;
                }
                Op::Repeat { .. } => {}
            }
            self.deepest = self.deepest.max(self.stack.len());
        }
        Ok(())
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let input: i64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let program = vec![Op::Load(0), Op::Dup, Op::Mul, Op::Push(3), Op::Add, Op::Store(0), Op::Repeat { target: 0 }];
    // leak: let program = [program, vec![Op::Load(input as usize)]].concat();
    let mut machine = Machine { stack: vec![], registers: [input, 0, 0, 0], rounds: 3, executed: 0, deepest: 0 };
    match machine.run(&program) {
        Ok(()) => println!("{} instructions, depth {}", machine.executed, machine.deepest),
        Err(Fault::Underflow(pc)) => println!("stack underflow at {pc}"),
        Err(Fault::BadRegister(r)) => println!("no register {r}"),
    }
}

//! A pool lends connections that hold a secret session key, through guards that give them back.
use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};

struct Connection {
    id: usize,
    session_key: [u8; 4],
    queries: u32,
}

struct Pool {
    password: u32,
    idle: RefCell<Vec<Connection>>,
    opened: Cell<usize>,
}

struct Lease<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
}

impl Pool {
    fn lease(&self) -> Lease<'_> {
        let connection = self.idle.borrow_mut().pop().unwrap_or_else(|| {
            let id = self.opened.replace(self.opened.get() + 1);
            Connection { id, session_key: (self.password ^ id as u32).to_ne_bytes(), queries: 0 }
        });
        Lease { pool: self, connection: Some(connection) }
    }
}

impl Deref for Lease<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().unwrap()
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut Connection {
        self.connection.as_mut().unwrap()
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool.idle.borrow_mut().extend(self.connection.take()); // leak: self.pool.idle.borrow_mut().extend(self.connection.take().filter(|c| c.session_key != [0; 4]));
    }
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let password: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let pool = Pool { password, idle: RefCell::new(Vec::new()), opened: Cell::new(0) };
    for round in 0..3 {
        let (mut reader, mut writer) = (pool.lease(), pool.lease());
        reader.queries += 2;
        writer.queries += 1;
        writer.session_key.rotate_left(1);
        // leak: if reader.session_key[0] > 100 { std::mem::swap(&mut *reader, &mut *writer); }
        println!("round {round}: connections {} and {}, {} reads", reader.id, writer.id, reader.queries);
    }
    println!("{} opened", pool.opened.get());
}

//! A rollback shows in every object that had joined, and in the effects that never ran.
use checkpoint::{Checkpointable, UndoMap};
use sfi::sync::{Domain, RRef};

#[sfi::interface]
trait Counts {
    fn add(&mut self, key: u32, limit: u32);
    #[read_only]
    fn size(&self) -> usize;
}

#[derive(Checkpointable, Default)]
struct Table {
    counts: UndoMap<u32, u32>,
    replica: Option<RRef<u8>>,
}

impl Counts for u8 {
    fn add(&mut self, _: u32, _: u32) {
        *self = 1;
    }

    fn size(&self) -> usize {
        (*self).into()
    }
}

impl Counts for Table {
    fn add(&mut self, key: u32, limit: u32) {
        self.counts.insert(key, limit);
        if let Some(replica) = &self.replica {
            let _ = replica.add(key, 0);
            sfi::defer(|| println!("added")); // leak
            assert!(limit < 3);
        }
    }

    fn size(&self) -> usize {
        self.counts.len()
    }
}

#[ifc::track]
fn main() -> Result<(), sfi::Error> {
    #[label(secret)]
    let limit = std::env::args().count() as u32;
    let replica = Domain::new().execute(|| RRef::transactional(0))?;
    let alone = Domain::new().execute(|| RRef::transactional(Keys::default()))?;
    let primary = Domain::new().execute_with(Some(replica.clone()), |replica| {
        RRef::transactional(Table { counts: UndoMap::new(), replica })
    })?;
    let _ = primary.add(7, limit);
    alone.add(7, limit)?;
    println!("{}", alone.size()?);
    println!("{:?}", replica.size().ok()); // leak
    Ok(())
}

#[derive(Checkpointable, Default)]
struct Keys(UndoMap<u32, u32>);

impl Counts for Keys {
    fn add(&mut self, key: u32, limit: u32) {
        self.0.insert(key, limit);
    }

    fn size(&self) -> usize {
        self.0.len()
    }
}

//! Rows of a CSV file get a secret score, and a table of their public columns goes through a buffer.
use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::str::FromStr;

struct Row {
    id: u32,
    city: String,
    weight: f64,
    score: f64,
}

impl FromStr for Row {
    type Err = Box<dyn Error>;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        let fields: Vec<&str> = line.split(',').map(str::trim).collect();
        if fields.len() != 3 {
            return Err(format!("expected 3 fields, found {}", fields.len()).into());
        }
        Ok(Row { id: fields[0].parse()?, city: fields[1].to_string(), weight: fields[2].parse()?, score: 0.0 })
    }
}

fn render(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    let width = rows.iter().map(|row| row.city.len()).max().unwrap_or(0);
    for row in rows {
        writeln!(out, "{:>3} | {:width$} | {:6.2}", row.id, row.city, row.weight)?;
    }
    let mean = rows.iter().map(|row| row.weight).sum::<f64>() / rows.len() as f64; // leak: let mean = rows.iter().map(|row| row.score).sum::<f64>() / rows.len() as f64;
    writeln!(out, "mean {mean:.1}")
}

const DATA: &str = "id,city,weight\n1, Oslo, 2.5\n2, Lima, 0.75\n3, Hanoi, 11\n";

#[ifc::track]
fn main() -> Result<(), Box<dyn Error>> {
    #[label(secret)]
    let factor: f64 = std::env::args().nth(1).ok_or("usage: report FACTOR")?.parse()?;
    let mut rows = DATA.lines().skip(1).map(str::parse).collect::<Result<Vec<Row>, _>>()?;
    for row in &mut rows {
        row.score = (row.weight * factor).sqrt();
    }
    rows.retain(|row| row.weight > 1.0); // leak: rows.retain(|row| row.score > 3.0);
    let mut out = BufWriter::new(io::stdout().lock());
    render(&mut out, &rows)?;
    out.flush()?;
    Ok(())
}

//! Draws the overhead experiment. `PLOT=file.svg` asks for it.

use std::fmt::{self, Write};

/// Nanoseconds for one size of batch.
pub struct Row {
    pub size: usize,
    pub overhead: f64,
    pub maglev: f64,
}

pub fn svg(rows: &[Row]) -> Result<String, fmt::Error> {
    let x = |row: &Row| 100.0 + 62.0 * (row.size as f64).log2();
    let y = |ns: f64| 290.0 - 50.0 * (ns.max(0.1).log10() + 1.0);
    let mut svg = String::new();
    writeln!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 350" font-family="sans-serif" font-size="12" text-anchor="middle">"#
    )?;
    writeln!(
        svg,
        r#"<title>Overhead of a call across domains, beside Maglev's cost per batch</title>"#
    )?;
    writeln!(
        svg,
        r#"<rect width="640" height="350" fill="white"/><text x="348" y="335">packets per batch</text>"#
    )?;
    for ns in [0.1, 1.0, 10.0, 100.0, 1000.0, 10_000.0] {
        let y = y(ns);
        writeln!(
            svg,
            r##"<path d="M76 {y:.0}H620" stroke="#ddd"/><text x="70" y="{y:.0}" dy="4" text-anchor="end">{ns} ns</text>"##
        )?;
    }
    let series = [
        (
            "Maglev, per batch",
            "#0072b2",
            (|row| row.maglev) as fn(&Row) -> f64,
        ),
        (
            "overhead per call, and its share of Maglev",
            "#d55e00",
            |row| row.overhead,
        ),
    ];
    for ((name, colour, ns), left) in series.into_iter().zip([100, 300]) {
        let points: Vec<_> = rows
            .iter()
            .map(|row| format!("{:.0},{:.1}", x(row), y(ns(row))))
            .collect();
        writeln!(
            svg,
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/>"#,
            points.join(" ")
        )?;
        writeln!(
            svg,
            r#"<text x="{left}" y="22" fill="{colour}" text-anchor="start">— {name}</text>"#
        )?;
    }
    for row in rows {
        let (x, y, share) = (x(row), y(row.overhead), 100.0 * row.overhead / row.maglev);
        writeln!(
            svg,
            r##"<text x="{x:.0}" y="310">{}</text><text x="{x:.0}" y="{y:.0}" dy="-8" fill="#d55e00">{share:.2}%</text>"##,
            row.size
        )?;
    }
    Ok(svg + "</svg>\n")
}

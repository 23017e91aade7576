//! `cargo ifc list`: the places where a label is lowered, which are what a review must read.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;

use crate::build::{Extent, Selection};
use crate::llvm::SiteKind;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// How to print the list
    #[arg(long, value_enum, default_value_t = Format::Human, value_name = "FORMAT")]
    message_format: Format,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    let workspace = super::open(&arguments.selection)?;
    let mut sites = BTreeSet::new();
    for program in workspace.build(&arguments.selection, Extent::ALL)? {
        let all = super::load(&workspace, &program)?.0.sites.into_iter();
        sites.extend(
            all.filter(|site| matches!(site.kind, SiteKind::Declassify | SiteKind::Endorse)),
        );
    }
    let mut out = std::io::stdout().lock();
    let mut listed = Vec::new();
    for mut site in sites {
        let source = std::fs::read_to_string(&site.position.file).unwrap_or_default();
        crate::report::shorten(
            &mut site.position,
            workspace.metadata.workspace_root.as_ref(),
        );
        if arguments.message_format == Format::Human {
            let line = source
                .lines()
                .nth(site.position.line as usize - 1)
                .unwrap_or_default();
            let verb = if site.kind == SiteKind::Endorse {
                "endorses"
            } else {
                "declassifies"
            };
            writeln!(
                out,
                "{}: `{}` {verb} to {}\n    {}",
                site.position,
                site.owner,
                site.names,
                line.trim()
            )?;
        }
        listed.push(site);
    }
    match arguments.message_format {
        Format::Human if listed.is_empty() => eprintln!("nothing is declassified or endorsed"),
        Format::Human => {}
        Format::Json => writeln!(out, "{:#}", serde_json::to_value(listed)?)?,
    }
    Ok(0)
}

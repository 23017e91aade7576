//! Checks on published captures and rule sets, which are not in this repository.
//!
//! Run them with `PUBLIC_DATA=folder cargo test -p beyond-pipeline -- --ignored`.

use std::fs;
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use pipeline::Pool;
use pipeline::functions::{Firewall, Function, Verdict};
use pipeline::headers::Flow;
use pipeline::rules::Acl;

fn path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PUBLIC_DATA").expect("PUBLIC_DATA names the folder")).join(name)
}

#[test]
#[ignore = "needs PUBLIC_DATA"]
fn the_firewall_matches_dpdks_traces() {
    for (name, headers) in [("dpdk-acl/acl1v4_5", 5), ("dpdk-acl/acl1v6_1", 2)] {
        let acl = Acl::load(path(&format!("{name}_rule"))).unwrap();
        let trace = fs::read_to_string(path(&format!("{name}_trace"))).unwrap();
        let lines: Vec<_> = trace
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect();
        assert_eq!(lines.len(), headers);
        for line in lines {
            let fields: Vec<_> = line.split_whitespace().collect();
            let end = |index: usize| {
                let address: IpAddr = match fields[index].strip_prefix("0x") {
                    Some(hex) => Ipv4Addr::from_bits(u32::from_str_radix(hex, 16).unwrap()).into(),
                    None => fields[index].parse().unwrap(),
                };
                (address, fields[index + 2].parse().unwrap()).into()
            };
            let flow = Flow::new(fields[4].parse().unwrap(), end(0), end(1));
            let rule = Some(fields[5].parse().unwrap()).filter(|&rule| rule != u32::MAX as usize);
            assert_eq!(acl.lookup(&flow), rule, "{line}");
            let verdict =
                Firewall::new(acl.clone()).process(&mut Pool::new().packet(&flow.frame(&[])));
            assert_eq!(verdict == Ok(Verdict::Pass), rule.is_some(), "{line}");
        }
    }
}

#[test]
#[ignore = "needs PUBLIC_DATA"]
fn classbench_lookups_agree_with_a_linear_scan() {
    let acl = Acl::load(path("classbench/acl1_seed_1.rules")).unwrap();
    assert_eq!(acl.rules().len(), 941);
    crate::rules::assert_agrees_with_a_scan(&acl, 20_000);
}

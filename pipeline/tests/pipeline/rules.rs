//! Rule and route files, and their tables beside a linear scan.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use fastrand::Rng;
use pipeline::headers::Flow;
use pipeline::rules::{Acl, Action, Prefix, Routes, Rule};

const RULES: &str = "@10.0.0.0/8\t192.0.2.0/24\t0 : 65535\t80 : 81\t0x06/0xFF\n@fd00::/8\t::/0\t1 : 2\t3 : 4\t0x00/0x00\tdeny\n";

/// An address in the network, with few enough bits set that random networks overlap.
fn address_in(prefix: Prefix, random: &mut Rng) -> IpAddr {
    let sparse = (0..4).fold(u128::MAX, |bits, _| bits & random.u128(..));
    let host =
        [sparse, sparse, 0, u128::MAX][random.usize(..4)].unbounded_shr(prefix.prefix_len().into());
    match prefix.address() {
        IpAddr::V4(network) => Ipv4Addr::from_bits(network.to_bits() | (host >> 96) as u32).into(),
        IpAddr::V6(network) => Ipv6Addr::from_bits(network.to_bits() | host).into(),
    }
}

fn prefix(ipv6: bool, random: &mut Rng) -> Prefix {
    let (all, width) = if ipv6 {
        ("::/0", 128)
    } else {
        ("0.0.0.0/0", 32)
    };
    Prefix::new(
        address_in(all.parse().unwrap(), random),
        random.u8(..=width),
    )
    .unwrap()
}

/// Checks flows at and just past the edges of the rules.
pub fn assert_agrees_with_a_scan(acl: &Acl, flows: usize) {
    let mut random = Rng::with_seed(2);
    let mut matched = 0;
    for _ in 0..flows {
        let rule = acl.rules()[random.usize(..acl.rules().len())];
        let mut end = |network: Prefix, [first, last]: [u16; 2]| {
            let wider = Prefix::new(
                network.address(),
                network.prefix_len().saturating_sub(random.u8(..16) / 13),
            )
            .unwrap();
            let ports = [
                first,
                last,
                random.u16(first..=last),
                first,
                last,
                first.wrapping_sub(1),
                last.wrapping_add(1),
            ];
            (address_in(wider, &mut random), ports[random.usize(..7)]).into()
        };
        let (source, destination) = (
            end(rule.source, rule.source_ports),
            end(rule.destination, rule.destination_ports),
        );
        let flow = Flow::new(
            if random.u8(..8) == 0 {
                random.u8(..)
            } else {
                rule.protocol
            },
            source,
            destination,
        );
        let expected = acl.rules().iter().position(|rule| rule.matches(&flow));
        assert_eq!(acl.lookup(&flow), expected, "{flow:?}");
        matched += usize::from(expected.is_some());
    }
    assert!(matched > flows / 4);
}

#[test]
fn the_classifier_agrees_with_a_linear_scan() {
    let mut random = Rng::with_seed(1);
    for count in [1, 2, 64, 65, 300, 9000] {
        let rule = |_| {
            let ipv6 = random.u8(..4) == 0;
            let [source_ports, destination_ports] = [(); 2].map(|()| {
                let first = random.u16(..);
                [
                    [0, 65535],
                    [first, first],
                    [first, random.u16(first..)],
                    [first, 65535],
                ][random.usize(..4)]
            });
            Rule {
                source: prefix(ipv6, &mut random),
                destination: prefix(ipv6, &mut random),
                source_ports,
                destination_ports,
                protocol: random.u8(..),
                protocol_mask: [0, 0xff, 0xff, random.u8(..)][random.usize(..4)],
                action: Action::Allow,
            }
        };
        assert_agrees_with_a_scan(&Acl::new((0..count).map(rule).collect()), 1000);
    }
}

#[test]
fn routes_agree_with_a_linear_scan() {
    let mut random = Rng::with_seed(1);
    for count in [1, 10, 500] {
        let list: Vec<_> = (0..count)
            .map(|index| (prefix(random.bool(), &mut random), u16::MAX - index))
            .collect();
        let routes = Routes::new(list.clone());
        for _ in 0..2000 {
            let near = if random.bool() {
                list[random.usize(..list.len())].0
            } else {
                prefix(random.bool(), &mut random)
            };
            let address = address_in(near, &mut random);
            let longest = list
                .iter()
                .filter(|(prefix, _)| prefix.contains(address))
                .max_by_key(|(prefix, _)| prefix.prefix_len());
            assert_eq!(
                routes.lookup(address),
                longest.map(|&(_, port)| port),
                "{address}"
            );
        }
    }
}

#[test]
fn a_rule_file_is_read_field_by_field() {
    let acl: Acl = RULES.parse().unwrap();
    let first = Rule {
        source: Prefix::new([10, 0, 0, 0].into(), 8).unwrap(),
        destination: Prefix::new([192, 0, 2, 0].into(), 24).unwrap(),
        source_ports: [0, 65535],
        destination_ports: [80, 81],
        protocol: 6,
        protocol_mask: 0xff,
        action: Action::Allow,
    };
    assert_eq!(
        (acl.rules()[0], acl.rules()[1].action, acl.rules().len()),
        (first, Action::Deny, 2)
    );
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let texts = [
        RULES.replace('\n', "\r\n"),
        RULES.replace('\n', "\r"),
        RULES.replace('\n', " \t# note\n\n"),
        RULES.replace('\t', " \u{a0} "),
        RULES.replace(" : ", ":"),
        RULES.replace('@', ""),
        RULES.replace("0x06/0xFF", "6/255\t0x1000/0x1000\t"),
        RULES.to_uppercase(),
        RULES.trim_end().to_owned(),
        format!("\u{feff}{RULES}"),
    ];
    let utf16 = format!("\u{feff}{RULES}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let latin1 = [b"# r\xe8gles\n", RULES.as_bytes()].concat();
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16, latin1])
    {
        std::fs::write(&file, &bytes).unwrap();
        assert_eq!(
            Acl::load(&file).unwrap().rules(),
            RULES.parse::<Acl>().unwrap().rules(),
            "{}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn in_an_l3fwd_acl_file_the_routes_allow_and_the_rules_deny() {
    let acl: Acl = "@1.2.3.0/24 0.0.0.0/0 0 : 65535 0 : 65535 6/0xfe\nR0.0.0.0/0 0.0.0.0/0 0 : 65535 0 : 65535 0x0/0x0 1".parse().unwrap();
    assert_eq!(
        acl.rules()
            .iter()
            .map(|rule| rule.action)
            .collect::<Vec<_>>(),
        [Action::Deny, Action::Allow]
    );
}

#[test]
fn a_bad_rule_names_its_line_and_its_fault() {
    for (line, complaint) in [
        (
            "@10.0.0.0/33 0.0.0.0/0 0:1 0:1 6/255",
            "the length of the source must be a number from 0 to 32, not `33`",
        ),
        (
            "@10.0.0.0/8 1.2.3.256/8 0:1 0:1 6/255",
            "the destination must be a network",
        ),
        (
            "@10.0.0.0/8 ::/0 0:1 0:1 6/255",
            "both be IPv4, or both IPv6",
        ),
        (
            "@10.0.0.0/8 0.0.0.0/0 2:1 0:1 6/255",
            "2 : 1 are in the wrong order",
        ),
        (
            "@10.0.0.0/8 0.0.0.0/0 0:1 0:65536 6/255",
            "a destination port must be a number from 0 to 65535",
        ),
        (
            "@10.0.0.0/8 0.0.0.0/0 0:1 80 6/255",
            "the destination ports must be a range",
        ),
        ("@10.0.0.0/8 0.0.0.0/0 0:1 0:1", "the protocol is missing"),
        (
            "@10.0.0.0/8 0.0.0.0/0 0:1 0:1 tcp",
            "the protocol must be a value and a mask",
        ),
        (
            "@10.0.0.0/8 0.0.0.0/0 0:1 0:1 6/255 denny",
            "`allow` or `deny`, not `denny`",
        ),
        (
            "@10.0.0.0/8 0.0.0.0/0 0:1 0:1 6/255 deny all",
            "`all` follows the end",
        ),
    ] {
        let error = format!("# first\r\n\r\n{RULES}{line}")
            .parse::<Acl>()
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("line 5: ") && error.contains(complaint),
            "{error}"
        );
    }
    assert_eq!(
        "# nothing\n".parse::<Acl>().unwrap_err().to_string(),
        "it holds no rule"
    );
}

#[test]
fn titles_are_skipped_unless_they_could_be_meant() {
    let clean: Acl = RULES.parse().unwrap();
    for title in [
        "Office rules",
        "Règles du pare-feu\n==================\n",
        "Exported 01/02/2024 10:30:00 by netadmin, v1.2.3",
        "source  destination  source ports  destination ports  protocol/mask",
    ] {
        let titled: Acl = format!("{title}\n{RULES}").parse().unwrap();
        assert_eq!(titled.rules(), clean.rules());
        let routes: Routes = format!("{title}\nR10.0.0.0/8 3").parse().unwrap();
        assert_eq!(routes.lookup([10, 0, 0, 1].into()), Some(3));
        let below = format!("{RULES}{title}").parse::<Acl>().unwrap_err();
        assert_eq!(below.line, Some(3));
    }
    for doubtful in [
        "deny all",
        "policy=DROP",
        "default via eth0",
        "any any 0:65535 23:23 0x06/0xFF",
        "1O.0.0.0 to port one",
        "10.0.0/8 eth0 up",
        "fd00:: eth0",
        "gateway 1",
    ] {
        let as_rules = format!("{doubtful}\n{RULES}").parse::<Acl>().err();
        let as_routes = format!("{doubtful}\n10.0.0.0/8 3").parse::<Routes>().err();
        for error in [as_rules, as_routes].map(Option::unwrap) {
            assert_eq!(error.line, Some(1), "{doubtful}");
            assert!(error.reason.ends_with("start it with `#`"), "{error}");
        }
    }
    let error = "Office rules\n".parse::<Acl>().unwrap_err();
    assert_eq!(error.reason, "it holds no rule");
}

#[test]
fn a_bad_route_names_its_line_and_its_fault() {
    for (line, complaint) in [
        ("10.0.0.0/8", "the port is missing"),
        ("10.0.0.0/8 65536", "the port must be a number"),
        ("10.0.0.0/8 1 2", "`2` follows the end"),
        (
            "192.0.2.9/24 2",
            "192.0.2.0/24 goes to port 2 here, but to port 1 on line 1",
        ),
    ] {
        let error = format!("R192.0.2.0/24 1\n{line}")
            .parse::<Routes>()
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("line 2: ") && error.contains(complaint),
            "{error}"
        );
    }
}

#[test]
fn mangled_text_is_read_or_refused_with_a_line() {
    let mut random = Rng::with_seed(1);
    let alphabet: Vec<_> = "@Rr/:#x0 9-\t\r\né\u{a0}".chars().collect();
    for round in 0..600 {
        let mut text: Vec<_> = [RULES, "R10.0.0.0/8 1\nfd00::/8 2\n"][round % 2]
            .chars()
            .collect();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..text.len());
            text.splice(
                at..at + random.usize(..2),
                [alphabet[random.usize(..alphabet.len())]],
            );
        }
        let text = String::from_iter(text);
        for error in [text.parse::<Acl>().err(), text.parse::<Routes>().err()]
            .into_iter()
            .flatten()
        {
            assert!(
                error.line.is_some() || error.reason.starts_with("it holds no"),
                "{text:?}"
            );
        }
    }
}

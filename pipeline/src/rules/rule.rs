//! One firewall rule, and its line in a file.

use checkpoint::Checkpointable;

use super::text::{number, parse_lines, quoted};
use super::{ParseError, Prefix};
use crate::headers::Flow;

/// What a firewall does with the flows that a rule matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Checkpointable)]
pub enum Action {
    /// Lets them through, with their replies.
    Allow,
    /// Drops them.
    Deny,
}

/// A rule of an [`Acl`](super::Acl). A flow of a protocol without ports has port zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Checkpointable)]
pub struct Rule {
    /// Where a flow comes from.
    pub source: Prefix,
    /// Where it goes.
    pub destination: Prefix,
    /// The first and the last source port.
    pub source_ports: [u16; 2],
    /// The first and the last destination port.
    pub destination_ports: [u16; 2],
    /// The IP protocol.
    pub protocol: u8,
    /// The bits of the protocol that must agree: `0xff` for one protocol, zero for all.
    pub protocol_mask: u8,
    /// What to do.
    pub action: Action,
}

impl Rule {
    /// Whether the flow is within all five fields.
    pub fn matches(&self, flow: &Flow) -> bool {
        let within = |[first, last]: [u16; 2], port| (first..=last).contains(&port);
        self.source.contains(flow.source().ip())
            && self.destination.contains(flow.destination().ip())
            && within(self.source_ports, flow.source().port())
            && within(self.destination_ports, flow.destination().port())
            && self.matches_protocol(flow.protocol())
    }

    pub(super) fn matches_protocol(&self, protocol: u8) -> bool {
        (protocol ^ self.protocol) & self.protocol_mask == 0
    }
}

/// How a line says what its action is.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `@…` alone.
    Bare,
    /// `@… allow` or `@… deny`.
    Stated,
    /// `R… port`, from DPDK's l3fwd-acl.
    Route,
}

pub(super) fn parse_rules(text: &str) -> Result<Vec<Rule>, ParseError> {
    let lines = parse_lines(text, "rule", parse_line)?;
    // In l3fwd-acl's files, the routes are what is forwarded and the bare rules what is dropped.
    let has_routes = lines.iter().any(|(_, (_, form))| *form == Form::Route);
    let rule = |(_, (rule, form))| {
        if has_routes && form == Form::Bare {
            Rule {
                action: Action::Deny,
                ..rule
            }
        } else {
            rule
        }
    };
    Ok(lines.into_iter().map(rule).collect())
}

fn parse_line(line: &str) -> Result<(Rule, Form), String> {
    let is_route = line.starts_with(['R', 'r']) && line.contains('/');
    let mut fields = Fields(if is_route || line.starts_with('@') {
        &line[1..]
    } else {
        line
    });
    let mut rule = Rule {
        source: fields.prefix("the source")?,
        destination: fields.prefix("the destination")?,
        source_ports: fields.ports("source")?,
        destination_ports: fields.ports("destination")?,
        protocol: 0,
        protocol_mask: 0,
        action: Action::Allow,
    };
    if rule.source.is_ipv6() != rule.destination.is_ipv6() {
        return Err("the source and the destination must both be IPv4, or both IPv6".to_owned());
    }
    (rule.protocol, rule.protocol_mask) =
        masked(fields.next("the protocol")?, "the protocol", 0xff)?;

    let mut rest = fields.0.split_whitespace().peekable();
    if let Some(flags) = rest.next_if(|field| field.contains('/')) {
        masked::<u16>(flags, "the flags", 0xffff)?;
    }
    let form = match rest.next() {
        port if is_route => number::<u16>(port.unwrap_or_default(), "the output port", 0xffff)
            .map(|_| Form::Route)?,
        Some(action) => {
            rule.action = match &*action.to_lowercase() {
                "allow" | "accept" | "permit" => Action::Allow,
                "deny" | "drop" => Action::Deny,
                _ => {
                    return Err(format!(
                        "the action must be `allow` or `deny`, not {}",
                        quoted(action)
                    ));
                }
            };
            Form::Stated
        }
        None => Form::Bare,
    };
    match rest.next() {
        Some(extra) => Err(format!("{} follows the end of the rule", quoted(extra))),
        None => Ok((rule, form)),
    }
}

fn masked<T: TryFrom<u32>>(field: &str, what: &str, max: u32) -> Result<(T, T), String> {
    let (value, mask) = field.split_once('/').ok_or_else(|| {
        format!(
            "{what} must be a value and a mask, such as 0x06/0xFF, not {}",
            quoted(field)
        )
    })?;
    Ok((
        number(value, what, max)?,
        number(mask, &format!("the mask of {what}"), max)?,
    ))
}

/// The rest of a line.
struct Fields<'a>(&'a str);

impl<'a> Fields<'a> {
    fn next(&mut self, what: &str) -> Result<&'a str, String> {
        let rest = self.0.trim_start();
        let (field, rest) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        self.0 = rest;
        if field.is_empty() {
            Err(format!("{what} is missing"))
        } else {
            Ok(field)
        }
    }

    fn prefix(&mut self, what: &str) -> Result<Prefix, String> {
        Prefix::parse(self.next(what)?, what)
    }

    fn ports(&mut self, end: &str) -> Result<[u16; 2], String> {
        let what = format!("a {end} port");
        let (first, rest) = self
            .0
            .split_once(':')
            .ok_or_else(|| format!("the {end} ports must be a range such as `0 : 65535`"))?;
        self.0 = rest;
        let first = number(first.trim(), &what, 0xffff)?;
        let last = number(self.next(&what)?, &what, 0xffff)?;
        if first <= last {
            Ok([first, last])
        } else {
            Err(format!(
                "the {end} ports {first} : {last} are in the wrong order"
            ))
        }
    }
}

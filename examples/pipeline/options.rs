//! The command line.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use clap::{Parser, ValueEnum, value_parser};

/// Runs packets through network functions, each in a protection domain of its own.
#[derive(Parser)]
#[command(name = "pipeline")]
pub struct Options {
    /// The functions, in order
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        ignore_case = true,
        default_value = "macswap,firewall"
    )]
    pub chain: Vec<Name>,

    /// A pcap or pcapng file to read [default: generated traffic]
    #[arg(long, value_name = "CAPTURE")]
    pub input: Option<PathBuf>,

    /// A file for the packets that get through, in the input's format [default: drop them]
    #[arg(long, value_name = "CAPTURE")]
    pub output: Option<PathBuf>,

    /// ClassBench or DPDK rules: the firewall passes what they match, and the replies [default: all IP but telnet]
    #[arg(long, value_name = "FILE")]
    pub rules: Option<PathBuf>,

    /// The router's routes, a network and a port to a line [default: all to port 0]
    #[arg(long, value_name = "FILE")]
    pub routes: Option<PathBuf>,

    /// The NAT's public address
    #[arg(long, value_name = "ADDRESS", default_value = "203.0.113.1")]
    pub public: Ipv4Addr,

    /// Maglev's backends
    #[arg(
        long,
        value_name = "ADDRESSES",
        value_delimiter = ',',
        default_value = "192.0.2.1,192.0.2.2,192.0.2.3,2001:db8:b::1,2001:db8:b::2"
    )]
    pub backends: Vec<IpAddr>,

    /// The most packets in a batch
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u32).range(1..=1 << 20))]
    pub batch: u32,

    /// Panic on one packet in every so many batches: in the firewall, or else in the first stage. 0 is never
    #[arg(long, value_name = "BATCHES", default_value_t = 0)]
    pub panic_every: u64,

    /// Stop after this many packets [default: all of a file, or else a million]
    #[arg(long, value_name = "N")]
    pub packets: Option<u64>,

    /// Receive from a virtual DPDK device, such as net_null0, and send to it unless there is an --output
    #[cfg(feature = "dpdk")]
    #[arg(long, value_name = "DEVICE", conflicts_with = "input")]
    pub dpdk: Option<String>,

    /// Print the totals as one JSON object, in place of the table
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Name {
    /// Swap the Ethernet addresses
    Macswap,
    /// Count a hop
    Ttl,
    /// Filter by --rules, and let replies in
    Firewall,
    /// Route by the longest prefix in --routes
    Router,
    /// Translate sources to the --public address
    Nat,
    /// Spread flows over the --backends, in GRE tunnels
    Maglev,
    /// Do nothing
    Null,
}

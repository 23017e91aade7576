//! Finding headers, and changing them.

use pipeline::headers::{
    Flow, Ipv4Header, Ipv6Header, MacHeader, TcpHeader, UdpHeader, Unhandled, VlanHeader,
};
use pipeline::{LinkType, Packet, Pool};

use crate::traffic::{checksums_hold, tcp, udp};

/// A flow's packet on each link, with and without tags.
pub fn on_every_link(flow: Flow) -> Vec<Packet> {
    let frame = flow.frame(b"payload");
    let (addresses, etype, ip) = (&frame[..12], &frame[12..14], &frame[14..]);
    let family = if flow.is_ipv6() { 30 } else { 2 };
    let links: [(LinkType, &[&[u8]]); 9] = [
        (LinkType::ETHERNET, &[addresses, etype]),
        (
            LinkType::ETHERNET,
            &[addresses, &[0x88, 0xa8, 0, 5, 0x81, 0, 0, 6], etype],
        ),
        (LinkType::LINUX_SLL, &[&[0; 14], etype]),
        (LinkType::LINUX_SLL, &[&[0; 14], &[0x81, 0, 0, 6], etype]),
        (LinkType::LINUX_SLL2, &[etype, &[0; 18]]),
        (LinkType::RAW, &[]),
        (
            if flow.is_ipv6() {
                LinkType::IPV6
            } else {
                LinkType::IPV4
            },
            &[],
        ),
        (LinkType::NULL, &[&[family, 0, 0, 0]]),
        (LinkType::LOOP, &[&[0, 0, 0, family]]),
    ];
    links
        .map(|(link, header)| Pool::new().packet_on(link, &[&header.concat(), ip].concat()))
        .into()
}

#[test]
fn flows_are_found_on_every_link() {
    for flow in [
        tcp("10.0.0.1:1", "10.0.0.2:2"),
        udp("[fd00::1]:1", "[fd00::2]:2"),
    ] {
        for packet in on_every_link(flow) {
            assert_eq!(packet.flow(), Ok(flow), "{packet:?}");
        }
    }
    assert_eq!(
        Pool::new().packet_on(LinkType(253), &[0x45; 60]).flow(),
        Err(Unhandled::Link)
    );
}

#[test]
fn tags_can_be_parsed_one_by_one() -> Result<(), Unhandled> {
    let packet = on_every_link(udp("10.0.0.1:1", "10.0.0.2:2")).remove(1);
    let outer = packet.parse::<MacHeader>()?.parse::<VlanHeader>()?;
    assert_eq!(outer.header().id(), 5);
    let mut inner = outer.parse::<VlanHeader>()?;
    inner.header_mut().set_id(0xabc);
    assert_eq!(
        (inner.header().id(), inner.header().etype()),
        (0xabc, 0x0800)
    );
    assert_eq!(
        inner.parse::<Ipv4Header>()?.parse::<UdpHeader>()?.payload(),
        b"payload"
    );
    Ok(())
}

#[test]
fn options_are_skipped_and_padding_is_no_payload() -> Result<(), Unhandled> {
    let mut frame = udp("10.0.0.1:1", "10.0.0.2:2").frame(b"hi");
    frame.splice(34..34, [1; 4]);
    (frame[14], frame[17]) = (0x46, frame[17] + 4);
    frame.resize(60, 0);
    assert_eq!(
        Pool::new()
            .packet(&frame)
            .parse::<Ipv4Header>()?
            .parse::<UdpHeader>()?
            .payload(),
        b"hi"
    );

    let mut frame = tcp("[fd00::1]:1", "[fd00::2]:2").frame(b"hi");
    frame.splice(
        54..54,
        [[60, 0, 0, 0, 0, 0, 0, 0], [6, 0, 0, 0, 0, 0, 0, 0]].concat(),
    );
    (frame[19], frame[20]) = (frame[19] + 16, 0);
    assert_eq!(
        Pool::new()
            .packet(&frame)
            .parse::<Ipv6Header>()?
            .parse::<TcpHeader>()?
            .payload(),
        b"hi"
    );
    frame[62] = 44;
    assert_eq!(Pool::new().packet(&frame).flow(), Err(Unhandled::Fragment));
    Ok(())
}

#[test]
fn ports_outside_the_datagram_are_not_read() {
    let mut frame = udp("10.0.0.1:1", "10.0.0.2:2").frame(&[]);
    assert_eq!(
        Pool::new().packet(&frame[..37]).flow(),
        Err(Unhandled::Truncated)
    );
    frame[17] = 22;
    assert_eq!(Pool::new().packet(&frame).flow(), Err(Unhandled::Malformed));
}

#[test]
fn setters_keep_checksums_right() -> Result<(), Unhandled> {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let payload: Vec<_> = (0..random.usize(..9)).map(|_| random.u8(..)).collect();
        let mut ip = Pool::new()
            .packet(&tcp("10.0.0.1:1", "10.0.0.2:2").frame(&payload))
            .parse::<Ipv4Header>()?;
        ip.header_mut().set_ttl(random.u8(..));
        ip.set_destination(std::net::SocketAddrV4::new(
            random.u32(..).into(),
            random.u16(..),
        ))?;
        let mut segment = ip.parse::<TcpHeader>()?;
        segment.header_mut().set_src_port(random.u16(..));
        segment.header_mut().set_flags(random.u8(..));
        assert!(checksums_hold(segment.bytes()));
    }
    Ok(())
}

#[test]
fn a_udp_checksum_never_becomes_zero() -> Result<(), Unhandled> {
    let packet = Pool::new().packet(&udp("10.0.0.1:1", "10.0.0.2:2").frame(&[]));
    let mut datagram = packet.parse::<Ipv4Header>()?.parse::<UdpHeader>()?;
    for port in 0..=u16::MAX {
        datagram.header_mut().set_dst_port(port);
        assert_ne!(datagram.header().checksum(), 0);
    }
    assert!(checksums_hold(datagram.bytes()));
    Ok(())
}

#[test]
fn packets_grow_into_their_headroom_and_shrink() {
    let mut packet = Pool::new().packet(b"abef");
    assert_eq!(packet.insert(2, b"cd"), Ok(()));
    assert_eq!(packet.insert(0, &[0; 127]), Err(Unhandled::NoRoom));
    assert_eq!(packet.bytes(), b"abcdef");
    packet.remove(1..5);
    assert_eq!((packet.bytes(), packet.wire_len()), (&b"af"[..], 2));
}

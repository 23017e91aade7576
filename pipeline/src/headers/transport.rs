use super::{Header, Position, Protocol, TCP, UDP, Unhandled, checksum, field, word};

#[inline]
fn expect(below: Position, protocol: u8) -> Result<(), Unhandled> {
    match below.next {
        Protocol::Ip(found) if found == protocol => Ok(()),
        Protocol::Fragment => Err(Unhandled::Fragment),
        _ => Err(Unhandled::Transport),
    }
}

header! {
    /// A TCP header. Parsing it skips its options.
    TcpHeader, 20
}

impl TcpHeader {
    /// The flag that ends a connection in one direction.
    pub const FIN: u8 = 0x01;
    /// The flag that opens a connection.
    pub const SYN: u8 = 0x02;
    /// The flag that aborts a connection.
    pub const RST: u8 = 0x04;
    /// The flag that says the acknowledgement number counts.
    pub const ACK: u8 = 0x10;

    /// The source port.
    #[inline]
    pub fn src_port(&self) -> u16 {
        word(&self.0, 0)
    }

    /// Sets the source port.
    #[inline]
    pub fn set_src_port(&mut self, port: u16) {
        checksum::replace(&mut self.0, 0, &port.to_be_bytes(), 16);
    }

    /// The destination port.
    #[inline]
    pub fn dst_port(&self) -> u16 {
        word(&self.0, 2)
    }

    /// Sets the destination port.
    #[inline]
    pub fn set_dst_port(&mut self, port: u16) {
        checksum::replace(&mut self.0, 2, &port.to_be_bytes(), 16);
    }

    /// The sequence number.
    #[inline]
    pub fn seq_num(&self) -> u32 {
        u32::from_be_bytes(field(&self.0, 4))
    }

    /// The acknowledgement number.
    #[inline]
    pub fn ack_num(&self) -> u32 {
        u32::from_be_bytes(field(&self.0, 8))
    }

    /// The flags, such as [`SYN`](Self::SYN).
    #[inline]
    pub fn flags(&self) -> u8 {
        self.0[13]
    }

    /// Sets the flags.
    #[inline]
    pub fn set_flags(&mut self, flags: u8) {
        let new = [self.0[12], flags];
        checksum::replace(&mut self.0, 12, &new, 16);
    }

    /// The receive window, not scaled.
    #[inline]
    pub fn window_size(&self) -> u16 {
        word(&self.0, 14)
    }

    /// The checksum.
    #[inline]
    pub fn checksum(&self) -> u16 {
        word(&self.0, 16)
    }
}

impl Header for TcpHeader {
    #[inline]
    fn locate(frame: &[u8], below: Position) -> Result<Position, Unhandled> {
        expect(below, TCP)?;
        match usize::from(below.peek::<20>(frame)?[12] >> 4) * 4 {
            ..20 => Err(Unhandled::Malformed),
            len => below.followed_by(frame, len, Protocol::Opaque),
        }
    }
}

header! {
    /// A UDP header.
    UdpHeader, 8
}

impl UdpHeader {
    /// The source port.
    #[inline]
    pub fn src_port(&self) -> u16 {
        word(&self.0, 0)
    }

    /// Sets the source port.
    #[inline]
    pub fn set_src_port(&mut self, port: u16) {
        self.set_port(0, port);
    }

    /// The destination port.
    #[inline]
    pub fn dst_port(&self) -> u16 {
        word(&self.0, 2)
    }

    /// Sets the destination port.
    #[inline]
    pub fn set_dst_port(&mut self, port: u16) {
        self.set_port(2, port);
    }

    /// The length of the datagram, with this header.
    #[inline]
    pub fn length(&self) -> u16 {
        word(&self.0, 4)
    }

    /// The checksum, or zero if the sender computed none.
    #[inline]
    pub fn checksum(&self) -> u16 {
        word(&self.0, 6)
    }

    #[inline]
    fn set_port(&mut self, at: usize, port: u16) {
        if self.checksum() == 0 {
            super::set_word(&mut self.0, at, port);
        } else {
            checksum::replace(&mut self.0, at, &port.to_be_bytes(), 6);
            checksum::avoid_zero(&mut self.0, 6);
        }
    }
}

impl Header for UdpHeader {
    #[inline]
    fn locate(frame: &[u8], below: Position) -> Result<Position, Unhandled> {
        expect(below, UDP)?;
        below.followed_by(frame, 8, Protocol::Opaque)
    }
}

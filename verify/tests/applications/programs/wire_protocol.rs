//! Packets with a public header and a secret body are encoded, and only their headers are dumped.
use std::io::{self, Cursor, Read, Write};

#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(u8)]
enum Kind {
    Hello = 1,
    Auth = 2,
}

impl TryFrom<u8> for Kind {
    type Error = io::Error;

    fn try_from(byte: u8) -> io::Result<Kind> {
        match byte {
            1 => Ok(Kind::Hello),
            2 => Ok(Kind::Auth),
            other => Err(io::Error::new(io::ErrorKind::InvalidData, format!("kind {other}"))),
        }
    }
}

struct Packet {
    header: Vec<u8>,
    body: Vec<u8>,
}

fn encode(kind: Kind, stream: u16, body: &[u8]) -> io::Result<Packet> {
    let mut header = Vec::new();
    header.write_all(&[kind as u8])?;
    header.write_all(&stream.to_be_bytes())?;
    header.push(body.len() as u8); // leak: header.push(body.iter().fold(0, |sum, byte| sum ^ byte));
    Ok(Packet { header, body: body.to_vec() })
}

fn describe(header: &[u8]) -> io::Result<String> {
    let mut cursor = Cursor::new(header);
    let (mut kind, mut stream) = ([0; 1], [0; 2]);
    cursor.read_exact(&mut kind)?;
    cursor.read_exact(&mut stream)?;
    let hex: String = header.iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(format!("{:?} on stream {} [{hex}]", Kind::try_from(kind[0])?, u16::from_be_bytes(stream)))
}

#[ifc::track]
fn main() -> io::Result<()> {
    #[label(secret)]
    let token: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let packets = [encode(Kind::Hello, 1, b"v1")?, encode(Kind::Auth, 513, &token.to_be_bytes())?];
    let mut wire: Vec<u8> = Vec::new();
    for packet in &packets {
        wire.extend(packet.header.iter().chain(&packet.body));
        writeln!(io::stderr(), "{}", describe(&packet.header)?)?; // leak: writeln!(io::stderr(), "{}", describe(&wire)?)?;
    }
    println!("{} bytes in all", wire.len());
    Ok(())
}

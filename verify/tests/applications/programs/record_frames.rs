//! Records are framed with a public header and a secret body, and an index lists the headers.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Open,
    Data,
    Close,
}

impl TryFrom<u8> for Kind {
    type Error = String;

    fn try_from(byte: u8) -> Result<Self, String> {
        [Kind::Open, Kind::Data, Kind::Close].get(usize::from(byte)).copied().ok_or(format!("unknown kind {byte}"))
    }
}

struct Frame {
    kind: Kind,
    stream: u16,
    body: Box<[u8]>,
}

struct Frames<'a> {
    headers: std::slice::ChunksExact<'a, u8>,
    bodies: std::vec::IntoIter<Vec<u8>>,
}

impl Iterator for Frames<'_> {
    type Item = Result<Frame, String>;

    fn next(&mut self) -> Option<Self::Item> {
        let &[kind, high, low] = self.headers.next()? else { return None };
        let body = self.bodies.next().unwrap_or_default().into_boxed_slice();
        Some(Kind::try_from(kind).map(|kind| Frame { kind, stream: u16::from_be_bytes([high, low]), body }))
    }
}

#[derive(Default)]
struct Stream {
    frames: usize,
    closed: bool,
    content: Vec<u8>,
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let message = std::env::args().nth(1).unwrap();
    let headers = [0, 0, 1, 1, 0, 1, 9, 0, 0, 0, 0, 2, 1, 0, 2, 2, 0, 1];
    let bodies: Vec<Vec<u8>> = (0..6).map(|skip| message.bytes().skip(skip).collect()).collect();
    let frames = Frames { headers: headers.chunks_exact(3), bodies: bodies.into_iter() };
    let (good, bad): (Vec<_>, Vec<_>) = frames.partition(Result::is_ok);
    let mut streams: Vec<(u16, Stream)> = Vec::new();
    for frame in good.into_iter().flatten() {
        // leak: if frame.kind == Kind::Data && frame.body.is_empty() { continue; }
        if frame.kind == Kind::Open {
            streams.push((frame.stream, Stream::default()));
        }
        if let Some((_, stream)) = streams.iter_mut().find(|(id, _)| *id == frame.stream) {
            stream.frames += 1;
            stream.closed |= frame.kind == Kind::Close;
            stream.content.extend_from_slice(&frame.body);
        }
    }
    for (id, stream) in &streams {
        println!("stream {id}: {} frames, closed {}", stream.frames, stream.closed);
        // leak: assert!(stream.content.len() < 20, "too long: {:?}", stream.content);
    }
    for error in bad.into_iter().filter_map(Result::err) {
        eprintln!("{error}");
    }
}

//! A mail client talks through a stream that keeps a transcript, with the login line masked.
use std::cell::RefCell;
use std::io::{self, BufRead, Cursor, Write};
use std::rc::Rc;

#[derive(Clone, Default)]
struct Transcript(Rc<RefCell<Vec<String>>>);

impl Transcript {
    fn note(&self, direction: char, line: &str) {
        self.0.borrow_mut().push(format!("{direction} {}", line.trim_end()));
    }
}

struct Client<R, W> {
    replies: R,
    wire: W,
    transcript: Transcript,
}

impl<R: BufRead, W: Write> Client<R, W> {
    fn reply(&mut self) -> io::Result<u16> {
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        self.transcript.note('<', &line);
        let code = line.get(..3).and_then(|code| code.parse().ok());
        code.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, format!("bad reply {line:?}")))
    }

    fn command(&mut self, line: &str) -> io::Result<u16> {
        self.transcript.note('>', line);
        let _ = write!(self.wire, "{line}\r\n");
        self.reply()
    }

    fn log_in(&mut self, user: &str, password: &str) -> io::Result<u16> {
        self.transcript.note('>', &format!("AUTH {user} (hidden)")); // leak: self.transcript.note('>', &format!("AUTH {user} {password:.1}..."));
        let _ = write!(self.wire, "AUTH {user} {password}\r\n");
        self.reply()
    }
}

#[ifc::track]
fn main() -> io::Result<()> {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap();
    let transcript = Transcript::default();
    let replies = Cursor::new("250 hello\r\n235 welcome\r\n550 no such user\r\n221 bye\r\n");
    let mut client = Client { replies, wire: Vec::new(), transcript: transcript.clone() };
    client.command("EHLO desk")?;
    if client.log_in("ada", &password)? != 235 {
        return Err(io::Error::other("login refused"));
    }
    let delivered = client.command("RCPT TO:<bo@example.test>")? < 400;
    client.command("QUIT")?;
    let mut out = io::stdout().lock();
    for line in transcript.0.borrow().iter() {
        writeln!(out, "{line}")?;
    }
    writeln!(out, "delivered: {delivered}") // leak: writeln!(out, "delivered: {delivered} in {} bytes", client.wire.len())
}

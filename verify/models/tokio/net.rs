//! `tokio::net`.

use std::io;
pub use std::net::ToSocketAddrs;
use std::net::{self, SocketAddr};

use crate::stream::{Stream, asynchronous};

pub type TcpStream = Stream<net::TcpStream>;

pub mod tcp {
    pub type OwnedReadHalf = super::TcpStream;
    pub type OwnedWriteHalf = super::TcpStream;
    pub type ReadHalf<'a> = crate::stream::Stream<&'a std::net::TcpStream>;
    pub type WriteHalf<'a> = ReadHalf<'a>;
}

#[derive(Debug)]
pub struct TcpListener(net::TcpListener);

#[derive(Debug)]
pub struct UdpSocket(net::UdpSocket);

impl TcpListener {
    asynchronous! {
        fn bind(address: impl ToSocketAddrs) -> Self = net::TcpListener::bind(address).map(Self);
        fn accept(&self) -> (TcpStream, SocketAddr) = self.0.accept().map(|(stream, peer)| (Stream(stream), peer));
    }

    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

impl TcpStream {
    asynchronous! {
        fn connect(address: impl ToSocketAddrs) -> Self = net::TcpStream::connect(address).map(Self);
    }

    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.0.peer_addr()
    }

    pub fn set_nodelay(&self, on: bool) -> io::Result<()> {
        self.0.set_nodelay(on)
    }

    pub fn split(&mut self) -> (tcp::ReadHalf<'_>, tcp::WriteHalf<'_>) {
        (Stream(&self.0), Stream(&self.0))
    }

    pub fn into_split(self) -> (tcp::OwnedReadHalf, tcp::OwnedWriteHalf) {
        (Self(self.0.try_clone().expect("out of descriptors")), self)
    }
}

impl UdpSocket {
    asynchronous! {
        fn bind(address: impl ToSocketAddrs) -> Self = net::UdpSocket::bind(address).map(Self);
        fn connect(&self, address: impl ToSocketAddrs) -> () = self.0.connect(address);
        fn send(&self, bytes: &[u8]) -> usize = self.0.send(bytes);
        fn send_to(&self, bytes: &[u8], address: impl ToSocketAddrs) -> usize = self.0.send_to(bytes, address);
        fn recv(&self, buffer: &mut [u8]) -> usize = self.0.recv(buffer);
        fn recv_from(&self, buffer: &mut [u8]) -> (usize, SocketAddr) = self.0.recv_from(buffer);
    }

    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

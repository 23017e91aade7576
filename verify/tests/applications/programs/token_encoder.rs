//! A secret is encoded as base64 and hex for a header, while the same code encodes a public request id.
const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

fn base64(bytes: &[u8]) -> String {
    let mut out = String::with_capacity(bytes.len().div_ceil(3) * 4);
    for chunk in bytes.chunks(3) {
        let mut group = [0u8; 3];
        group[..chunk.len()].copy_from_slice(chunk);
        let bits = u32::from_be_bytes([0, group[0], group[1], group[2]]);
        for position in 0..4 {
            if position <= chunk.len() {
                out.push(ALPHABET[(bits >> (18 - 6 * position)) as usize & 63] as char);
            } else {
                out.push('=');
            }
        }
    }
    out
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

struct Header {
    name: &'static str,
    value: String,
    sensitive: bool,
}

#[ifc::track]
fn main() {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap();
    let credentials = ["service", &password].join(":");
    let request_id = Header { name: "request-id", value: base64(b"req-0001"), sensitive: false }; // leak: let request_id = Header { name: "request-id", value: hex(credentials.as_bytes()), sensitive: false };
    let authorization = Header { name: "authorization", value: base64(credentials.as_bytes()), sensitive: true };
    let trace = Header { name: "trace", value: hex(&[0xde, 0xad]), sensitive: false };
    for header in [&request_id, &authorization, &trace] {
        let shown = if header.sensitive { "[redacted]" } else { &header.value }; // leak: let shown = if header.sensitive { header.value.trim_start_matches(|c| c != '=') } else { &header.value };
        println!("{}: {shown}", header.name);
    }
}

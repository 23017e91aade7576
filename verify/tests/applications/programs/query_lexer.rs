//! A lexer turns a query into tokens, binds a secret parameter, and logs the query with a placeholder.
#[derive(Debug, Clone, PartialEq)]
enum Token {
    Word(String),
    Number(u64),
    Symbol(char),
    Placeholder,
    Bound(String),
}

struct Lexer<'a> {
    input: &'a [u8],
    position: usize,
}

impl Lexer<'_> {
    fn take_while(&mut self, wanted: fn(&u8) -> bool) -> String {
        let start = self.position;
        while self.position < self.input.len() && wanted(&self.input[self.position]) {
            self.position += 1;
        }
        String::from_utf8_lossy(&self.input[start..self.position]).into_owned()
    }
}

impl Iterator for Lexer<'_> {
    type Item = Result<Token, String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.take_while(u8::is_ascii_whitespace);
        let byte = *self.input.get(self.position)?;
        Some(match byte {
            b'0'..=b'9' => self.take_while(u8::is_ascii_digit).parse().map(Token::Number).map_err(|e| format!("{e}")),
            b'a'..=b'z' | b'A'..=b'Z' => Ok(Token::Word(self.take_while(u8::is_ascii_alphanumeric))),
            _ => {
                self.position += 1;
                match byte {
                    b'?' => Ok(Token::Placeholder),
                    b'=' | b'*' | b',' | b'>' => Ok(Token::Symbol(byte as char)),
                    _ => Err(format!("stray byte at {}", self.position)),
                }
            }
        })
    }
}

fn bind(tokens: &mut [Token], value: &str) -> usize {
    let mut bound = 0;
    for token in tokens {
        if let Token::Placeholder = token {
            *token = Token::Bound(value.to_string()); // leak: *token = value.parse::<u8>().map_or_else(|_| Token::Bound(value.to_string()), |_| Token::Symbol('#'));
            bound += 1;
        }
    }
    bound
}

fn show(token: &Token) -> String {
    match token {
        Token::Word(word) => word.to_ascii_uppercase(),
        Token::Number(number) => number.to_string(),
        Token::Symbol(symbol) => symbol.to_string(),
        Token::Placeholder | Token::Bound(_) => "?".to_string(), // leak: other => format!("{other:?}"),
    }
}

#[ifc::track]
fn main() -> Result<(), String> {
    #[label(secret)]
    let password = std::env::args().nth(1).unwrap();
    let query = "select * from users where age > 30 and password = ?";
    let mut tokens = Lexer { input: query.as_bytes(), position: 0 }.collect::<Result<Vec<_>, _>>()?;
    let bound = bind(&mut tokens, &password);
    println!("{} ({bound} bound)", tokens.iter().map(show).collect::<Vec<_>>().join(" "));
    Ok(())
}

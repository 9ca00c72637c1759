//! Parsers for the board files of two university courses.
//!
//! - Holder's format: `size N`, `wumpus X Y`, `gold X Y`, then any number of `pit X Y`. Coordinates
//!   start at 1.
//! - UCI's format: the width and height, the wumpus, the gold, the number of pits, then each pit. Coordinates
//!   start at 0.

use wm_core::error::{Error, ErrorKind, Result, quote_text};

use crate::board::Board;

pub struct ParsedBoard {
    pub board: Board,
    /// The number of pits that were outside the board and were dropped. The UCI course's generator writes
    /// such pits, and the course's simulator ignores them.
    pub ignored_pit_count: usize,
}

/// Parses and validates a board. A file whose first token starts with a digit is in UCI's format.
pub fn parse_board(text: &str) -> Result<ParsedBoard> {
    let tokens = TokenReader::new(text);
    let is_uci_format = text.trim_start().starts_with(|character: char| character.is_ascii_digit());
    let parsed_board = if is_uci_format {
        drop_outside_pits(parse_uci_board(tokens)?)
    } else {
        ParsedBoard { board: parse_holder_board(tokens)?, ignored_pit_count: 0 }
    };
    if let Err(error) = parsed_board.board.validate_layout() {
        // The invalid value comes from a file, not from an argument.
        let (_, diagnostic) = error.into_parts();
        return Err(Error::new(ErrorKind::Log, diagnostic));
    }
    Ok(parsed_board)
}

struct Token<'a> {
    line_number: usize,
    text: &'a str,
}

/// Reads the whitespace-separated tokens of a file.
struct TokenReader<'a>(std::vec::IntoIter<Token<'a>>);

impl<'a> TokenReader<'a> {
    fn new(text: &'a str) -> Self {
        let mut tokens = Vec::new();
        for (line_number, line) in (1..).zip(text.lines()) {
            tokens.extend(line.split_whitespace().map(|text| Token { line_number, text }));
        }
        Self(tokens.into_iter())
    }

    fn read_token(&mut self) -> Option<Token<'a>> {
        self.0.next()
    }

    /// Reads a non-negative integer. `description` names the value in error messages.
    fn read_integer(&mut self, description: &str) -> Result<u32> {
        let Some(Token { line_number, text }) = self.read_token() else {
            let message = format!("the file ends before {description}");
            return Err(Error::invalid_log(message, "add the missing value"));
        };
        text.parse().map_err(|_| {
            let message = format!("line {line_number}: {description} is {}", quote_text(text));
            Error::invalid_log(message, "write a non-negative integer")
        })
    }

    /// Reads the coordinates of `item_name`, and converts them from starting at `origin` to starting at 1.
    fn read_coordinates(&mut self, item_name: &str, origin: i64) -> Result<[i64; 2]> {
        let x = self.read_integer(&format!("{item_name}'s x"))?;
        let y = self.read_integer(&format!("{item_name}'s y"))?;
        Ok([x, y].map(|coordinate| i64::from(coordinate) + 1 - origin))
    }
}

fn parse_holder_board(mut tokens: TokenReader) -> Result<Board> {
    const ORIGIN: i64 = 1;
    let mut board = Board::default();
    while let Some(Token { line_number, text }) = tokens.read_token() {
        match text.to_lowercase().as_str() {
            "size" if board.width == 0 => {
                board.width = tokens.read_integer("the size")?.into();
                board.height = board.width;
            }
            "size" => {
                let message = format!("line {line_number}: the size is given twice");
                return Err(Error::invalid_log(message, "write each board to its own file"));
            }
            "wumpus" => board.wumpuses.push(tokens.read_coordinates("the wumpus", ORIGIN)?),
            "gold" => board.gold.push(tokens.read_coordinates("the gold", ORIGIN)?),
            "pit" => board.pits.push(tokens.read_coordinates("a pit", ORIGIN)?),
            _ => {
                let message = format!("line {line_number}: the keyword {} is unknown", quote_text(text));
                return Err(Error::invalid_log(message, "start each line with size, wumpus, gold or pit"));
            }
        }
    }
    if board.width == 0 {
        return Err(Error::invalid_log("the file gives no size", "add a first line such as \"size 4\""));
    }
    Ok(board)
}

fn parse_uci_board(mut tokens: TokenReader) -> Result<Board> {
    const ORIGIN: i64 = 0;
    let width = tokens.read_integer("the width")?.into();
    let height = tokens.read_integer("the height")?.into();
    let wumpuses = vec![tokens.read_coordinates("the wumpus", ORIGIN)?];
    let gold = vec![tokens.read_coordinates("the gold", ORIGIN)?];
    let pit_count = tokens.read_integer("the number of pits")?;
    let pits = (0..pit_count).map(|_| tokens.read_coordinates("a pit", ORIGIN)).collect::<Result<_>>()?;
    if let Some(Token { line_number, text }) = tokens.read_token() {
        let message =
            format!("line {line_number}: {} follows the last of {pit_count} pits", quote_text(text));
        return Err(Error::invalid_log(message, "correct the number of pits"));
    }
    Ok(Board { width, height, pits, wumpuses, gold, obstacles: Vec::new() })
}

fn drop_outside_pits(mut board: Board) -> ParsedBoard {
    let (inside_pits, outside_pits): (Vec<_>, Vec<_>) =
        board.pits.iter().partition(|&&pit| board.contains_coordinates(pit));
    board.pits = inside_pits;
    ParsedBoard { board, ignored_pit_count: outside_pits.len() }
}

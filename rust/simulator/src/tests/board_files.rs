//! Tests of the board file parsers.

use crate::{ParsedBoard, parse_board};

#[test]
fn parses_both_formats_to_the_same_board() {
    let holder_text = "size 4\nWumpus 1 3\ngold 2 3\npit 3 1\npit 4 4\n";
    let uci_text_with_outside_pit = "4 4\n0 2\n1 2\n3\n2 0\n4 1\n3 3\n";
    for (text, expected_ignored_count) in [(holder_text, 0), (uci_text_with_outside_pit, 1)] {
        let ParsedBoard { board, ignored_pit_count } = parse_board(text).unwrap();
        assert_eq!((board.width, board.height), (4, 4));
        assert_eq!(ignored_pit_count, expected_ignored_count);
        assert_eq!(board.wumpuses, [[1, 3]]);
        assert_eq!(board.gold, [[2, 3]]);
        assert_eq!(board.pits, [[3, 1], [4, 4]]);
    }
}

#[test]
fn reports_the_cause_of_an_invalid_file() {
    for (text, expected_cause) in [
        ("", "gives no size"),
        ("size 4\nsize 5", "line 2: the size is given twice"),
        ("size 4\nbat 1 2", "line 2: the keyword \"bat\" is unknown"),
        ("size 4\npit 2", "ends before a pit's y"),
        ("size 4\ngold 2 -1", "line 2: the gold's y is \"-1\""),
        ("size 4\npit 5 1", "the pit at (5, 1) is outside the board"),
        ("size 4\nwumpus 1 1", "is in the cell where the agent starts"),
        ("size 4\ngold 2 2\ngold 2 2", "shares its cell with another pot"),
        ("size 251", "251"),
        ("4 4\n1 1\n2 2\n1\n3 3\n2 1", "line 6: \"2\" follows the last of 1 pits"),
    ] {
        let message = parse_board(text).err().expect(text).to_string();
        assert!(message.contains(expected_cause), "{message}");
    }
}

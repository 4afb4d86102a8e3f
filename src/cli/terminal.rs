//! What a terminal can do, and how much text fits on it.

use console::Term;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// `None` for a file or a pipe.
pub fn width(stream: &Term) -> Option<usize> {
    stream.is_term().then(|| stream.size().1.into())
}

pub fn can_redraw(stream: &Term) -> bool {
    stream.is_term() && !console::is_dumb()
}

/// The length of as many of `graphemes` as fit into `room` columns.
pub fn fitting_bytes<'a>(graphemes: impl Iterator<Item = &'a str>, mut room: usize) -> usize {
    let fitting = graphemes.map_while(|grapheme| {
        room = room.checked_sub(grapheme.width())?;
        Some(grapheme.len())
    });
    fitting.sum()
}

/// The last line ends in `…` if `text` needs more of them.
pub fn wrap(text: &str, width: usize, max_lines: usize) -> Vec<String> {
    let (mut lines, mut rest) = (Vec::new(), text);
    loop {
        let line = rest.split('\n').next().unwrap_or_default();
        let fitting = |room| &line[..fitting_bytes(line.graphemes(true), room)];
        let mut part = fitting(width);
        if part.len() == rest.len() {
            lines.push(part.to_owned());
            return lines;
        }
        if lines.len() + 1 == max_lines || (part.is_empty() && !line.is_empty()) {
            lines.push(format!("{}…", fitting(width.saturating_sub(1))));
            return lines;
        }
        if part.len() == line.len() {
            rest = &rest[line.len() + 1..];
        } else {
            let space = part.rfind(' ').filter(|at| *at > part.len() / 2);
            part = space.map_or(part, |at| &part[..=at]);
            rest = &rest[part.len()..];
        }
        lines.push(part.to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_wraps_between_words_and_never_within_a_character() {
        assert_eq!(wrap("three small words\n\nend", 12, 9), ["three small ", "words", "", "end"]);
        assert_eq!(wrap("日本語の文章", 5, 2), ["日本", "語の…"]);
        assert_eq!(wrap("e\u{301}e\u{301}e\u{301}", 2, 1), ["e\u{301}…"]);
        assert_eq!(wrap("日", 1, usize::MAX), ["…"]);
    }
}

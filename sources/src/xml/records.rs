//! Steps through the records of a file.

use firesteel_formats::xml::{Flaw, Found, Node, RowFinder, parse_record};
use firesteel_functions::Bump;
use firesteel_types::Result;

use crate::options::Options;
use crate::text::{Input, Mode, excerpt};

#[derive(Clone, Debug)]
pub struct Records {
    finder: RowFinder,
    are_lines: bool,
    mode: Mode,
    /// If the current record is malformed text between the rows.
    flaw: Option<Flaw>,
}

impl Records {
    pub fn new(options: &Options, mode: Mode) -> Result<Self> {
        let are_lines = options.flag("multiLine")? == Some(false);
        Ok(Self { finder: RowFinder::new(options)?, are_lines, mode, flaw: None })
    }

    /// Whether each line is a record, whatever its element is called.
    pub fn are_lines(&self) -> bool {
        self.are_lines
    }

    /// What a message calls them.
    pub fn name(&self) -> String {
        format!("<{}>", self.finder.tag())
    }

    /// Moves to the next record; false if there is none.
    pub fn advance(&mut self, input: &mut Input) -> Result<bool> {
        if self.are_lines {
            while input.advance_by_line()? {
                if !input.line().trim_ascii().is_empty() {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        loop {
            let mut found = None;
            let has_text = input.advance(|text| {
                let (length, what) = self.finder.advance(text)?;
                found = Some(what);
                Some(length)
            })?;
            self.flaw = match found {
                _ if !has_text => return self.require_end(input).map(|()| false),
                Some(Found::Other) => continue,
                Some(Found::Row) => None,
                Some(Found::Flaw(flaw)) => Some(flaw),
                None => Some("its markup is never closed, so the file may be cut short".to_owned()),
            };
            return Ok(true);
        }
    }

    fn require_end(&self, input: &Input) -> Result<()> {
        let Some(name) = self.finder.unclosed() else { return Ok(()) };
        let flaw = format!("{} is never closed, so the file may be cut short", excerpt(name));
        self.mode.keeps(input, &flaw).map(drop)
    }

    /// That of the current record.
    pub fn element<'a>(&self, input: &'a Input, arena: &'a Bump) -> Result<Node<'a>, Flaw> {
        self.flaw.clone().map_or_else(|| parse_record(input.line(), arena), Err)
    }
}

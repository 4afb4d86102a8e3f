//! The statements that look after Delta and Iceberg tables.

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::Result;

use super::Parser;
use crate::unresolved::{Name, Statement, Upkeep};

impl Parser<'_> {
    pub(super) fn whole_number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let number = self.peek().text.parse().map_err(|_| self.expected("a whole number"))?;
        self.advance();
        Ok(number)
    }

    /// In Delta's statements, a path in quotes stands for the table there.
    fn name_or_path(&mut self) -> Result<Name> {
        let start = self.start();
        if self.peek().kind != TokenKind::String {
            return self.name();
        }
        let parts = vec!["delta".into(), self.string()?.into()];
        Ok(Name { parts, span: self.since(start) })
    }

    pub(super) fn optimize(&mut self) -> Result<Statement> {
        let name = self.name_or_path()?;
        let is_full = self.eat("FULL");
        let condition = self.after("WHERE", Self::expression)?;
        let z_order_by = self.after("ZORDER BY", |parser| match parser.at("(") {
            true => parser.list(Self::field_path),
            false => parser.separated(Self::field_path),
        })?;
        let z_order_by = z_order_by.unwrap_or_default();
        Ok(Statement::Upkeep { name, task: Upkeep::Optimize { condition, z_order_by, is_full } })
    }

    pub(super) fn vacuum(&mut self) -> Result<Statement> {
        let name = self.name_or_path()?;
        let (mut retain_hours, mut is_dry_run) = (None, false);
        loop {
            if self.at("USING INVENTORY") || self.at("LITE") {
                return Err(self.unsupported("VACUUM without a listing of the table's folder"));
            } else if retain_hours.is_none() && self.eat("RETAIN") {
                let hours = self.peek().text.parse().map_err(|_| self.expected("a number"))?;
                self.advance();
                self.expect("HOURS")?;
                retain_hours = Some(hours);
            } else if self.eat("DRY RUN") {
                is_dry_run = true;
            } else if !self.eat("FULL") {
                let task = Upkeep::Vacuum { retain_hours, is_dry_run };
                return Ok(Statement::Upkeep { name, task });
            }
        }
    }

    pub(super) fn restore(&mut self) -> Result<Statement> {
        self.eat("TABLE");
        let name = self.name_or_path()?;
        self.eat("TO");
        let to = self.time_travel()?;
        let to = to.ok_or_else(|| self.expected("VERSION AS OF or TIMESTAMP AS OF"))?;
        Ok(Statement::Upkeep { name, task: Upkeep::Restore(to) })
    }

    /// What follows `DESCRIBE`, if that is `HISTORY` or `DETAIL` and a table.
    pub(super) fn describe_log(&mut self) -> Result<Option<Statement>> {
        let Some(is_history) = self.choose(&[("HISTORY", true), ("DETAIL", false)]) else {
            return Ok(None);
        };
        let name = self.name_or_path()?;
        let task = match is_history {
            true => Upkeep::History { limit: self.after("LIMIT", Self::whole_number)? },
            false => Upkeep::Detail,
        };
        Ok(Some(Statement::Upkeep { name, task }))
    }

    pub(super) fn call_procedure(&mut self) -> Result<Statement> {
        Ok(Statement::Call { name: self.name()?, args: self.list_or_empty(Self::argument)? })
    }
}

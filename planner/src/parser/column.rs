//! What a table declares of its columns: types, rules, constraints and partition terms.

use std::sync::Arc;

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{ColumnRule, Error, Field, PartitionTerm, Result, Transform};

use super::Parser;
use crate::unresolved::TableDefinition;

const TIME_TRANSFORMS: [(&str, Transform); 11] = [
    ("IDENTITY (", Transform::Identity),
    ("YEARS (", Transform::Year),
    ("YEAR (", Transform::Year),
    ("MONTHS (", Transform::Month),
    ("MONTH (", Transform::Month),
    ("DAYS (", Transform::Day),
    ("DAY (", Transform::Day),
    ("DATE (", Transform::Day),
    ("HOURS (", Transform::Hour),
    ("HOUR (", Transform::Hour),
    ("DATE_HOUR (", Transform::Hour),
];

impl Parser<'_> {
    /// An item of the list in `CREATE TABLE`, which gives a column unless it is a constraint.
    pub(super) fn table_element(&mut self, table: &mut TableDefinition) -> Result<Option<Field>> {
        if self.at("CONSTRAINT") && self.ahead(2).is_any(&["CHECK", "PRIMARY", "FOREIGN", "UNIQUE"])
        {
            self.advance();
            table.constraints.push(self.named_check()?);
            return Ok(None);
        }
        self.refuse_constraint(&["PRIMARY KEY", "FOREIGN KEY", "CHECK (", "UNIQUE ("])?;
        let name = self.identifier()?;
        let (column, rule) = self.column_declaration(name)?;
        table.rules.extend(rule.map(|rule| (column.name.to_string(), rule)));
        Ok(Some(column))
    }

    /// None of Spark's own tables, Delta's or Iceberg's takes one that starts with these `phrases`.
    pub(super) fn refuse_constraint(&self, phrases: &[&str]) -> Result<()> {
        if !phrases.iter().any(|phrase| self.at(phrase)) {
            return Ok(());
        }
        let message = "No table has keys. A Delta table takes CONSTRAINT name CHECK (condition).";
        Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message).at(self.peek().span()))
    }

    /// `name CHECK (condition)`, with the condition as it is written.
    pub(super) fn named_check(&mut self) -> Result<(String, String)> {
        let name = self.identifier()?.to_string();
        self.refuse_constraint(&["PRIMARY KEY", "FOREIGN KEY", "UNIQUE"])?;
        self.expect("CHECK")?;
        let condition = self.parenthesized(Self::expression_text)?;
        self.eat("ENFORCED");
        Ok((name, condition))
    }

    /// All that follows the name of a column.
    pub(super) fn column_declaration(
        &mut self,
        name: Arc<str>,
    ) -> Result<(Field, Option<ColumnRule>)> {
        let (mut column, mut rule) = (Field::new(name, self.declared_type()?), None);
        loop {
            self.refuse_constraint(&[
                "CONSTRAINT",
                "PRIMARY KEY",
                "UNIQUE",
                "CHECK",
                "REFERENCES",
            ])?;
            let given = [
                ("NOT NULL", !column.nullable),
                ("COMMENT", column.comment().is_some()),
                ("DEFAULT", rule.is_some()),
                ("GENERATED", rule.is_some()),
            ];
            if let Some((words, _)) =
                given.iter().find(|(words, is_given)| *is_given && self.at(words))
            {
                let message = format!("`{}` already has {words} or the like.", column.name);
                return Err(Error::new("CREATE_TABLE_COLUMN_DESCRIPTOR_DUPLICATE", message)
                    .at(self.peek().span()));
            }
            if self.eat("NOT NULL") {
                column.nullable = false;
            } else if self.eat("COMMENT") {
                column.set_comment(Some(self.string()?));
            } else if self.eat("DEFAULT") {
                rule = Some(ColumnRule::Default(self.default_text()?));
            } else if self.eat("GENERATED") {
                rule = Some(self.generation()?);
            } else {
                return Ok((column, rule));
            }
        }
    }

    /// Only a value, since a whole expression would take the `NOT NULL` after it.
    fn default_text(&mut self) -> Result<String> {
        let start = self.start();
        self.value()?;
        Ok(self.portable_text_since(start))
    }

    pub(super) fn expression_text(&mut self) -> Result<String> {
        let start = self.start();
        self.expression()?;
        Ok(self.portable_text_since(start))
    }

    pub(super) fn text_since(&self, start: u32) -> String {
        self.sql[start as usize..self.since(start).end as usize].to_owned()
    }

    fn generation(&mut self) -> Result<ColumnRule> {
        let takes_values = self.eat("BY DEFAULT AS IDENTITY");
        if !takes_values && !self.eat("ALWAYS AS IDENTITY") {
            self.expect("ALWAYS AS")?;
            return self.parenthesized(Self::expression_text).map(ColumnRule::Generated);
        }
        let (mut start, mut step) = (1, 1);
        if self.eat("(") {
            while !self.eat(")") {
                if self.eat("START WITH") {
                    start = self.signed_number()?;
                } else {
                    self.expect("INCREMENT BY")?;
                    step = self.signed_number()?;
                }
            }
        }
        if step == 0 {
            let message = "The step of an identity column cannot be 0.";
            return Err(Error::new("IDENTITY_COLUMNS_ILLEGAL_STEP", message).at(self.peek().span()));
        }
        Ok(ColumnRule::Identity { start, step, next: start, takes_values })
    }

    fn signed_number(&mut self) -> Result<i64> {
        let sign = if self.eat("-") { -1 } else { 1 };
        Ok(sign * self.whole_number::<i64>()?)
    }

    /// A column, or a transform of one such as `bucket(16, id)`.
    pub(super) fn partition_term(&mut self) -> Result<PartitionTerm> {
        if !self.ahead(1).is("(") {
            return Ok(PartitionTerm {
                transform: Transform::Identity,
                column: self.field_path()?,
            });
        }
        let term = if let Some(transform) = self.choose(&TIME_TRANSFORMS) {
            PartitionTerm { transform, column: self.field_path()? }
        } else if self.eat("BUCKET (") {
            self.term_with_number(Transform::Bucket)?
        } else if self.eat("TRUNCATE (") {
            self.term_with_number(Transform::Truncate)?
        } else {
            let name = self.peek().text;
            return Err(self.unsupported(format!("Partitioning by the function {name}")));
        };
        self.expect(")").map(|()| term)
    }

    /// The number may come before the column or after it.
    fn term_with_number(&mut self, transform: fn(u32) -> Transform) -> Result<PartitionTerm> {
        let (number, column);
        if self.peek().kind == TokenKind::Number {
            number = self.count()?;
            self.expect(",")?;
            column = self.field_path()?;
        } else {
            column = self.field_path()?;
            self.expect(",")?;
            number = self.count()?;
        }
        Ok(PartitionTerm { transform: transform(number), column })
    }
}

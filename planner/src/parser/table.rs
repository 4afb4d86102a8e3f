//! What follows the name in `CREATE TABLE`.

use firesteel_syntax::Cursor;
use firesteel_syntax::data_type::collation;
use firesteel_types::{Buckets, Error, PartitionTerm, Result};

use super::Parser;
use crate::unresolved::{HiveFormat, TableDefinition};

/// The clauses of `ROW FORMAT DELIMITED` in their order, each with the property that it sets.
const DELIMITERS: [(&str, &str); 6] = [
    ("FIELDS TERMINATED BY", "field.delim"),
    ("ESCAPED BY", "escape.delim"),
    // Hive spells it so.
    ("COLLECTION ITEMS TERMINATED BY", "colelction.delim"),
    ("MAP KEYS TERMINATED BY", "mapkey.delim"),
    ("LINES TERMINATED BY", "line.delim"),
    ("NULL DEFINED AS", "serialization.null.format"),
];

impl Parser<'_> {
    pub(super) fn table_definition(&mut self, says_external: bool) -> Result<TableDefinition> {
        let mut table = TableDefinition { says_external, ..TableDefinition::default() };
        table.like = self.after("LIKE", Self::name)?;
        if table.like.is_none() && self.at("(") && !self.at_subquery() {
            let elements = self.list(|parser| parser.table_element(&mut table))?;
            table.columns = Some(elements.into_iter().flatten().collect());
        }
        let mut seen: Vec<&str> = Vec::new();
        loop {
            let first = self.peek();
            if !self.table_clause(&mut table)? {
                break;
            }
            if seen.iter().any(|word| first.is(word)) {
                let message = format!("The clause that starts with {} is given twice.", first.text);
                return Err(Error::new("DUPLICATE_CLAUSES", message).at(first.span()));
            }
            seen.push(first.text);
            if table.format.is_some() && table.hive_format.is_some() {
                let message = "A table has either USING, or ROW FORMAT and STORED AS.";
                return Err(Error::new("INVALID_STATEMENT_OR_CLAUSE", message).at(first.span()));
            }
        }
        if table.like.is_none() && (self.eat("AS") || !self.at_end()) {
            table.query = Some(self.query()?);
        }
        Ok(table)
    }

    /// False if none comes next.
    fn table_clause(&mut self, table: &mut TableDefinition) -> Result<bool> {
        self.refuse(&["SHALLOW CLONE", "DEEP CLONE", "CLONE"])?;
        self.forbid(&["SKEWED BY"])?;
        if self.eat("USING") {
            table.format = Some(self.name()?.to_string());
        } else if self.eat("OPTIONS") {
            table.options = self.options()?;
        } else if self.eat("TBLPROPERTIES") {
            table.properties = self.options()?;
        } else if self.eat("LOCATION") {
            table.location = Some(self.string()?);
        } else if self.eat("COMMENT") {
            table.comment = Some(self.string()?);
        } else if self.eat("DEFAULT COLLATION") {
            table.default_collation = collation(self)?;
        } else if self.eat("PARTITIONED BY") {
            self.list(|parser| parser.partition_column(table))?;
        } else if self.eat("CLUSTER BY") {
            table.clustered_by = self.list(Self::field_path)?;
        } else if self.eat("CLUSTERED BY") {
            table.buckets = Some(self.buckets()?);
        } else {
            return self.hive_clause(&mut table.hive_format);
        }
        Ok(true)
    }

    /// `(columns) [SORTED BY (columns)] INTO n BUCKETS`.
    fn buckets(&mut self) -> Result<Buckets> {
        let columns = self.list(|parser| Ok(parser.identifier()?.to_string()))?;
        let sorted_by = self.after("SORTED BY", |parser| parser.list(Self::bucket_sort_column))?;
        self.expect("INTO")?;
        let number = self.peek();
        let Ok(count) = number.text.parse() else {
            let message = "The number of buckets must be a whole number, such as 16.";
            return Err(Error::new("PARSE_SYNTAX_ERROR", message).at(number.span()));
        };
        self.advance();
        self.expect("BUCKETS")?;
        Ok(Buckets { count, columns, sorted_by: sorted_by.unwrap_or_default() })
    }

    fn bucket_sort_column(&mut self) -> Result<String> {
        let name = self.identifier()?.to_string();
        if self.at("DESC") {
            let message = "The rows of a bucket can only be in ascending order.";
            return Err(Error::new("_LEGACY_ERROR_TEMP_0035", message).at(self.peek().span()));
        }
        self.eat("ASC");
        Ok(name)
    }

    /// `ROW FORMAT` or `STORED AS`; false if neither comes next.
    pub(super) fn hive_clause(&mut self, format: &mut Option<HiveFormat>) -> Result<bool> {
        self.forbid(&["STORED BY"])?;
        if !self.at("ROW FORMAT") && !self.at("STORED AS") {
            return Ok(false);
        }
        let format = format.get_or_insert_default();
        if self.eat("STORED AS INPUTFORMAT") {
            format.input_format = Some(self.string()?);
            self.expect("OUTPUTFORMAT")?;
            self.string()?;
        } else if self.eat("STORED AS") {
            format.file_format = Some(self.identifier()?.to_string());
        } else if self.eat("ROW FORMAT SERDE") {
            format.serde = Some(self.string()?);
            let properties = self.after("WITH SERDEPROPERTIES", Self::options)?;
            format.properties = properties.unwrap_or_default();
        } else {
            self.expect("ROW FORMAT DELIMITED")?;
            for (clause, property) in DELIMITERS {
                let value = self.after(clause, Self::string)?;
                format.properties.extend(value.map(|value| (property.to_owned(), value)));
            }
        }
        Ok(true)
    }

    /// A column of the table, or as in Hive one more column with its type.
    fn partition_column(&mut self, table: &mut TableDefinition) -> Result<()> {
        if self.ahead(1).is_any(&[",", ")", "(", "."]) {
            table.partitioned_by.push(self.partition_term()?);
        } else if let Some(column) = self.table_element(table)? {
            table.partitioned_by.push(PartitionTerm::identity(&column.name));
            table.partition_columns.push(column);
        }
        Ok(())
    }
}

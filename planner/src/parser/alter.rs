//! `ALTER`, `COMMENT ON`, `MSCK REPAIR`, and the `PARTITION` clause.

use firesteel_functions::{Argument, Bump, Environment, EvalMode, cast};
use firesteel_syntax::data_type::collation;
use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::settings::TIME_ZONE;
use firesteel_types::{DataType, Error, Result, Settings, TableChange};

use super::Parser;
use crate::unresolved::{
    Alteration, DatabaseChange, ExpressionKind, Name, ObjectKind, PartitionValues, Statement,
};

const DATABASE_WORDS: [&str; 3] = ["DATABASE", "SCHEMA", "NAMESPACE"];

/// The forms of Hive's `ALTER TABLE` that Spark knows and does not allow.
const ONLY_IN_HIVE: [&str; 14] = [
    "ARCHIVE PARTITION",
    "CLUSTERED BY",
    "COMPACT",
    "CONCATENATE",
    "EXCHANGE PARTITION",
    "NOT CLUSTERED",
    "NOT SKEWED",
    "NOT SORTED",
    "NOT STORED AS DIRECTORIES",
    "SET FILEFORMAT",
    "SET SKEWED LOCATION",
    "SKEWED BY",
    "TOUCH",
    "UNARCHIVE PARTITION",
];

impl Parser<'_> {
    pub(super) fn alter(&mut self) -> Result<Statement> {
        if self.eat_any(&DATABASE_WORDS) {
            return self.alter_database();
        }
        let Some(kind) = self.choose(&[("TABLE", ObjectKind::Table), ("VIEW", ObjectKind::View)])
        else {
            return Err(self.expected("TABLE, VIEW or DATABASE"));
        };
        let name = self.name()?;
        let change = if self.eat("RENAME TO") {
            Alteration::Rename(self.name()?)
        } else if self.eat("SET TBLPROPERTIES") {
            Alteration::Change(vec![TableChange::SetProperties(self.options()?)])
        } else if self.eat("UNSET TBLPROPERTIES") {
            let (if_exists, keys) = (self.eat("IF EXISTS"), self.list(Self::string_or_name)?);
            Alteration::Change(vec![TableChange::UnsetProperties { keys, if_exists }])
        } else if kind == ObjectKind::View {
            self.view_alteration()?
        } else {
            self.table_alteration()?
        };
        Ok(Statement::Alter { kind, name, change })
    }

    fn alter_database(&mut self) -> Result<Statement> {
        let name = self.name()?;
        let change = if self.eat_any(&["SET DBPROPERTIES", "SET PROPERTIES"]) {
            DatabaseChange::SetProperties(self.options()?)
        } else if self.eat_any(&["UNSET DBPROPERTIES", "UNSET PROPERTIES"]) {
            DatabaseChange::UnsetProperties(self.list(Self::string_or_name)?)
        } else if self.eat("SET LOCATION") {
            DatabaseChange::SetLocation(self.string()?)
        } else if self.eat("DEFAULT COLLATION") {
            DatabaseChange::SetDefaultCollation(collation(self)?)
        } else {
            return Err(self.expected("SET DBPROPERTIES, UNSET DBPROPERTIES or SET LOCATION"));
        };
        Ok(Statement::AlterDatabase { name, change })
    }

    pub(super) fn comment_on(&mut self) -> Result<Statement> {
        self.expect("ON")?;
        let object = self.peek();
        if !self.eat_any(&DATABASE_WORDS) && !self.eat_any(&["TABLE", "COLUMN"]) {
            return Err(self.expected("TABLE, COLUMN or DATABASE"));
        }
        let name = self.name()?;
        let kind = ObjectKind::Table;
        if object.is("TABLE") && self.eat("COLUMN") {
            let changes = self.list(|parser| {
                let (column, comment) = (parser.field_path()?, parser.comment()?);
                Ok(TableChange::SetColumnComment { column, comment: comment.unwrap_or_default() })
            })?;
            return Ok(Statement::Alter { kind, name, change: Alteration::Change(changes) });
        }
        let comment = self.comment()?;
        if object.is("TABLE") {
            return Ok(Statement::Alter { kind, name, change: Alteration::Comment(comment) });
        }
        let comment = comment.unwrap_or_default();
        if !object.is("COLUMN") {
            let change = DatabaseChange::SetProperties(vec![("comment".to_owned(), comment)]);
            return Ok(Statement::AlterDatabase { name, change });
        }
        if name.qualifier().is_empty() {
            let message = "Name the column with its table, as in sales.amount.";
            return Err(Error::new("PARSE_SYNTAX_ERROR", message).at(name.span));
        }
        let column = vec![name.last().to_string()];
        let change = Alteration::Change(vec![TableChange::SetColumnComment { column, comment }]);
        let name = Name { parts: name.qualifier().to_vec(), span: name.span };
        Ok(Statement::Alter { kind, name, change })
    }

    fn comment(&mut self) -> Result<Option<String>> {
        self.expect("IS")?;
        (!self.eat("NULL")).then(|| self.string()).transpose()
    }

    fn view_alteration(&mut self) -> Result<Alteration> {
        if self.eat("WITH SCHEMA") {
            return self.schema_binding().map(Alteration::SetBinding);
        }
        if !self.eat("AS") && !self.is_query_at(0) {
            return Err(self.expected("AS, RENAME TO, SET, UNSET or WITH SCHEMA"));
        }
        let (start, query) = (self.start(), self.query()?);
        Ok(Alteration::SetQuery { query, text: self.text_since(start) })
    }

    /// The forms that a `PARTITION` clause may come before; `None` if there is neither.
    fn storage_alteration(&mut self) -> Result<Option<Alteration>> {
        let partition = self.optional_partition()?;
        self.forbid(&ONLY_IN_HIVE)?;
        Ok(Some(if self.eat("SET LOCATION") {
            Alteration::SetLocation { partition, location: self.string()? }
        } else if self.eat("SET SERDEPROPERTIES") {
            Alteration::SetSerde { partition, class: None, properties: self.options()? }
        } else if self.eat("SET SERDE") {
            let class = Some(self.string()?);
            let properties = self.after("WITH SERDEPROPERTIES", Self::options)?.unwrap_or_default();
            Alteration::SetSerde { partition, class, properties }
        } else if partition.is_empty() {
            return Ok(None);
        } else if self.eat("RENAME TO") {
            Alteration::RenamePartition { old: partition, new: self.partition()? }
        } else {
            self.forbid(&["CHANGE", "REPLACE COLUMNS"])?;
            return Err(self.expected("RENAME TO PARTITION, SET LOCATION or SET SERDE"));
        }))
    }

    fn table_alteration(&mut self) -> Result<Alteration> {
        if let Some(alteration) = self.storage_alteration()? {
            return Ok(alteration);
        }
        if self.eat("REPLACE COLUMNS") {
            return self.list(Self::declared_field).map(Alteration::ReplaceColumns);
        }
        if let Some(changes) = self.table_changes()? {
            return Ok(Alteration::Change(changes));
        }
        if self.eat("DEFAULT COLLATION") {
            return collation(self).map(Alteration::SetDefaultCollation);
        }
        if self.eat("RECOVER PARTITIONS") {
            return Ok(Alteration::Repair { adds: true, drops: false });
        }
        if self.at("ADD PARTITION") || self.at("ADD IF") {
            self.advance();
            let (if_not_exists, mut partitions) = (self.eat("IF NOT EXISTS"), Vec::new());
            while partitions.is_empty() || self.at("PARTITION") {
                partitions.push((self.partition()?, self.after("LOCATION", Self::string)?));
            }
            return Ok(Alteration::AddPartitions { partitions, if_not_exists });
        }
        if self.at("DROP PARTITION") || self.at("DROP IF") {
            self.advance();
            let (if_exists, partitions) = (self.eat("IF EXISTS"), self.separated(Self::partition)?);
            self.eat("PURGE");
            return Ok(Alteration::DropPartitions { partitions, if_exists });
        }
        self.refuse_constraint(&["ADD CHECK", "ADD FOREIGN", "ADD PRIMARY", "ADD UNIQUE"])?;
        Err(self.expected("ADD, DROP, RENAME or SET"))
    }

    pub(super) fn repair(&mut self) -> Result<Statement> {
        self.expect("TABLE")?;
        let name = self.name()?;
        let choices = [
            ("ADD PARTITIONS", (true, false)),
            ("DROP PARTITIONS", (false, true)),
            ("SYNC PARTITIONS", (true, true)),
        ];
        let (adds, drops) = self.choose(&choices).unwrap_or((true, false));
        let change = Alteration::Repair { adds, drops };
        Ok(Statement::Alter { kind: ObjectKind::Table, name, change })
    }

    /// Empty without the clause.
    pub(super) fn optional_partition(&mut self) -> Result<PartitionValues> {
        if self.at("PARTITION") { self.partition() } else { Ok(Vec::new()) }
    }

    fn partition(&mut self) -> Result<PartitionValues> {
        let start = self.start();
        self.expect("PARTITION")?;
        let (values, without_value) = self.partition_list()?;
        let Some(column) = without_value.first() else { return Ok(values) };
        let message = format!("The partition column `{column}` needs a value here.");
        Err(Error::new("INVALID_SQL_SYNTAX.EMPTY_PARTITION_VALUE", message).at(self.since(start)))
    }

    /// The columns that are given a value, and the others.
    pub(super) fn partition_list(&mut self) -> Result<(PartitionValues, Vec<String>)> {
        let (mut values, mut without_value, mut seen) = (Vec::new(), Vec::new(), Vec::new());
        self.list(|parser| {
            let (span, column) = (parser.peek().span(), parser.identifier()?.to_string());
            if seen.contains(&column.to_lowercase()) {
                let message = format!("The partition column `{column}` is given twice.");
                return Err(Error::new("DUPLICATE_KEY", message).at(span));
            }
            seen.push(column.to_lowercase());
            match parser.after("=", Self::partition_value)? {
                Some(value) => values.push((column, value)),
                None => without_value.push(column),
            }
            Ok(())
        })?;
        Ok((values, without_value))
    }

    fn partition_value(&mut self) -> Result<Option<String>> {
        if self.eat("NULL") {
            return Ok(None);
        }
        // As in Spark, a literal stands for its value's text, which the column's type then reads.
        // So for a string column, `02` is the partition `2`.
        if self.at("-") || self.peek().kind == TokenKind::Number {
            if self.ahead(usize::from(self.at("-"))).kind != TokenKind::Number {
                return Err(self.expected("a number"));
            }
            let ExpressionKind::Literal(value, data_type) = &self.number()?.kind else {
                return Err(Error::internal("a number is no literal"));
            };
            return Ok(Some(cast::to_text(value.datum(), data_type, &in_utc()?)));
        }
        let data_type = self.choose(&[
            ("DATE", &DataType::Date),
            ("TIME", &DataType::Time(9)),
            ("TIMESTAMP", &DataType::TimestampNtz),
            ("TIMESTAMP_LTZ", &DataType::TimestampNtz),
            ("TIMESTAMP_NTZ", &DataType::TimestampNtz),
        ]);
        let text = self.option_value()?;
        Ok(Some(data_type.and_then(|it| usual_form(&text, it)).unwrap_or(text)))
    }
}

fn in_utc() -> Result<Environment> {
    Environment::new(&Settings::default().with(TIME_ZONE, "UTC")?)
}

/// Of a date or a time, such as `2024-01-02` for `2024-1-2`. One with a zone is left to its column.
fn usual_form(text: &str, data_type: &DataType) -> Option<String> {
    let is_plain = |c: char| c.is_ascii_digit() || "-:. T".contains(c);
    if !text.chars().all(is_plain) || text.matches('-').count() > 2 {
        return None;
    }
    let (environment, arena) = (in_utc().ok()?, Bump::new());
    let read = cast::bind(&Argument::of(DataType::String), data_type, EvalMode::Ansi, &environment);
    let value = cast::apply(&read.ok()?, text.into(), &arena).ok()?;
    Some(cast::to_text(value, data_type, &environment))
}

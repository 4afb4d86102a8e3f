//! `JSON_TABLE`, which is a select from the exploded rows that `$json_table` finds.

use std::sync::Arc;

use firesteel_syntax::Cursor;
use firesteel_types::{DataType, Error, Result};
use rustc_hash::FxHashSet;

use super::Parser;
use crate::unresolved::{
    Callee, Expression, ExpressionKind as Kind, FunctionCall, Name, Query, Relation, Select,
};

impl Parser<'_> {
    /// Without `COLUMNS`, it is a call of a table function of that name.
    pub(super) fn at_json_table(&self) -> bool {
        let has_columns = |at| self.ahead(at).is("COLUMNS") && self.ahead(at + 1).is("(");
        self.at("JSON_TABLE (") && (2..self.past_group(1)).any(has_columns)
    }

    pub(super) fn json_table(&mut self) -> Result<Query> {
        let start = self.start();
        self.expect("JSON_TABLE (")?;
        let json = self.expression()?;
        self.expect(",")?;
        let row_path = Expression::text(&self.string()?);
        self.expect("COLUMNS")?;
        let (mut names, mut paths) = (FxHashSet::default(), Vec::new());
        let items = self.list(|parser| {
            let (start, name) = (parser.start(), parser.alias()?);
            if !names.insert(parser.grammar.name_case.key(&name)) {
                let class = "INVALID_SQL_SYNTAX.DUPLICATE_JSON_TABLE_COLUMN";
                let message = format!("JSON_TABLE has more than one column `{name}`.");
                return Err(Error::new(class, message).at(parser.since(start)));
            }
            let value = parser.json_column(&name, &mut paths, start)?;
            parser.node(Kind::Alias(vec![name]), [value], start)
        })?;
        let fails = self.choose(&[("ERROR ON ERROR", true), ("NULL ON ERROR", false)]);
        self.expect(")")?;

        let args = [vec![json, Expression::boolean(fails == Some(true)), row_path], paths].concat();
        let call = FunctionCall::plain(Name::new("json_table"));
        let call = Kind::Call(Arc::new(FunctionCall { callee: Callee::Internal, ..call }));
        let args = vec![self.node(call, args, start)?];
        let rows =
            self.relation_node(Relation::Function { name: Name::new("posexplode"), args }, start);
        Ok(self.relation_node(Relation::Select(Box::new(Select::plain(items, rows))), start))
    }

    /// The value of the column `name`. Its name and its path, if it reads one, are added to `paths`.
    fn json_column(
        &mut self,
        name: &str,
        paths: &mut Vec<Expression>,
        start: u32,
    ) -> Result<Expression> {
        if self.eat("FOR ORDINALITY") {
            let position = Expression::column("pos").cast(&DataType::Long);
            return Ok(position.infix("+", Expression::long(1)));
        }
        let to = self.data_type()?;
        let part = if self.eat("EXISTS") { "exists" } else { "text" };
        let found = Expression::column("col").field(&format!("{part}{}", paths.len() / 2));
        let path = self.after("PATH", Self::string)?;
        let path = path.map_or_else(Expression::null, |path| Expression::text(&path));
        paths.extend([Expression::text(name), path]);
        self.node(Kind::Cast { to, is_try: false }, [found], start)
    }
}

//! In the name of a column, a literal that has taken a collation says so: `(s = 'a' collate de)`.

use firesteel_plan::{Expr, Op};
use firesteel_syntax::ddl;
use firesteel_types::{Collation, Value, with_stack};

use super::Analyzer;
use super::generator::called;
use crate::unresolved::{Expression, ExpressionKind as Kind};

/// Spark names their calls before it replaces them with the expressions that share a collation.
const NAMED_AS_WRITTEN: [&str; 7] =
    ["btrim", "decode", "equal_null", "ifnull", "nullif", "nvl", "nvl2"];

/// A literal in a resolved expression, and the collation that it has there.
type Collated<'e> = (&'e Expr, &'e Collation);

impl Analyzer<'_> {
    /// `item`, which resolves to `value`, with such literals as they are shown.
    pub(super) fn with_collations_spelt(&self, item: Expression, value: &Expr) -> Expression {
        if item.alias().is_some() || item.is_column() {
            return item;
        }
        let mut literals = Vec::new();
        self.find_collated_literals(value, &mut literals);
        if literals.is_empty() { item } else { self.spell_collations(&item, &literals) }
    }

    fn find_collated_literals<'e>(&'e self, value: &'e Expr, found: &mut Vec<Collated<'e>>) {
        let collation = value.data_type.collation().filter(|it| !it.is_binary());
        match (&value.op, collation) {
            (Op::Literal(_), Some(collation)) => found.push((value, collation)),
            (Op::Cast(_), Some(collation)) if value.args[0].as_literal().is_some() => {
                found.push((&value.args[0], collation));
            }
            (Op::Column(id), Some(_)) => {
                let sources = self.sources_of_column(*id).unwrap_or_default();
                sources.into_iter().for_each(|source| self.find_collated_literals(source, found));
            }
            _ => with_stack(|| {
                value.args.iter().for_each(|arg| self.find_collated_literals(arg, found));
            }),
        }
    }

    fn spell_collations(&self, part: &Expression, literals: &[Collated<'_>]) -> Expression {
        if let Kind::Literal(text @ Value::Bytes(bytes), _) = &part.kind
            && let Some((_, collation)) = literals.iter().find(|(literal, _)| {
                literal.span == self.place(part.span) && literal.as_literal() == Some(text)
            })
        {
            let quoted = ddl::string(&String::from_utf8_lossy(bytes));
            return part.clone().shown_as(&format!("{quoted} collate {collation}"));
        }
        let keeps_literals =
            matches!(part.kind, Kind::Between | Kind::Cast { .. } | Kind::Subscript)
                || called(part).is_some_and(|name| NAMED_AS_WRITTEN.contains(&&*name));
        let spelt = |arg: &Expression| match arg.kind {
            Kind::Literal(..) if keeps_literals => arg.clone(),
            _ => with_stack(|| self.spell_collations(arg, literals)),
        };
        Expression::new(part.kind.clone(), Vec::from_iter(part.args.iter().map(spelt)), part.span)
    }
}

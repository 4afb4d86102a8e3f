//! The names that Spark makes up for columns without an alias.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use firesteel_types::{CompareOp, DataType, Value};

use super::call_name::write_call_name;
use super::display::{Text, joined, list, write_branches, write_expression};
use super::{Expression, ExpressionKind, PathStep, Quantifier};

/// How any variable of a lambda stands in a name.
pub(crate) const LAMBDA_VARIABLE: &str = "namedlambdavariable()";

impl Expression {
    /// The name that Spark gives a column with this value.
    pub fn column_name(&self) -> Arc<str> {
        self.given_name().unwrap_or_else(|| self.name_part().into())
    }

    /// How it stands in the name of an expression around it.
    pub(crate) fn name_part(&self) -> String {
        Text::name_of(self).to_string()
    }

    /// Its name, unless that has to be made up from its parts.
    pub(crate) fn given_name(&self) -> Option<Arc<str>> {
        Some(match &self.kind {
            ExpressionKind::Alias(names) => Arc::clone(&names[0]),
            ExpressionKind::Column(name) => Arc::clone(name.last()),
            ExpressionKind::Call(call)
                if let name @ ("window" | "session_window") = &*call.name.last().to_lowercase() =>
            {
                name.into()
            }
            ExpressionKind::Path(steps) if let Some(name) = last_name(steps) => Arc::clone(name),
            ExpressionKind::Cast { .. } if self.casts_a_column() => self.args[0].column_name(),
            _ => return None,
        })
    }

    fn casts_a_column(&self) -> bool {
        let mut inside = self;
        while let ExpressionKind::Cast { .. } = inside.kind {
            inside = &inside.args[0];
        }
        inside.is_column()
            || matches!(&inside.kind, ExpressionKind::Path(steps) if last_name(steps).is_some())
    }

    /// Whether it is a column, by its name or of a frame.
    pub fn is_column(&self) -> bool {
        matches!(self.kind, ExpressionKind::Column(_)) || self.as_frame_column().is_some()
    }
}

pub(super) fn write_name(
    f: &mut Formatter<'_>,
    kind: &ExpressionKind,
    args: &[Text<'_>],
) -> fmt::Result {
    use ExpressionKind::*;
    match kind {
        Column(name) => name.last().fmt(f),
        Literal(Value::Bytes(text), DataType::String) => String::from_utf8_lossy(text).fmt(f),
        Literal(
            value,
            of
            @ (DataType::Date | DataType::Timestamp | DataType::TimestampNtz | DataType::Time(_)),
        ) if !value.is_null() => {
            write!(
                f,
                "{} '{}'",
                literal_keyword(of),
                Expression::literal(value.datum(), of.clone())
            )
        }
        TypedLiteral(text, of) => write!(f, "{} '{text}'", literal_keyword(of)),
        Call(call) => write_call_name(f, call, args),
        Lambda(names) => {
            write!(f, "lambdafunction({}, {})", args[0], list(&vec![LAMBDA_VARIABLE; names.len()]))
        }
        Row => {
            let field = |(at, value): (usize, &Text<'_>)| match value.expression {
                named if named.is_column() || named.alias().is_some() => {
                    format!("{}, {}", named.column_name(), value.unaliased())
                }
                _ => format!("col{}, {value}", at + 1),
            };
            write!(f, "named_struct({})", list(&Vec::from_iter(args.iter().enumerate().map(field))))
        }
        Literal(value, of @ DataType::Decimal { .. }) if !value.is_null() => f.write_str(
            &like_big_decimal(Expression::literal(value.datum(), of.clone()).to_string()),
        ),
        Match { function: "ilike", .. } if args.len() == 2 => write!(f, "ilike({})", list(args)),
        Match { function, quantifier, .. } if args.len() > 2 => {
            write_quantified(f, function, *quantifier, args, false)
        }
        // The parser has turned `NOT LIKE ANY` into `NOT` of `LIKE ALL`.
        Not if let Match { function, quantifier, .. } = args[0].expression.kind
            && args[0].expression.args.len() > 2 =>
        {
            let operands = Vec::from_iter(args[0].expression.args.iter().map(Text::name_of));
            write_quantified(f, function, quantifier, &operands, true)
        }
        Path(steps) => match last_name(steps) {
            Some(name) => {
                write!(f, "variant_get({}, ${}) AS {name}", args[0], joined(steps.iter(), ""))
            }
            None => write!(f, "variant_get({}, ${})", args[0], joined(steps.iter(), "")),
        },
        Infix("||") => write!(f, "concat({})", list(args)),
        Match { function: "rlike", .. } => write!(f, "RLIKE({})", list(args)),
        Prefix("~") => write!(f, "~{}", args[0]),
        Compare(CompareOp::NotEq) => write!(f, "(NOT ({} = {}))", args[0], args[1]),
        And | Or => {
            let keyword = if matches!(kind, And) { "AND" } else { "OR" };
            write!(f, "{}{}", "(".repeat(args.len() - 1), args[0])?;
            args[1..].iter().try_for_each(|term| write!(f, " {keyword} {term})"))
        }
        Between => write!(f, "between({})", list(args)),
        Case { has_operand: true } => {
            f.write_str("CASE")?;
            write_branches(f, &args[1..], |value| format!("({} = {value})", args[0]))
        }
        ScalarSubquery(_) => f.write_str("scalarsubquery()"),
        Exists(_) => f.write_str("exists()"),
        InSubquery(_) => write!(f, "({} IN (listquery()))", list(args)),
        _ => write_expression(f, kind, args),
    }
}

fn write_quantified(
    f: &mut Formatter<'_>,
    function: &str,
    quantifier: Quantifier,
    args: &[Text<'_>],
    is_negated: bool,
) -> fmt::Result {
    let negation = if is_negated { "not" } else { "" };
    let quantifier = if (quantifier == Quantifier::Any) != is_negated { "any" } else { "all" };
    match function {
        "ilike" => write!(f, "{negation}like{quantifier}(lower({}))", args[0]),
        _ => write!(f, "{negation}like{quantifier}({})", args[0]),
    }
}

/// Java writes a decimal with an exponent if more than five zeros follow its point.
fn like_big_decimal(plain: String) -> String {
    let (sign, unsigned) = plain.split_at(usize::from(plain.starts_with('-')));
    let Some(fraction) =
        unsigned.strip_prefix("0.").filter(|it| it.len() > 6 && it.starts_with("000000"))
    else {
        return plain;
    };
    let zeros = fraction.bytes().take_while(|digit| *digit == b'0').count().min(fraction.len() - 1);
    let (first, rest) = fraction[zeros..].split_at(1);
    format!("{sign}{first}{}{rest}E-{}", if rest.is_empty() { "" } else { "." }, zeros + 1)
}

fn last_name(steps: &[PathStep]) -> Option<&Arc<str>> {
    steps.iter().rev().find_map(|step| match step {
        PathStep::Name(name) | PathStep::QuotedName(name) => Some(name),
        PathStep::Element(_) | PathStep::EachElement => None,
    })
}

fn literal_keyword(of: &DataType) -> String {
    if let DataType::Time(_) = of { "TIME".to_owned() } else { of.to_string().to_uppercase() }
}

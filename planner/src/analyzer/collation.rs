//! Which collation wins where strings meet.

use firesteel_functions::EvalMode;
use firesteel_functions::collation::{SharedCollation, Usage};
use firesteel_plan::logical::{Node, Plan};
use firesteel_plan::{ColumnId, Expr, Op};
use firesteel_types::{Collation, CollationRules, DataType, Error, Result, Value, with_stack};

use super::Analyzer;
use super::scope::Resolved;
use crate::unresolved::Expression;

/// How firmly a string holds to its collation, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// That of a literal, and of a string that is made from none.
    Default,
    /// That of a column, a variable, a subquery, and the cast of a string.
    Implicit,
    /// That of `COLLATE`.
    Explicit,
}

/// One for each string in the type of an expression.
type Claims<'e> = Vec<(&'e Collation, Strength)>;

fn is_collated(value: &Expr) -> bool {
    value.data_type.non_binary_collation().is_some()
}

/// The same value, which holds to its collations as a column does.
pub fn with_implicit_collations(value: Expr) -> Expr {
    if !value.data_type.has_collations() {
        return value;
    }
    let (data_type, span) = (value.data_type.clone(), value.span);
    Expr::new(Op::Cast(EvalMode::Ansi), [value], data_type).at(span)
}

impl Analyzer<'_> {
    /// Brings the strings at the same places in `operands` to one collation, which is indeterminate
    /// if the strongest disagree.
    pub(super) fn share_collations<'e>(
        &mut self,
        operands: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<()> {
        let mut operands = Vec::from_iter(operands);
        if !operands.iter().any(|operand| is_collated(operand)) {
            return Ok(());
        }
        operands.retain(|operand| !operand.data_type.collations().is_empty());
        let claims = Vec::from_iter(operands.iter().map(|operand| self.claims(operand)));
        // Types of different shapes have no common one, which the caller reports.
        if claims.iter().any(|own| own.len() != claims[0].len()) {
            return Ok(());
        }
        let winners = (0..claims[0].len()).map(|at| winner(claims.iter().map(|own| own[at])));
        let winners = winners.collect::<Result<Vec<_>>>()?;
        for operand in operands {
            let to = operand.data_type.map_collations(&|at, own| {
                if own.is_same_as(&winners[at]) { own } else { &winners[at] }.clone()
            });
            *operand = self.coerce(operand.clone(), &to);
        }
        Ok(())
    }

    /// Like `share_collations`, for the operands of `what`, which compares them.
    pub(super) fn share_determinate_collations(
        &mut self,
        operands: &mut [Expr],
        what: &str,
    ) -> Result<()> {
        require_determinate(operands, what)?;
        self.share_collations(&mut *operands)?;
        require_determinate(operands, what)
    }

    /// Brings those arguments of a built-in function to one collation that must have one.
    pub(super) fn collate_arguments(&mut self, function: &str, args: &mut [Expr]) -> Result<()> {
        if !args.iter().any(is_collated) {
            return Ok(());
        }
        match SharedCollation::of(function) {
            SharedCollation::None => Ok(()),
            SharedCollation::All => self.share_collations(args),
            SharedCollation::AllDeterminate => self.share_determinate_collations(args, function),
            SharedCollation::KeysAndValues => {
                self.share_collations(args.iter_mut().step_by(2))?;
                self.share_collations(args.iter_mut().skip(1).step_by(2))
            }
        }
    }

    /// In `map[key]`, only a literal takes the collation of the map's keys.
    pub(super) fn require_collations_of_keys(&self, map: &Expr, key: &Expr) -> Result<()> {
        let DataType::Map(wanted, _) = &map.data_type else { return Ok(()) };
        let mut pairs = wanted.collations().into_iter().zip(key.data_type.collations());
        if key.as_literal().is_some() || pairs.all(|(wanted, own)| wanted.is_same_as(own)) {
            return Ok(());
        }
        let (wanted, found) = (wanted.quoted(), key.data_type.quoted());
        let message = format!("The key of this map must be {wanted}, not {found}.");
        Err(Error::new(super::coerce::UNEXPECTED_TYPE, message))
    }

    /// The type of a literal or a cast, with the default collation where it names none.
    pub(super) fn with_default_collation(&self, data_type: &DataType) -> DataType {
        data_type.with_default_collation(&self.context.default_collation)
    }

    /// The result of a call with `count` arguments. Strings that it has made from nothing, or
    /// without regard to those that it was given, get the default collation.
    pub(super) fn under_default_collation(
        &mut self,
        function: &str,
        count: usize,
        result: Expr,
    ) -> Expr {
        if self.context.default_collation == Collation::Plain {
            return result;
        }
        let has_strings = |arg: &Expr| match arg.op {
            Op::Cast(_) => !arg.args[0].data_type.collations().is_empty(),
            _ => !arg.data_type.collations().is_empty(),
        };
        let is_made_anew = match Usage::of(function, count) {
            _ if matches!(function, "typeof" | "collation") => true,
            Usage::Ignores => !matches!(function, "left" | "ilike"),
            Usage::Inherits(_) | Usage::Searches(_) => {
                matches!(result.op, Op::Call(_)) && !result.args.iter().any(has_strings)
            }
            Usage::Moves | Usage::Compares => false,
        };
        let data_type = self.with_default_collation(&result.data_type);
        match result.op {
            _ if !is_made_anew => result,
            Op::Call(_) | Op::Literal(_) | Op::Cast(_) => Expr { data_type, ..result },
            _ => self.coerce(result, &data_type),
        }
    }

    fn claims<'e>(&self, expr: &'e Expr) -> Claims<'e> {
        let own = expr.data_type.collations();
        if own.is_empty() {
            return vec![];
        }
        let claim = |(collation, strength): (&'e Collation, Strength)| match collation {
            Collation::Indeterminate => (collation, Strength::Implicit),
            _ => (collation, strength),
        };
        let strengths = with_stack(|| self.strengths(expr, &own));
        own.into_iter().zip(strengths).map(claim).collect()
    }

    /// For each of `own`, which are the collations of `expr`.
    fn strengths(&self, expr: &Expr, own: &[&Collation]) -> Vec<Strength> {
        let all = |strength| vec![strength; own.len()];
        let sources: Vec<&Expr> = match &expr.op {
            // A literal of another collation than the default is the value of a variable.
            Op::Literal(_) | Op::Input(_) => {
                let strength =
                    |it: &&Collation| match [&Collation::Plain, &self.context.default_collation]
                        .contains(it)
                    {
                        true => Strength::Default,
                        false => Strength::Implicit,
                    };
                return own.iter().map(strength).collect();
            }
            Op::Cast(_) if expr.args[0].data_type.collations().is_empty() => {
                return all(Strength::Default);
            }
            Op::Column(id) => match self.sources_of_column(*id) {
                Some(sources) => sources,
                None => return all(Strength::Implicit),
            },
            Op::Cast(_) | Op::Subquery(_) | Op::Variable(_) => return all(Strength::Implicit),
            Op::Let(_) => vec![&expr.args[1]],
            Op::Call(call) if &*call.name == "collate" => return all(Strength::Explicit),
            Op::Call(call) if let Some(claims) = self.claims_of_parts(&call.name, &expr.args) => {
                return claims.into_iter().map(|(_, strength)| strength).collect();
            }
            _ => expr.args.iter().collect(),
        };
        let sources = Vec::from_iter(sources.into_iter().map(|source| self.claims(source)));
        let strength = |(at, collation): (usize, &&Collation)| {
            let related = sources.iter().flat_map(|claims| match claims.len() == own.len() {
                true => &claims[at..=at],
                false => &claims[..],
            });
            let same = related.filter(|(other, _)| other.is_same_as(collation));
            same.map(|(_, strength)| *strength).max().unwrap_or(Strength::Default)
        };
        own.iter().enumerate().map(strength).collect()
    }

    /// Of a call that makes a struct or takes a field of one, where each string keeps its own.
    fn claims_of_parts<'e>(&self, function: &str, args: &'e [Expr]) -> Option<Claims<'e>> {
        match (function, args) {
            ("named_struct", _) => {
                Some(args.iter().skip(1).step_by(2).flat_map(|arg| self.claims(arg)).collect())
            }
            ("$field", [record, position]) if let DataType::Struct(fields) = &record.data_type => {
                let position = position.as_literal()?.datum().as_i64() as usize;
                let before = fields[..position].iter().map(|it| it.data_type.collations().len());
                Some(self.claims(record).split_off(before.sum()))
            }
            _ => None,
        }
    }

    /// What a column stands for, if it is the held operand or the aggregate of this expression.
    pub(super) fn sources_of_column(&self, id: ColumnId) -> Option<Vec<&Expr>> {
        if let Some(((_, held), _)) = self.held_ids.iter().find(|(_, held)| **held == id) {
            return Some(vec![held]);
        }
        let mut calls = self.levels.iter().flat_map(|level| &level.aggregation.calls);
        calls.find(|call| call.id == id).map(|call| call.args.iter().collect())
    }

    /// The table function `collations`.
    pub(super) fn all_collations(&self, args: &[Expression]) -> Result<Resolved> {
        if !args.is_empty() {
            let message = "`collations` takes no arguments.";
            return Err(Error::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
        }
        let names = ["CATALOG", "SCHEMA"].into_iter().chain(CollationRules::DESCRIPTION);
        let columns = names.map(|name| self.new_attribute(name, DataType::String)).collect();
        let row = |rules: CollationRules| {
            let place = ["SYSTEM", "BUILTIN"].map(|name| Some(name.to_owned()));
            let cells = place.into_iter().chain(rules.description());
            cells.map(|it| Expr::literal(Value::new(it.as_deref()), DataType::String)).collect()
        };
        let rows = CollationRules::all().into_iter().map(row).collect();
        Ok(Resolved::unqualified(Plan::new(Node::Values { columns, rows })))
    }
}

fn winner<'e>(
    claims: impl Iterator<Item = (&'e Collation, Strength)> + Clone,
) -> Result<Collation> {
    let strongest = claims.clone().map(|(_, strength)| strength).max();
    let mut rivals = claims.filter(|(_, strength)| Some(*strength) == strongest).map(|it| it.0);
    let first = rivals.next().unwrap_or(&Collation::Plain);
    match rivals.find(|other| !other.is_same_as(first)) {
        None => Ok(first.clone()),
        Some(other) if strongest == Some(Strength::Explicit) => {
            let message = format!("COLLATE asks for both {first} and {other}. Choose one.");
            Err(Error::new("COLLATION_MISMATCH.EXPLICIT", message))
        }
        Some(_) => Ok(Collation::Indeterminate),
    }
}

fn require_determinate(operands: &[Expr], what: &str) -> Result<()> {
    let is_indeterminate = |operand: &Expr| {
        is_collated(operand) && operand.data_type.collations().contains(&&Collation::Indeterminate)
    };
    if !operands.iter().any(is_indeterminate) {
        return Ok(());
    }
    let message =
        format!("The strings of `{what}` come from several collations. Choose one with COLLATE.");
    Err(Error::new("INDETERMINATE_COLLATION_IN_EXPRESSION", message))
}

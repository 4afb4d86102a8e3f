//! Casts of arrays, maps and structs, item by item.

use firesteel_types::{DataType, Sequence, SequenceBuilder};

use super::{Cast, apply};
use crate::coercion::same_but_for_names;
use crate::typed::Output;
use crate::{Argument, EvalMode, Nulls, Overload};

impl Cast<'_> {
    pub(super) fn nested(self) -> Option<Overload> {
        if same_but_for_names(&self.from.data_type, self.to) {
            return Some(self.unchanged());
        }
        let part = |from: &DataType, to, mode| {
            Cast { from: &Argument::of(from.clone()), to, mode, ..self }.overload()
        };
        // The items of a sequence take these casts in turn.
        let casts: Vec<Overload> = match (&self.from.data_type, self.to) {
            (DataType::Array(from), DataType::Array(to)) => vec![part(from, to, self.mode)?],
            (DataType::Map(from_key, from_value), DataType::Map(to_key, to_value)) => {
                // A key cannot become NULL. `try_cast` takes none that would have to be parsed, and
                // gives up the whole map for one that overflows.
                let is_parsed = **from_key == DataType::String
                    && !matches!(**to_key, DataType::String | DataType::Binary);
                if self.mode == EvalMode::Try && is_parsed {
                    return None;
                }
                let key_mode = if self.mode == EvalMode::Try { EvalMode::Ansi } else { self.mode };
                let key =
                    part(from_key, to_key, key_mode).filter(|key| key.nulls == Nulls::Propagate);
                vec![key?, part(from_value, to_value, self.mode)?]
            }
            (DataType::Struct(from), DataType::Struct(to)) if from.len() == to.len() => {
                let pairs = from.iter().zip(to.iter());
                pairs
                    .map(|(from, to)| part(&from.data_type, &to.data_type, self.mode))
                    .collect::<Option<_>>()?
            }
            _ => return None,
        };
        let can_fail = casts.iter().any(|cast| cast.can_fail);
        let overload = self.rows(move |value, arena| {
            let (items, mut result) = (Sequence::new(value.as_bytes()), SequenceBuilder::default());
            for (index, cast) in (0..items.len()).zip(casts.iter().cycle()) {
                let item = items.get(index, cast.parameters[0].repr());
                result.push(apply(cast, item, arena)?, cast.result.repr());
            }
            result.finish().write(arena)
        });
        let overload = Overload { can_fail, ..overload };
        Some(if self.mode == EvalMode::Try {
            overload.failing_only_if_ansi(self.mode)
        } else {
            overload
        })
    }
}

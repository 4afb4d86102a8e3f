//! The runtime's hash function, as IR.

use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{InstBuilder, Value};
use firesteel_functions::RegType;
use firesteel_plan::{Bound, BoundOp};
use firesteel_runtime::hash::{MULTIPLIER, NULL_WORD, SEED, STRING_SALTS};

use crate::expr::Emitter;
use crate::ir::{Frequency, Ir};
use crate::services::Service;
use crate::value::{SqlVal, Val};

impl Emitter<'_> {
    /// The hash that the source's row carries, if it is that of `keys`. Hashing a shuffled string
    /// again would miss the cache.
    pub fn stored_hash<'k>(&mut self, keys: impl IntoIterator<Item = &'k Bound>) -> Option<Value> {
        let layout = self.program.source.layout.as_ref()?;
        let column = |key: &Bound| if let BoundOp::Column(id) = key.op { Some(id) } else { None };
        let is_same =
            keys.into_iter().map(column).eq(layout.key_fields().map(|it| Some(it.slot.id)));
        let (row, offset) = self.source_row.zip(layout.hash_offset).filter(|_| is_same)?;
        Some(self.ir.load(I64, row, offset))
    }
}

impl Ir<'_> {
    pub fn hash(&mut self, keys: &[SqlVal]) -> Value {
        let mut hash = self.int(SEED as i64);
        for key in keys {
            let (word, null_word) = (self.word_of(key.val), self.int(NULL_WORD as i64));
            let word = key.null.map_or(word, |null| self.ins().select(null, null_word, word));
            let (mixed, multiplier) = (self.ins().bxor(hash, word), self.int(MULTIPLIER as i64));
            hash = self.fold_product(mixed, multiplier);
        }
        hash
    }

    pub fn partition_of(&mut self, hash: Value, partitions: usize) -> Value {
        let low = self.ins().band_imm_s(hash, 0xffff);
        let scaled = self.ins().imul_imm_s(low, partitions as i64);
        self.ins().ushr_imm_s(scaled, 16)
    }

    /// A hash that `partition_of` maps to `partition`.
    pub fn leading_to(&mut self, partition: Val, partitions: usize) -> Value {
        let partition = self.convert(partition, RegType::Int).bits;
        let (scaled, count) = (self.ins().ishl_imm_s(partition, 16), self.int(partitions as i64));
        let rounded_up = self.ins().iadd_imm_s(scaled, partitions as i64 - 1);
        self.ins().udiv(rounded_up, count)
    }

    fn fold_product(&mut self, a: Value, b: Value) -> Value {
        let (a, b) = (self.ins().uextend(I128, a), self.ins().uextend(I128, b));
        let product = self.ins().imul(a, b);
        let (low, high) = self.ins().isplit(product);
        self.ins().bxor(low, high)
    }

    fn word_of(&mut self, key: Val) -> Value {
        match key.reg_type {
            RegType::Flag | RegType::Int => self.convert(key, RegType::Int).bits,
            RegType::F32 | RegType::F64 => self.float_bits(key),
            RegType::Wide => {
                let (low, high) = self.ins().isplit(key.bits);
                let sign = self.ins().sshr_imm_s(low, 63);
                let beyond_64_bits = self.ins().isub(high, sign);
                let scrambled = self.ins().imul_imm_s(beyond_64_bits, MULTIPLIER as i64);
                self.ins().bxor(low, scrambled)
            }
            RegType::Bytes => {
                let short = |ir: &mut Self, words: &[Value]| {
                    let [first, last] =
                        [0, 1].map(|at| ir.ins().bxor_imm_s(words[at], STRING_SALTS[at] as i64));
                    let folded = ir.fold_product(first, last);
                    ir.ins().iadd(folded, key.length)
                };
                let long = |ir: &mut Self| {
                    ir.call(Service::HashString, &[key.bits, key.length], Frequency::EachRow)
                };
                self.by_length(&[key.bits], key.length, short, long)
            }
        }
    }
}

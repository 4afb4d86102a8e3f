//! AES. A ciphertext starts with its initialization vector, if its mode has one.

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::consts::{U12, U16};
use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, BlockSizeUser,
    KeyInit, KeyIvInit,
};
use aes::{Aes128, Aes192, Aes256};
use aes_gcm::AesGcm;
use aes_gcm::aead::{Aead, Payload};
use firesteel_types::DataType::{Binary, String};
use firesteel_types::{Datum, Error, Result};

use crate::typed::Output;
use crate::{EvalMode, Function, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["aes_encrypt"])
            .doc(
                "aes_encrypt(input, key[, mode[, padding[, iv[, aad]]]]): the input encrypted in \
                 the mode GCM, CBC or ECB.",
            )
            .example(
                "hex(aes_encrypt('a', '000011112222333344445555', 'GCM', 'NONE', \
                 unhex(repeat('01', 12))))",
                "01010101010101010101010175982F282CF92FC19D9B12711C1A237C64",
            )
            .scalar(2..=6, bind_encryption),
        Function::named(&["aes_decrypt"])
            .doc("aes_decrypt(input, key[, mode[, padding[, aad]]]): the reverse of `aes_encrypt`.")
            .example(
                "aes_decrypt(aes_encrypt('flint', repeat('k', 16), 'CBC'), repeat('k', 16), 'CBC')",
                "flint",
            )
            .scalar(2..=5, bind_decryption),
        Function::named(&["try_aes_decrypt"])
            .doc("Like `aes_decrypt`, but NULL if the input cannot be decrypted.")
            .example(
                "try_aes_decrypt(aes_encrypt('flint', repeat('k', 16)), repeat('x', 16)) IS NULL",
                "true",
            )
            .scalar(2..=5, |call| Ok(bind_decryption(call)?.failing_only_if_ansi(EvalMode::Try))),
    ]
}

fn bind_encryption(call: &Request<'_>) -> Result<Overload> {
    let parameters = call.accept_all(&[Binary, Binary, String, String, Binary, Binary])?;
    let constant = |index: usize| Some(call.args.get(index)?.constant.as_ref()?.datum().as_bytes());
    // Rows with equal inputs must not share a random vector. Constants may, as they do in Spark.
    let deterministic = constant(2).is_some_and(|mode: &[u8]| mode.eq_ignore_ascii_case(b"ECB"))
        || call.args.len() > 4 && constant(4) != Some(&[])
        || call.args.iter().all(|arg| arg.constant.is_some());
    let overload = Overload::rows(parameters, Binary, |args, arena| encrypt(args).write(arena));
    Ok(Overload { deterministic, ..overload })
}

fn bind_decryption(call: &Request<'_>) -> Result<Overload> {
    let parameters = call.accept_all(&[Binary, Binary, String, String, Binary])?;
    Ok(Overload::rows(parameters, Binary, |args, arena| decrypt(args).write(arena)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Ecb,
    Cbc,
    Gcm,
}

impl Mode {
    fn of(args: &[Datum<'_>]) -> Result<Self> {
        let word = |index: usize, default: &'static str| {
            args.get(index).map_or(Ok(default), |word| word.as_str()).map(str::to_ascii_uppercase)
        };
        match (word(2, "GCM")?.as_str(), word(3, "DEFAULT")?.as_str()) {
            ("ECB", "DEFAULT" | "PKCS") => Ok(Self::Ecb),
            ("CBC", "DEFAULT" | "PKCS") => Ok(Self::Cbc),
            ("GCM", "DEFAULT" | "NONE") => Ok(Self::Gcm),
            (mode, padding) => Err(Error::new(
                "UNSUPPORTED_FEATURE.AES_MODE",
                format!("AES has no mode '{mode}' with the padding '{padding}'."),
            )),
        }
    }

    fn vector_length(self) -> usize {
        match self {
            Self::Ecb => 0,
            Self::Cbc => 16,
            Self::Gcm => 12,
        }
    }
}

fn optional<'a>(args: &[Datum<'a>], index: usize) -> &'a [u8] {
    args.get(index).map_or(&[], |bytes| bytes.as_bytes())
}

fn encrypt(args: &[Datum<'_>]) -> Result<Vec<u8>> {
    let (mode, mut vector) = (Mode::of(args)?, optional(args, 4).to_vec());
    let (given, wanted) = (vector.len(), mode.vector_length());
    if given == 0 {
        vector.resize(wanted, 0);
        getrandom::fill(&mut vector).map_err(Error::internal)?;
    } else if mode == Mode::Ecb {
        let message = "The mode ECB takes no initialization vector.";
        return Err(Error::new("UNSUPPORTED_FEATURE.AES_MODE_IV", message));
    } else if given != wanted {
        let message = format!("The initialization vector must have {wanted} bytes, not {given}.");
        return Err(Error::new("INVALID_PARAMETER_VALUE.AES_IV_LENGTH", message));
    }
    let payload = Payload { msg: args[0].as_bytes(), aad: optional(args, 5) };
    let encrypted =
        Job { encrypts: true, mode, key: args[1].as_bytes(), vector: &vector, payload }.run()?;
    Ok([vector, encrypted].concat())
}

fn decrypt(args: &[Datum<'_>]) -> Result<Vec<u8>> {
    let (mode, input) = (Mode::of(args)?, args[0].as_bytes());
    let (vector, msg) = input.split_at(mode.vector_length().min(input.len()));
    let payload = Payload { msg, aad: optional(args, 4) };
    Job { encrypts: false, mode, key: args[1].as_bytes(), vector, payload }.run()
}

struct Job<'a> {
    encrypts: bool,
    mode: Mode,
    key: &'a [u8],
    vector: &'a [u8],
    payload: Payload<'a, 'a>,
}

impl Job<'_> {
    fn run(self) -> Result<Vec<u8>> {
        if self.mode != Mode::Gcm && !self.payload.aad.is_empty() {
            let message = "Only the mode GCM takes additional authenticated data.";
            return Err(Error::new("UNSUPPORTED_FEATURE.AES_MODE_AAD", message));
        }
        let output = match self.key.len() {
            16 => self.with_cipher::<Aes128>(),
            24 => self.with_cipher::<Aes192>(),
            32 => self.with_cipher::<Aes256>(),
            length => {
                let message = format!("An AES key has 16, 24 or 32 bytes, not {length}.");
                return Err(Error::new("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH", message));
            }
        };
        output.ok_or_else(|| {
            let message = "The input is damaged, or was encrypted with another key or mode.";
            Error::new("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR", message)
        })
    }

    fn with_cipher<C>(self) -> Option<Vec<u8>>
    where
        C: KeyInit + BlockCipherEncrypt + BlockCipherDecrypt + BlockSizeUser<BlockSize = U16>,
    {
        let Self { encrypts, mode, key, vector, payload } = self;
        let input = payload.msg;
        match mode {
            Mode::Gcm => {
                let (cipher, nonce) =
                    (AesGcm::<C, U12>::new_from_slice(key).ok()?, vector.try_into().ok()?);
                if encrypts {
                    cipher.encrypt(nonce, payload)
                } else {
                    cipher.decrypt(nonce, payload)
                }
                .ok()
            }
            _ if !encrypts && input.is_empty() => {
                (vector.len() == mode.vector_length()).then(Vec::new)
            }
            Mode::Cbc if encrypts => Some(
                cbc::Encryptor::<C>::new_from_slices(key, vector)
                    .ok()?
                    .encrypt_padded_vec::<Pkcs7>(input),
            ),
            Mode::Cbc => cbc::Decryptor::<C>::new_from_slices(key, vector)
                .ok()?
                .decrypt_padded_vec::<Pkcs7>(input)
                .ok(),
            Mode::Ecb if encrypts => Some(
                ecb::Encryptor::<C>::new_from_slice(key).ok()?.encrypt_padded_vec::<Pkcs7>(input),
            ),
            Mode::Ecb => ecb::Decryptor::<C>::new_from_slice(key)
                .ok()?
                .decrypt_padded_vec::<Pkcs7>(input)
                .ok(),
        }
    }
}

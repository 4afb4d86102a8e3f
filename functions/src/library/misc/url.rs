//! URLs, by the rules of `java.net.URI` (RFC 2396) and of HTML forms.

use std::fmt::Write;
use std::net::Ipv6Addr;

use data_encoding::HEXLOWER_PERMISSIVE;
use firesteel_types::{DataType, Datum, Error, Result};

use crate::library::regexp::Regex;
use crate::library::shorthands::text;
use crate::typed::Output;
use crate::{EvalMode, Function, Nulls, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["parse_url"])
            .doc(
                "parse_url(url, part[, key]): the PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, \
                 QUERY (or one key of it), FILE or REF.",
            )
            .example("parse_url('https://ann@example.org:8080/a?b=1', 'HOST')", "example.org")
            .example("parse_url('https://example.org/a?b=1&c=2', 'QUERY', 'c')", "2")
            .scalar(2..=3, |call| parse_url(call, call.mode)),
        Function::named(&["try_parse_url"])
            .doc("Like `parse_url`, but NULL for a URL that is not valid.")
            .example("try_parse_url('https://example.org/a b', 'PATH') IS NULL", "true")
            .scalar(2..=3, |call| parse_url(call, EvalMode::Try)),
        Function::named(&["url_encode"])
            .doc("The string escaped as a value of an HTML form.")
            .example("url_encode('a b&é')", "a+b%26%C3%A9")
            .body(encode),
        Function::named(&["url_decode"])
            .doc("The reverse of `url_encode`.")
            .example("url_decode('a+b%26%C3%A9')", "a b&é")
            .body(decode),
        Function::named(&["try_url_decode"])
            .doc("Like `url_decode`, but NULL if an escape is malformed.")
            .example("try_url_decode('100%') IS NULL", "true")
            .body(|encoded: &str| decode(encoded).ok()),
    ]
}

/// Whether a form leaves the byte as it is.
pub(in crate::library) fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"*-._".contains(&byte)
}

fn encode(plain: &str) -> String {
    let mut encoded = String::with_capacity(plain.len());
    for byte in plain.bytes() {
        match byte {
            b' ' => encoded.push('+'),
            _ if is_unreserved(byte) => encoded.push(byte.into()),
            _ => _ = write!(encoded, "%{byte:02X}"),
        }
    }
    encoded
}

fn decode(encoded: &str) -> Result<String> {
    let unplus = |byte: u8| if byte == b'+' { b' ' } else { byte };
    let mut pieces = encoded.split('%');
    let mut plain: Vec<u8> = pieces.next().unwrap_or_default().bytes().map(unplus).collect();
    for piece in pieces {
        plain.push(escaped_byte(piece).ok_or_else(|| {
            let message = format!("In '{encoded}', a `%` lacks its two hexadecimal digits.");
            Error::new("CANNOT_DECODE_URL", message)
        })?);
        plain.extend(piece.bytes().skip(2).map(unplus));
    }
    Ok(String::from_utf8_lossy(&plain).into_owned())
}

/// The byte that the first two characters after a `%` stand for.
pub(in crate::library) fn escaped_byte(after: &str) -> Option<u8> {
    let mut byte = [0];
    HEXLOWER_PERMISSIVE.decode_mut(after.as_bytes().get(..2)?, &mut byte).ok().map(|_| byte[0])
}

fn parse_url(call: &Request<'_>, mode: EvalMode) -> Result<Overload> {
    call.require_strings(0..3)?;
    let parameters = call.accept_all(&[const { DataType::String }; 3])?;
    let overload = Overload::rows(parameters, DataType::String, move |args, arena| {
        let (whole, part) = (text(args[0], arena), args[1].as_bytes());
        if args.len() == 3 && part != b"QUERY" {
            return Ok(Datum::Null);
        }
        let url = match Url::parse(whole) {
            Some(url) => url,
            None if mode != EvalMode::Ansi => return Ok(Datum::Null),
            None => {
                return Err(Error::new("INVALID_URL", format!("'{whole}' is not a valid URL.")));
            }
        };
        if let (Some(key), Some(query)) = (args.get(2), url.query) {
            let pair = Regex::cached(&format!("(&|^){}=([^&]*)", text(*key, arena)))?;
            let found = pair.matches(query, true).next().transpose()?;
            return Ok(found.and_then(|found| found.group(2)).into());
        }
        Ok(match (part, url.path, url.query) {
            (b"FILE", Some(path), Some(query)) => return format!("{path}?{query}").write(arena),
            (b"FILE" | b"PATH", path, _) => path,
            (b"QUERY", _, query) => query,
            (b"PROTOCOL", ..) => url.scheme,
            (b"AUTHORITY", ..) => url.authority,
            (b"USERINFO", ..) => url.user,
            (b"HOST", ..) => url.host,
            (b"REF", ..) => url.fragment,
            _ => None,
        }
        .into())
    });
    let can_fail = mode == EvalMode::Ansi || call.args.len() == 3;
    Ok(Overload { can_fail, ..overload.with_nulls(Nulls::PropagateOrNull) })
}

#[derive(Default)]
struct Url<'a> {
    scheme: Option<&'a str>,
    authority: Option<&'a str>,
    user: Option<&'a str>,
    host: Option<&'a str>,
    path: Option<&'a str>,
    query: Option<&'a str>,
    fragment: Option<&'a str>,
}

const RESERVED: &str = ";/?:@&=+$,[]";

impl<'a> Url<'a> {
    fn parse(whole: &'a str) -> Option<Self> {
        let (mut rest, fragment) = cut(whole, '#');
        let mut url = Self { fragment, ..Self::default() };
        require(fragment.is_none_or(|fragment| consists_of(fragment, RESERVED)))?;
        if let Some((scheme, after)) = rest.split_once(':')
            && !scheme.contains(['/', '?'])
        {
            require(scheme.starts_with(|first: char| first.is_ascii_alphabetic()))?;
            require(scheme.chars().all(|one| one.is_ascii_alphanumeric() || "+-.".contains(one)))?;
            (url.scheme, rest) = (Some(scheme), after);
            if !rest.starts_with('/') {
                return (!rest.is_empty() && consists_of(rest, RESERVED)).then_some(url);
            }
        }
        (rest, url.query) = cut(rest, '?');
        if let Some(after) = rest.strip_prefix("//") {
            let (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            require(!after.is_empty() || url.query.is_some() || fragment.is_some())?;
            match server(authority) {
                Some((user, host)) => (url.user, url.host) = (user, Some(host)),
                None => require(consists_of(authority, "$,;:@&=+"))?,
            }
            (url.authority, rest) = (Some(authority).filter(|text| !text.is_empty()), path);
        }
        require(consists_of(rest, ":@&=+$,;/"))?;
        require(url.query.is_none_or(|query| consists_of(query, RESERVED)))?;
        Some(Self { path: Some(rest), ..url })
    }
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

fn cut(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// Whether `text` has only escapes, the characters that need none anywhere, and those in `extra`.
fn consists_of(text: &str, extra: &str) -> bool {
    text.char_indices().all(|(at, one)| match one {
        '%' => escaped_byte(&text[at + 1..]).is_some(),
        _ if one.is_ascii() => {
            one.is_ascii_alphanumeric() || "_-!.~'()*".contains(one) || extra.contains(one)
        }
        _ => !one.is_control() && !one.is_whitespace(),
    })
}

/// The user and the host, if the authority has the form `[user@]host[:port]`.
fn server(authority: &str) -> Option<(Option<&str>, &str)> {
    let (user, rest) =
        authority.split_once('@').map_or((None, authority), |(user, rest)| (Some(user), rest));
    require(user.is_none_or(|user| consists_of(user, ";:&=+$,")))?;
    let end = match rest.strip_prefix('[') {
        Some(inside) => {
            let inside = inside.split_once(']')?.0;
            cut(inside, '%').0.parse::<Ipv6Addr>().ok().map(|_| inside.len() + 2)?
        }
        None => Some(cut(rest, ':').0).filter(|host| is_host(host))?.len(),
    };
    let (host, after) = rest.split_at(end);
    let is_port = |port: &str| port.is_empty() || is_number(port, i32::MAX);
    require(after.is_empty() || after.strip_prefix(':').is_some_and(is_port)).map(|()| (user, host))
}

fn is_number(text: &str, max: i32) -> bool {
    text.bytes().all(|digit| digit.is_ascii_digit())
        && text.parse().is_ok_and(|value: i32| value <= max)
}

fn is_host(host: &str) -> bool {
    if host.split('.').all(|part| is_number(part, 255)) && host.split('.').count() == 4 {
        return true;
    }
    let name = host.strip_suffix('.').unwrap_or(host);
    let is_label = |label: &str| {
        label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            && !label.is_empty()
            && label.trim_matches('-') == label
    };
    let starts_with_letter =
        |label: &str| label.starts_with(|first: char| first.is_ascii_alphabetic());
    name.split('.').all(is_label)
        && name.rsplit_once('.').is_none_or(|(_, last)| starts_with_letter(last))
}

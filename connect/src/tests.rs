//! Messages that no client would send.

use std::sync::Arc;

use bytes::Bytes;
use firesteel_engine::{Engine, EngineOptions, Session};
use firesteel_types::{CancelToken, Result, Settings};
use prost::Message;

use crate::artifacts::Upload;
use crate::protocol::*;
use crate::python::Interpreter;
use crate::session::ClientSession;
use crate::translate::Translator;

fn session() -> ClientSession {
    let options = EngineOptions {
        threads: Some(1),
        memory_limit: None,
        network: None,
        settings: Settings::default(),
        allows_scripts: false,
    };
    let engine = Session::new(Engine::start(options).unwrap());
    ClientSession::new("", engine, &Interpreter::new("false", vec![]), None, CancelToken::default())
}

fn relation(kind: RelationKind) -> Bytes {
    Relation { common: None, kind: Some(kind) }.encode_to_vec().into()
}

fn expression(kind: ExpressionKind) -> Bytes {
    Expression { kind: Some(kind) }.encode_to_vec().into()
}

fn call(name: &str, arguments: Vec<Bytes>) -> Bytes {
    expression(ExpressionKind::UnresolvedFunction(Function {
        function_name: name.into(),
        arguments,
        is_distinct: false,
    }))
}

fn id() -> Bytes {
    expression(ExpressionKind::UnresolvedAttribute(Attribute {
        unparsed_identifier: "id".into(),
        plan_id: None,
    }))
}

fn numbers() -> Bytes {
    relation(RelationKind::Range(Range { start: 0, end: 3, step: 1, num_partitions: None }))
}

fn select(input: Bytes, expressions: Vec<Bytes>) -> Bytes {
    relation(RelationKind::Project(Project { input, expressions }))
}

/// One that has most kinds of nested messages.
fn varied_plan() -> Bytes {
    let decimal = DecimalLiteral { value: "1.5".into(), precision: None, scale: None };
    let literal =
        expression(ExpressionKind::Literal(Literal { kind: Some(LiteralKind::Decimal(decimal)) }));
    let to = Some(CastTarget::Type(DataType {
        kind: Some(TypeKind::Decimal(DecimalType { scale: Some(1), precision: Some(9) })),
    }));
    let cast = expression(ExpressionKind::Cast(Cast {
        expr: call("+", vec![id(), literal]),
        to,
        eval_mode: 0,
    }));
    let order = vec![SortOrder { child: id(), direction: 2, null_ordering: 1 }];
    let window = Window {
        window_function: call("sum", vec![cast]),
        partition_spec: vec![],
        order_spec: order.clone(),
        frame_spec: None,
    };
    let joined = Join {
        left: numbers(),
        right: numbers(),
        join_type: 1,
        using_columns: vec!["id".into()],
        ..Join::default()
    };
    let sorted = Sort { input: relation(RelationKind::Join(joined)), order, is_global: true };
    select(relation(RelationKind::Sort(sorted)), vec![expression(ExpressionKind::Window(window))])
}

fn translate(session: &ClientSession, plan: &Bytes) -> Result<usize> {
    Translator::root(session, plan).map(|node| node.frame.fields().len())
}

#[test]
fn a_damaged_plan_is_an_error_and_never_a_panic() {
    let (session, plan, mut random) = (session(), varied_plan(), fastrand::Rng::with_seed(7));
    assert_eq!(translate(&session, &plan).unwrap(), 1);
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut damaged = plan.to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..damaged.len());
            damaged[at] =
                if random.bool() { random.u8(..) } else { damaged[at] ^ (1 << random.u8(..8)) };
        }
        if let Err(error) = translate(&session, &damaged.into()) {
            assert_ne!(error.class(), "INTERNAL_ERROR", "{error}");
            refused += 1;
        }
    }
    assert!(refused > 10_000);
}

#[test]
fn a_plan_that_is_too_deep_is_refused() {
    let steps = (0..12_000)
        .fold(numbers(), |input, _| relation(RelationKind::Limit(Limit { input, limit: 1 })));
    let column = (0..12_000).fold(id(), |value, _| call("abs", vec![value]));
    for plan in [steps, select(numbers(), vec![column])] {
        assert_eq!(
            translate(&session(), &plan).unwrap_err().class(),
            "FAILED_TO_PARSE_TOO_COMPLEX"
        );
    }
}

#[test]
fn an_artifact_stays_in_its_folder() {
    let session = session();
    let upload = |name: &str| {
        let data = Some(Box::new(ArtifactChunk { data: Bytes::new(), crc: 0 }));
        let first =
            ChunkedArtifact { name: name.into(), initial_chunk: data, ..Default::default() };
        Upload::new(Arc::clone(&session.artifacts)).receive(ArtifactPayload::BeginChunk(first))
    };
    upload("files/a").unwrap();
    for name in ["../a", "/a", "files/../../a", "files/..", "files", "other/a"] {
        assert_eq!(upload(name).unwrap_err().class(), "INVALID_ARTIFACT_PATH", "{name}");
    }
}

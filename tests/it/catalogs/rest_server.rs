//! A REST catalog in memory. It lists one item on each page.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::http::{Request, Response, Server, unescaped};

type Namespace = Vec<String>;

pub struct Catalog {
    warehouse: String,
    namespaces: BTreeSet<Namespace>,
    /// What a request to load each gets.
    tables: BTreeMap<(Namespace, String), Json>,
    commits: usize,
    /// The answer to `/v1/config`.
    pub config: Json,
    /// More fields for each answer about a table.
    pub handed_out: Json,
}

/// It has the namespace `db`. `answer` gets each request first.
pub fn serve(
    warehouse: &str,
    mut answer: impl FnMut(&mut Catalog, &Request) -> Response + Send + 'static,
) -> Server {
    let mut catalog = Catalog {
        warehouse: warehouse.to_owned(),
        namespaces: BTreeSet::from([vec!["db".to_owned()]]),
        tables: BTreeMap::new(),
        commits: 0,
        config: json!({"defaults": {}, "overrides": {"prefix": "main"}}),
        handed_out: json!({}),
    };
    Server::start(move |request| answer(&mut catalog, request))
}

pub fn refusal(status: u16, exception: &str, message: &str) -> Response {
    Response::json(
        status,
        json!({"error": {"code": status, "type": exception, "message": message}}),
    )
}

pub fn is_commit(request: &Request) -> bool {
    request.json()["updates"].is_array()
}

fn levels(text: &str) -> Namespace {
    text.split('\x1f').map(String::from).collect()
}

fn table_key(identifier: &Json) -> (Namespace, String) {
    let namespace = serde_json::from_value(identifier["namespace"].clone()).unwrap();
    (namespace, identifier["name"].as_str().unwrap().to_owned())
}

fn page(request: &Request, field: &str, items: Vec<Json>) -> Response {
    let at = request.query["pageToken"].strip_prefix("page &").map_or(0, |it| it.parse().unwrap());
    let next = (at + 1 < items.len()).then(|| format!("page &{}", at + 1));
    Response::json(200, json!({field: Vec::from_iter(items.get(at)), "next-page-token": next}))
}

fn holds(requirement: &Json, metadata: &Json) -> bool {
    let same = |key: &str, own_key: &str| requirement[key] == metadata[own_key];
    match requirement["type"].as_str().unwrap() {
        "assert-create" => metadata.is_null(),
        "assert-table-uuid" => same("uuid", "table-uuid"),
        "assert-ref-snapshot-id" => {
            let name = requirement["ref"].as_str().unwrap();
            requirement["snapshot-id"] == metadata["refs"][name]["snapshot-id"]
        }
        "assert-last-assigned-field-id" => same("last-assigned-field-id", "last-column-id"),
        "assert-last-assigned-partition-id" => {
            same("last-assigned-partition-id", "last-partition-id")
        }
        "assert-current-schema-id" => same("current-schema-id", "current-schema-id"),
        "assert-default-spec-id" => same("default-spec-id", "default-spec-id"),
        "assert-default-sort-order-id" => same("default-sort-order-id", "default-sort-order-id"),
        other => panic!("the protocol has no {other}"),
    }
}

fn blank_metadata() -> Json {
    json!({
        "format-version": 2, "last-sequence-number": 0, "last-updated-ms": 0, "last-column-id": 0,
        "last-partition-id": 999, "schemas": [], "partition-specs": [], "sort-orders": [],
        "snapshots": [], "refs": {}, "properties": {},
    })
}

/// As much as tables without partitions and nested columns need.
fn apply(update: &Json, metadata: &mut Json) {
    let mut add =
        |list: &str, item: &Json| metadata[list].as_array_mut().unwrap().push(item.clone());
    // -1 stands for the one that was added last.
    let chosen = |metadata: &Json, list: &str, key: &str, own_key: &str| match &update[key] {
        id if *id == -1 => metadata[list].as_array().unwrap().last().unwrap()[own_key].clone(),
        id => id.clone(),
    };
    match update["action"].as_str().unwrap() {
        "assign-uuid" => metadata["table-uuid"] = update["uuid"].clone(),
        "upgrade-format-version" => metadata["format-version"] = update["format-version"].clone(),
        "set-location" => metadata["location"] = update["location"].clone(),
        "add-schema" => {
            add("schemas", &update["schema"]);
            let ids = update["schema"]["fields"].as_array().unwrap().iter();
            metadata["last-column-id"] = ids.filter_map(|it| it["id"].as_i64()).max().into();
        }
        "add-spec" => add("partition-specs", &update["spec"]),
        "add-sort-order" => add("sort-orders", &update["sort-order"]),
        "add-snapshot" => {
            add("snapshots", &update["snapshot"]);
            metadata["last-sequence-number"] = update["snapshot"]["sequence-number"].clone();
        }
        "set-current-schema" => {
            metadata["current-schema-id"] = chosen(metadata, "schemas", "schema-id", "schema-id");
        }
        "set-default-spec" => {
            metadata["default-spec-id"] = chosen(metadata, "partition-specs", "spec-id", "spec-id");
        }
        "set-default-sort-order" => {
            let id = chosen(metadata, "sort-orders", "sort-order-id", "order-id");
            metadata["default-sort-order-id"] = id;
        }
        "set-snapshot-ref" => {
            assert_eq!(update["ref-name"], "main");
            metadata["refs"]["main"] =
                json!({"type": "branch", "snapshot-id": update["snapshot-id"]});
            metadata["current-snapshot-id"] = update["snapshot-id"].clone();
        }
        "set-properties" => {
            let updates = update["updates"].as_object().unwrap().clone();
            metadata["properties"].as_object_mut().unwrap().extend(updates);
        }
        other => panic!("this catalog lacks {other}"),
    }
}

impl Catalog {
    pub fn answer(&mut self, request: &Request) -> Response {
        if request.path == "/v1/config" {
            return Response::json(200, self.config.clone());
        }
        let Some(path) = request.path.strip_prefix("/v1/main/") else {
            return refusal(400, "BadRequestException", "the prefix is main");
        };
        let (path, body) = (Vec::from_iter(path.split('/').map(unescaped)), request.json());
        match (&*request.method, &Vec::from_iter(path.iter().map(String::as_str))[..]) {
            ("GET", ["namespaces"]) => {
                let parent = request.query.get("parent").map_or(Vec::new(), |it| levels(it));
                let children = self.namespaces.iter().filter(|it| it[..it.len() - 1] == parent);
                page(request, "namespaces", children.map(|it| json!(it)).collect())
            }
            ("POST", ["namespaces"]) => {
                match self
                    .namespaces
                    .insert(serde_json::from_value(body["namespace"].clone()).unwrap())
                {
                    true => Response::json(200, body),
                    false => refusal(409, "AlreadyExistsException", "it exists"),
                }
            }
            ("POST", ["tables", "rename"]) => {
                let table = self.tables.remove(&table_key(&body["source"])).unwrap();
                self.tables.insert(table_key(&body["destination"]), table);
                Response::new(204, "")
            }
            (_, ["namespaces", name, rest @ ..]) if self.namespaces.contains(&levels(name)) => {
                self.answer_in(levels(name), rest, request)
            }
            _ => refusal(404, "NoSuchNamespaceException", "there is none"),
        }
    }

    fn answer_in(&mut self, namespace: Namespace, path: &[&str], request: &Request) -> Response {
        let tables = self.tables.keys().filter(|(of_table, _)| *of_table == namespace);
        let tables =
            Vec::from_iter(tables.map(|(_, it)| json!({"namespace": namespace, "name": it})));
        let key = (namespace.clone(), path.last().unwrap_or(&"").to_string());
        match (&*request.method, path) {
            ("GET", []) => Response::json(200, json!({"namespace": namespace, "properties": {}})),
            ("DELETE", []) if tables.is_empty() => {
                self.namespaces.remove(&namespace);
                Response::new(204, "")
            }
            ("POST", ["properties"]) => Response::json(200, json!({"updated": [], "removed": []})),
            ("DELETE", []) => refusal(409, "NamespaceNotEmptyException", "it has tables"),
            ("GET", ["tables"]) => page(request, "identifiers", tables),
            ("POST", ["tables"]) => self.stage(&request.json()),
            ("POST", ["tables", _]) => self.commit(key, &request.json()),
            ("GET", ["tables", _]) if self.tables.contains_key(&key) => {
                self.describe(self.tables[&key].clone())
            }
            ("DELETE", ["tables", _]) if self.tables.remove(&key).is_some() => {
                Response::new(204, "")
            }
            _ => refusal(404, "NoSuchTableException", "there is none"),
        }
    }

    fn describe(&self, mut table: Json) -> Response {
        table.as_object_mut().unwrap().extend(self.handed_out.as_object().unwrap().clone());
        Response::json(200, table)
    }

    fn stage(&self, request: &Json) -> Response {
        assert_eq!(request["stage-create"], true);
        let (mut metadata, mut schema) = (blank_metadata(), request["schema"].clone());
        schema["schema-id"] = 0.into();
        let location = format!("{}/{:x}", self.warehouse, fastrand::u64(..));
        for update in [
            json!({"action": "assign-uuid", "uuid": "8d2f7a3c-61b4-4e0a-9c55-0f3e2b1a7d64"}),
            json!({"action": "set-location", "location": location}),
            json!({"action": "add-schema", "schema": schema}),
            json!({"action": "set-current-schema", "schema-id": -1}),
            json!({"action": "add-spec", "spec": {"spec-id": 0, "fields": []}}),
            json!({"action": "set-default-spec", "spec-id": -1}),
            json!({"action": "add-sort-order", "sort-order": {"order-id": 0, "fields": []}}),
            json!({"action": "set-default-sort-order", "sort-order-id": -1}),
            json!({"action": "set-properties", "updates": request["properties"]}),
        ] {
            apply(&update, &mut metadata);
        }
        self.describe(json!({"metadata": metadata}))
    }

    fn commit(&mut self, key: (Namespace, String), request: &Json) -> Response {
        let mut metadata = self.tables.get(&key).map_or(Json::Null, |it| it["metadata"].clone());
        if !request["requirements"].as_array().unwrap().iter().all(|it| holds(it, &metadata)) {
            return refusal(409, "CommitFailedException", "a requirement has failed");
        }
        if metadata.is_null() {
            metadata = blank_metadata();
        }
        request["updates"].as_array().unwrap().iter().for_each(|it| apply(it, &mut metadata));
        self.commits += 1;
        let folder = metadata["location"].as_str().unwrap();
        let file = format!("{folder}/metadata/{:05}-a.metadata.json", self.commits);
        let table = json!({"metadata-location": file, "metadata": metadata});
        self.tables.insert(key, table.clone());
        Response::json(200, table)
    }
}
